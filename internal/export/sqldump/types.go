package sqldump

import (
	"slices"
	"strings"

	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

// caselessMySQL reports whether a collation, or a character set's default one, ignores case.
func caselessMySQL(name string) bool {
	return strings.HasSuffix(name, "_ci") || !strings.Contains(name, "_") && name != "binary"
}

func textKind(caseless bool) sink.Kind {
	if caseless {
		return sink.TextCI
	}
	return sink.Text
}

// kindOf reads the words that follow a column's name.
func (d *dump) kindOf(words []string) sink.Kind {
	if len(words) > 2 && words[1] == "." {
		if kind, ok := d.domains[[3]string{d.database, words[0], words[2]}]; ok {
			return kind
		}
		words = words[2:]
	}
	words = append(words, "", "")
	kind, collation := sink.SQLKind(words[0]), ""
	if i := slices.Index(words, "collate"); i >= 0 {
		collation = words[i+1]
	}
	switch {
	case d.format == SQLite && kind != sink.Float && kind != sink.Integer:
		return textKind(collation == "nocase") // each value has its own type, which its literal shows
	case d.format == Postgres && (words[0] == "character" || words[0] == "char") && words[1] != "varying":
		return sink.Padded
	case d.format == MySQL && words[0] == "bit":
		return sink.Bytes
	case d.format == MySQL && kind == sink.Text && collation != "":
		return textKind(caselessMySQL(collation))
	}
	return kind
}

// domain reads from the word after PostgreSQL's CREATE DOMAIN.
func (d *dump) domain() {
	if words := d.definition(); len(words) > 4 && words[1] == "." && words[3] == "as" {
		d.domains[[3]string{d.database, words[0], words[2]}] = d.kindOf(words[4:])
	}
}
