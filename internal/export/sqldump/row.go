package sqldump

import (
	"bytes"
	"math/bits"

	"github.com/bloomery-dev/bloomery/internal/export/scan"
	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

// row reads values up to and including the closing parenthesis, and returns their number.
func (d *dump) row(stmt *insert) int {
	in := d.in
	for col := 0; ; col++ {
		buf := in.Buf
		skipped, pos, end := skipSimple(buf, in.Marks(), in.Pos, stmt.slots.Gap(col))
		col += skipped
		c := stmt.slots.At(col)
		more := end >= 0 && buf[end] == ','
		switch in.Pos = pos; {
		case end >= 0 && (c == nil || simple(c, stmt.kind(col), buf[pos:end])):
			in.Pos = end + 1
		case c == nil:
			more = d.skipValue()
		default:
			more = d.keyValue(c, stmt.kind(col))
		}
		if !more {
			return col + 1
		}
	}
}

// skipSimple passes up to n simple values and their commas. A simple value, as most are, has no
// backslash or line break, and no parenthesis outside strings. It returns how many it passed, the
// start of the next value, and the comma or parenthesis that ends it, or -1 if it is not simple.
func skipSimple(buf []byte, marks scan.Marks, pos, n int) (skipped, start, end int) {
	for base, quoted := pos, false; ; base += scan.Span {
		for word := marks.From(base); word != 0; word &= word - 1 {
			at := base + bits.TrailingZeros64(word)
			if uint(at) >= uint(len(buf)) {
				return skipped, pos, -1
			}
			switch c := buf[at]; {
			case c == '\'':
				quoted = !quoted
			case c == ',' && !quoted && skipped < n:
				skipped++
				pos = at + 1
			case quoted && harmless[c]:
			case !quoted && (c == ',' || c == ')'):
				return skipped, pos, at
			default:
				return skipped, pos, -1
			}
		}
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

// simple fills c if text is an integer, hex digits, or a string with nothing to unescape.
func simple(c *sink.Cell, declared sink.Kind, text []byte) bool {
	if len(text) > 0 && text[0] == ' ' {
		text = text[1:]
	}
	switch {
	case len(text) > 1 && text[0] == '\'' && bytes.IndexByte(text[1:], '\'') == len(text)-2:
		c.Text, c.Kind = append(c.Text[:0], text[1:len(text)-1]...), stringKind(declared)
	case sink.IsInteger(text):
		c.Text, c.Kind = append(c.Text[:0], text...), sink.Integer
	case bytes.HasPrefix(text, []byte("0x")):
		c.Text, c.Kind = append(c.Text[:0], text[2:]...), sink.Hex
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
