package sqldump

import (
	"slices"

	"github.com/bloomery-dev/bloomery/internal/export/collation"
	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

// collationOf reads the words that follow a column's name.
func (d *dump) collationOf(words []string) collation.Collation {
	i := slices.Index(words, "collate") + 1
	switch {
	case i == 0 || i == len(words) || d.format == Postgres:
		return collation.Collation{}
	case d.format == SQLite:
		return collation.SQLite(words[i])
	}
	return collation.MySQL(words[i])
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
	kind := sink.SQLKind(words[0])
	switch {
	case d.format == SQLite && kind != sink.Float && kind != sink.Integer:
		return sink.Text // each value has its own type, which its literal shows
	case d.format == Postgres && (words[0] == "character" || words[0] == "char") && words[1] != "varying":
		return sink.Padded
	case d.format == MySQL && words[0] == "bit":
		return sink.Bytes
	}
	return kind
}

// domain reads from the word after PostgreSQL's CREATE DOMAIN.
func (d *dump) domain() {
	if words := d.definition(); len(words) > 4 && words[1] == "." && words[3] == "as" {
		d.domains[[3]string{d.database, words[0], words[2]}] = d.kindOf(words[4:])
	}
}
