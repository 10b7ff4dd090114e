package sqldump

import (
	"errors"
	"slices"
	"strings"

	"github.com/bloomery-dev/bloomery/internal/export/collation"
	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

// maxColumns is the most that any of the databases allows in a table.
const maxColumns = 32767

var errWide = errors.New("the table has more columns than any database allows, so the dump is damaged; dump again")

func (d *dump) isName() bool {
	return d.kind == tokenWord || d.kind == tokenName || d.kind == tokenString
}

// table reads a table's name.
func (d *dump) table() *table {
	var name []string
	for d.isName() && len(name) < 3 {
		name = append(name, string(d.text.Text))
		if d.next(); !d.accept(".") {
			break
		}
	}
	if name == nil {
		return &table{}
	}
	return d.lookup(name)
}

func (d *dump) lookup(name []string) *table {
	if d.database != "" && (len(name) == 1 || d.format == Postgres) {
		name = append([]string{d.database}, name...)
	}
	return d.tables.lookup(name)
}

// create reads from the word after CREATE, up to the semicolon at most.
func (d *dump) create() {
	for slices.ContainsFunc([]string{"OR", "REPLACE", "UNLOGGED", "TEMP", "TEMPORARY", "FOREIGN"}, d.is) {
		d.next()
	}
	if d.is("TRIGGER") {
		d.finish(d.format != Postgres)
	}
	if d.accept("DOMAIN") {
		d.domain()
	}
	if !d.accept("TABLE") {
		return
	}
	if d.accept("IF") && d.accept("NOT") {
		d.accept("EXISTS")
	}
	t := d.table()
	t.columns, t.generated = nil, nil
	var collated []bool
	if d.is("(") {
		collated = d.columns(t)
	}
	for d.kind != tokenEOF && !d.is(";") {
		switch {
		case d.accept("INHERITS"):
			d.inherits(t)
		case d.accept("PARTITION"):
			if d.accept("OF") {
				parent := d.table()
				parent.adopt(t)
				t.columns, t.generated = parent.columns, parent.generated
			} else if d.format != MySQL {
				t.partitioned = true
			}
		case d.format == MySQL && (d.accept("CHARSET") || d.accept("COLLATE")) && d.accept("="):
			for i, own := range collated[:min(len(collated), len(t.columns))] {
				if c := &t.columns[i]; !own && c.Kind == sink.Text {
					c.Collation = collation.MySQL(string(d.text.Text))
				}
			}
		default:
			d.next()
		}
	}
}

// columns reads the list of a CREATE TABLE, and reports which columns have their own collation.
func (d *dump) columns(t *table) (collated []bool) {
	constraints := []string{"CONSTRAINT", "PRIMARY", "UNIQUE", "CHECK", "FOREIGN"}
	switch d.format {
	case MySQL:
		constraints = append(constraints, "KEY", "INDEX", "FULLTEXT", "SPATIAL", "PERIOD", "VECTOR")
	case Postgres:
		constraints = append(constraints, "NOT")
	}
	for d.is("(") || d.is(",") {
		d.next()
		isColumn := d.isName() && !slices.ContainsFunc(constraints, d.is)
		name := string(d.text.Text)
		words := d.definition()
		if !isColumn || words == nil {
			continue
		}
		if len(t.columns) == maxColumns {
			d.fail(errWide)
		}
		t.columns = append(t.columns, sink.Column{Name: name, Kind: d.kindOf(words[1:]), Collation: d.collationOf(words[1:])})
		t.generated = append(t.generated, d.format != Postgres && d.format != MySQL && slices.Contains(words[1:], "as"))
		collated = append(collated, slices.Contains(words[1:], "collate"))
	}
	return collated
}

// definition reads one item of a list, and returns its first tokens outside parentheses in lower case.
func (d *dump) definition() (words []string) {
	for depth := 0; d.kind != tokenEOF; d.next() {
		switch {
		case depth == 0 && (d.is(",") || d.is(")") || d.is(";")):
			return words
		case d.is("(") || d.is("[") && d.format != SQLite:
			if depth++; depth == 1 && d.is("[") {
				words = append(words[:min(len(words), 1)], "array")
			}
		case d.is(")") || d.is("]"):
			depth--
		case depth == 0 && len(words) < 64 && (d.kind != tokenString || words == nil):
			words = append(words, strings.ToLower(string(d.text.Text)))
		}
	}
	return words
}

// inherits reads a list of parents, whose columns come before the table's own.
func (d *dump) inherits(t *table) {
	var columns []sink.Column
	merge := func(more []sink.Column) {
		for _, c := range more {
			if !slices.ContainsFunc(columns, func(have sink.Column) bool { return have.Name == c.Name }) {
				columns = append(columns, c)
			}
		}
	}
	for d.accept("(") || d.accept(",") {
		parent := d.table()
		parent.adopt(t)
		merge(parent.columns)
	}
	merge(t.columns)
	t.columns, t.generated = columns, make([]bool, len(columns))
}

// alter reads ALTER TABLE ... ATTACH PARTITION, and nothing of any other ALTER.
func (d *dump) alter() {
	if d.format == MySQL || !d.accept("TABLE") || !d.accept("ONLY") {
		return
	}
	if parent := d.table(); d.accept("ATTACH") && d.accept("PARTITION") {
		parent.partitioned = true
		parent.adopt(d.table())
	}
}
