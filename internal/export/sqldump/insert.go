package sqldump

import (
	"bytes"
	"slices"

	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

// insert is an INSERT statement up to its first row. Dumps repeat it byte for byte.
type insert struct {
	layout
	head      []byte
	headLines uint64
	slots     *sink.Slots
	width     int // 0 until the first row, if the columns are not named
}

// insert reads a statement from its first word. ahead holds its first bytes, from offset start.
func (d *dump) insert(ahead []byte, start int64) {
	for d.next(); slices.ContainsFunc([]string{"LOW_PRIORITY", "DELAYED", "IGNORE", "OR", "REPLACE"}, d.is); {
		d.next()
	}
	d.accept("INTO")
	t := d.table()
	listed := d.columnList()
	if d.accept("OVERRIDING") && d.accept("SYSTEM") {
		d.accept("VALUE")
	}
	stmt := &insert{layout: d.plan(t, listed)}
	if !d.accept("VALUES") || !d.is("(") {
		if stmt.picks != nil {
			d.unexpected("VALUES and a row")
		}
		d.finish(false)
		return
	}
	stmt.slots, stmt.width = sink.NewSlots(stmt.picks), len(stmt.columns)
	if size := d.in.Offset() - start; size <= int64(len(ahead)) {
		stmt.head = ahead[:size]
		stmt.headLines = uint64(bytes.Count(stmt.head, []byte("\n")))
		d.last = stmt
	}
	d.rows(stmt)
}

// rows reads from inside the first row's parenthesis to the semicolon.
func (d *dump) rows(stmt *insert) {
	for in := d.in; ; {
		line := in.Line
		n := d.row(stmt)
		if d.err != nil {
			return
		}
		if stmt.picks != nil {
			if stmt.width == 0 {
				stmt.width = max(n, slices.Max(stmt.picks)+1)
			}
			if n != stmt.width {
				d.failLocated(d.out.Errorf(line, "the row has %d values, not %d; check --column, or dump with mysqldump --complete-insert or pg_dump --column-inserts", n, stmt.width))
				return
			}
			if err := d.out.Row(line, stmt.slots.Cells()); err != nil {
				d.failLocated(err)
				return
			}
		}
		switch string(in.Peek(2)) {
		case ",(":
			in.Pos += 2
			continue
		case ";\n":
			in.Pos += 2
			in.Line++
			return
		case ",\n":
			if in.At(2) == '(' {
				in.Pos += 3
				in.Line++
				continue
			}
		}
		if d.next(); d.is(";") || d.is("ON") || d.is("RETURNING") {
			d.finish(false)
			return
		}
		if !d.accept(",") || !d.is("(") {
			d.unexpected("another row or a semicolon")
			return
		}
	}
}

// row reads values up to and including the closing parenthesis, and returns their number.
func (d *dump) row(stmt *insert) int {
	in := d.in
	buf, marks, pos := in.Buf, in.Marks(), in.Pos
	for col := 0; ; col++ {
		// Most values are a number, or a string with nothing special in it.
		from, end := pos, marks.Next(pos)
		quoted := end < len(buf) && buf[end] == '\''
		prefix := end
		if quoted {
			for end = marks.Next(end + 1); end < len(buf) && harmless[buf[end]]; {
				end = marks.Next(end + 1)
			}
			if end++; end > len(buf) || buf[end-1] != '\'' {
				end = len(buf)
			}
		}
		c := stmt.slots.At(col)
		if end < len(buf) && (buf[end] == ',' || buf[end] == ')') && (c == nil || simple(c, stmt.kind(col), buf[from:end], prefix-from)) {
			if pos = end + 1; buf[end] == ')' {
				in.Pos = pos
				return col + 1
			}
			continue
		}
		in.Pos = pos
		var more bool
		if c == nil {
			more = d.skipValue()
		} else {
			more = d.keyValue(c, stmt.kind(col))
		}
		if !more {
			return col + 1
		}
		buf, pos = in.Buf, in.Pos
	}
}

// harmless has the stops that mean nothing inside a string.
var harmless = [256]bool{',': true, '(': true, ')': true, '"': true, '`': true}

func (l *layout) kind(col int) sink.Kind {
	if col < len(l.columns) {
		return l.columns[col].Kind
	}
	return sink.String
}

// simple fills c if text is an integer, or a bare string whose opening quote is at the given offset.
func simple(c *sink.Cell, declared sink.Kind, text []byte, quote int) bool {
	if len(text) > 0 && text[0] == ' ' {
		text, quote = text[1:], quote-1
	}
	switch {
	case quote == 0 && len(text) > 0:
		c.Text, c.Kind = append(c.Text[:0], text[1:len(text)-1]...), stringKind(declared)
	case sink.IsInteger(text):
		c.Text, c.Kind = append(c.Text[:0], text...), sink.Integer
	default:
		return false
	}
	return true
}

// stringKind is the kind of a quoted value in a column of the declared kind.
func stringKind(declared sink.Kind) sink.Kind {
	if declared == sink.Integer { // SQLite keeps any text there
		return sink.Text
	}
	return declared
}

// skipValue consumes a value of any length and what ends it. It reports whether another follows.
func (d *dump) skipValue() bool {
	in := d.in
	var before byte
	for depth := 0; d.err == nil; {
		end := in.Next(in.Pos)
		if end > in.Pos {
			before = in.Buf[end-1]
		}
		if in.Pos = end; end == len(in.Buf) {
			if !in.More() {
				d.fail(errCutOff)
			}
			continue
		}
		c := in.Buf[end]
		switch c {
		case '\'', '"':
			d.quoted(nil, before|0x20 == 'e' && d.format != MySQL && d.format != SQLite)
			before = c
			continue
		case '\n':
			in.Line++
		case '(':
			depth++
		}
		in.Pos++
		if before = c; depth == 0 && (c == ',' || c == ')') {
			return c == ','
		} else if c == ')' {
			depth--
		}
	}
	return false
}
