package jsonrows

import (
	"bytes"
	"errors"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/bloomery-dev/bloomery/internal/export/scan"
	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

const maxDepth = 1000

var (
	errSyntax    = errors.New("this is not valid JSON")
	errDeep      = errors.New("the JSON is nested more than 1000 levels deep; export only the key's fields")
	errSurrogate = errors.New("the key has half of a UTF-16 surrogate pair, which is no character; export the file again")

	// Quotes are too many to be worth a stop each.
	stops = scan.NewSet("\\\n,{}")
)

// lexer reads JSON of any size. It checks the structure of what it skips, but not the
// spelling of its numbers. The first fault sticks in err.
type lexer struct {
	in   *scan.Scanner
	name sink.Cell
	err  error

	doubled      bool   // a \\ was seen
	undoubled    bool   // a backslash was seen that COPY cannot have doubled
	doubledKey   uint64 // the first line with a \\ in its key
	secondOfPair bool
}

func (l *lexer) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// space consumes white space and returns the next byte, or 0 at the end.
func (l *lexer) space() byte {
	if in := l.in; in.Pos < len(in.Buf) && in.Buf[in.Pos] > ' ' {
		return in.Buf[in.Pos]
	}
	return l.longSpace()
}

func (l *lexer) longSpace() byte {
	for in := l.in; in.Need(1); in.Pos++ {
		switch c := in.Buf[in.Pos]; c {
		case '\n':
			in.Line++
		case ' ', '\t', '\r':
		default:
			return c
		}
	}
	return 0
}

// separator consumes a comma or the closing bracket, and reports whether it was a comma.
func (l *lexer) separator(closing byte) bool {
	c := l.space()
	if l.err != nil || c != ',' && c != closing {
		l.fail(errSyntax)
		return false
	}
	l.in.Pos++
	return c == ','
}

// open consumes an opening bracket, and reports whether anything stands before the closing one.
func (l *lexer) open(closing byte) bool {
	l.in.Pos++
	if l.space() != closing {
		return true
	}
	l.in.Pos++
	return false
}

// fieldName reads a name into dst, which may be nil, and the colon after it.
func (l *lexer) fieldName(dst *sink.Cell) {
	dst.Reset(sink.Text)
	if l.space() == '"' {
		if l.text(dst); l.err == nil && l.space() == ':' {
			l.in.Pos++
			return
		}
	}
	l.fail(errSyntax)
}

// skip consumes a value.
func (l *lexer) skip(depth int) {
	switch c := l.space(); {
	case l.err != nil:
	case depth > maxDepth:
		l.fail(errDeep)
	case c == '"':
		l.text(nil)
	case c == '{':
		for more := l.open('}'); more; more = l.separator('}') {
			l.fieldName(nil)
			l.skip(depth + 1)
		}
	case c == '[':
		for more := l.open(']'); more; more = l.separator(']') {
			l.skip(depth + 1)
		}
	default:
		l.bare(nil)
	}
}

// startsBare has the first bytes of numbers, true, false, null, and Python's NaN and Infinity.
var startsBare = func() (set [256]bool) {
	for _, c := range []byte("-0123456789tfnNI") {
		set[c] = true
	}
	return set
}()

// bare reads a number or a word into dst, which may be nil.
func (l *lexer) bare(dst *sink.Cell) {
	in := l.in
	if !startsBare[in.At(0)] {
		l.fail(errSyntax)
	}
	for c := in.At(0); l.err == nil && ((c|0x20)-'a' < 26 || c-'0' < 10 || c == '-' || c == '+' || c == '.'); c = in.At(0) {
		dst.Add(c)
		in.Pos++
	}
}

// text reads a string from its opening quote into dst, which may be nil.
func (l *lexer) text(dst *sink.Cell) {
	in := l.in
	for in.Pos++; l.err == nil; {
		end := in.Next(in.Pos)
		if i := bytes.IndexByte(in.Buf[in.Pos:end], '"'); i >= 0 {
			dst.Add(in.Buf[in.Pos : in.Pos+i]...)
			in.Pos += i + 1
			return
		}
		dst.Add(in.Buf[in.Pos:end]...)
		if in.Pos = end; end == len(in.Buf) {
			if !in.More() {
				l.fail(errSyntax)
			}
			continue
		}
		switch c := in.Buf[end]; c {
		case '\n':
			l.fail(errSyntax)
		case '\\':
			l.escape(dst)
		default:
			dst.Add(c)
			in.Pos++
		}
	}
}

const escapes, escaped = `"\/bfnrtu`, "\"\\/\b\f\n\r\t"

// escape reads from a backslash.
func (l *lexer) escape(dst *sink.Cell) {
	in := l.in
	c := in.At(1)
	i := strings.IndexByte(escapes, c)
	if i < 0 {
		l.fail(errSyntax)
		return
	}
	if c != '\\' {
		l.undoubled = true
	} else if !l.undoubled {
		l.seeDoubled(dst)
	}
	if c != 'u' {
		dst.Add(escaped[i])
		in.Pos += 2
		return
	}
	r, ok := l.codeUnit(0)
	if !ok {
		l.fail(errSyntax)
		return
	}
	in.Pos += 6
	if dst != nil && utf16.IsSurrogate(r) {
		low, ok := l.codeUnit(0)
		if r = utf16.DecodeRune(r, low); ok && r != utf8.RuneError {
			in.Pos += 6
		} else if dst != &l.name {
			l.fail(errSurrogate)
		}
	}
	var encoded [utf8.UTFMax]byte
	dst.Add(encoded[:utf8.EncodeRune(encoded[:], r)]...)
}

// seeDoubled asks whether the \\ ahead could be one backslash that starts an escape.
func (l *lexer) seeDoubled(dst *sink.Cell) {
	in := l.in
	if l.doubled = true; dst != nil && l.doubledKey == 0 {
		l.doubledKey = in.Line
	}
	if l.secondOfPair { // \\\\ is the escape \\ doubled
		l.secondOfPair = false
		return
	}
	next := in.At(2)
	_, unit := l.codeUnit(1)
	l.secondOfPair = next == '\\'
	l.undoubled = strings.IndexByte(escapes, next) < 0 || next == 'u' && !unit
}

// codeUnit reads the \uXXXX that is at the given offset.
func (l *lexer) codeUnit(offset int) (rune, bool) {
	ahead := l.in.Peek(offset + 6)
	if len(ahead) < offset+6 || string(ahead[offset:offset+2]) != `\u` {
		return 0, false
	}
	n, err := strconv.ParseUint(string(ahead[offset+2:]), 16, 16)
	return rune(n), err == nil
}

// fields consumes a record and lists its fields. Those of an array, or a single value, are numbered.
func (l *lexer) fields() (columns []sink.Column) {
	switch l.space() {
	case '{':
		for more := l.open('}'); more; more = l.separator('}') {
			l.fieldName(&l.name)
			columns = append(columns, sink.Column{Name: string(l.name.Text)})
			l.skip(0)
		}
	case '[':
		for more := l.open(']'); more; more = l.separator(']') {
			columns = append(columns, sink.Column{Name: strconv.Itoa(len(columns) + 1)})
			l.skip(0)
		}
	default:
		if l.skip(0); l.err == nil {
			columns = []sink.Column{{Name: "1"}}
		}
	}
	return columns
}
