package sink

import (
	"bytes"
	"regexp"
	"unicode/utf8"
)

// vetKeys is how many keys are enough to tell what a whole column looks like.
const vetKeys = 4096

// Suspect is a quick test that is true of every non-empty text that vet might change
// or refuse for its shape, and of every spelling of NULL.
func Suspect(text []byte) bool {
	n := len(text)
	return n <= int(suspectUpTo[text[n-1]]) || text[0] == 0xef || n > 2 && text[n-2] == '.' || n > 4 && (text[n-3] == '+' || text[n-4] == '+')
}

var (
	// suspectUpTo has, for a last byte, the length of the longest suspect text.
	suspectUpTo = [256]int32{')': 64, ' ': maxCell, 'L': 4, 'l': 4, 'N': 2}
	scientific  = regexp.MustCompile(`^-?\d([.,]\d+)?[Ee]\+\d{2,3}$`)
)

// vet refuses a cell that is plainly not what the database holds, and applies --trim and --binary.
func (s *Sink) vet(at uint64, c Cell, l *looks, header bool) (Cell, error) {
	textual := c.Kind == Untyped || c.Kind == String
	switch {
	case s.Binary && textual:
		c = asBinary(c)
	case c.Kind == Float && s.Verbatim:
		c.Kind = Text
	}
	if c.Kind == Bytes && s.Decoded {
		return c, s.Errorf(at, "the key is raw binary data, which decoding the text has changed; export the column in hex (mysqldump --hex-blob)")
	}
	if c.Kind > Padded {
		return c, nil
	}
	if s.Trim {
		c.Text = bytes.Trim(c.Text, " \t")
	}
	switch {
	case s.Verbatim:
		return c, nil
	case !utf8.Valid(c.Text):
		return c, s.notUTF8(at, c.Text)
	case s.Decoded && bytes.ContainsRune(c.Text, utf8.RuneError):
		return c, s.Errorf(at, "the key %s has bytes that the encoding does not define; check --encoding", Quote(c.Text))
	case !textual:
		return c, nil
	}
	if c.Kind == Untyped && len(c.Text) > 0 && Suspect(c.Text) {
		if bytes.HasPrefix(c.Text, []byte("\ufeff")) {
			return c, s.Errorf(at, "the key starts with a byte-order mark, as when files are joined; give the files one by one, or --verbatim if it is part of the key")
		}
		if bytes.IndexByte(c.Text, '+') > 0 && scientific.Match(bytes.TrimSpace(c.Text)) {
			return c, s.Errorf(at, "%s looks like an id that a spreadsheet rounded, and its digits are lost; export again without opening the file in one, or give --verbatim if it is the real key", Quote(c.Text))
		}
		if id, ok := prefixedHex(c.Text[:len(c.Text)-1], "ObjectId("); ok && len(id) == 24 {
			c.Text = id
		}
	}
	if header || couldBeNull(c.Text) {
		return c, nil
	}
	if s.vetted < vetKeys {
		l.see(at, c)
	} else if l.all&whole != 0 && c.Kind == Untyped && pointZero(c.Text) {
		return c, s.pointZeroError(at, c.Text)
	}
	return c, nil
}

func (s *Sink) notUTF8(at uint64, text []byte) error {
	return s.Errorf(at, "the key %s is not UTF-8; give the file's encoding (such as --encoding windows-1252 or --encoding gbk), or --binary if the column is binary", Quote(text))
}

// asBinary reads text as binary data: hex after \x or 0x, else the bytes themselves.
func asBinary(c Cell) Cell {
	for _, prefix := range []string{`\x`, "0x"} {
		if digits, ok := prefixedHex(c.Text, prefix); ok {
			return Cell{digits, Hex}
		}
	}
	return Cell{c.Text, Bytes}
}

// look is a set of traits that mean nothing in one key, and much in a whole column.
type look uint8

const (
	whole     look = 1 << iota // 12 or 12.0
	hexed                      // \x00ff or 0x00FF
	leading                    // starts with a space
	trailing                   // ends with a space
	sameWidth                  // as many characters as the first key
)

// looks gathers the traits of a column's first keys.
type looks struct {
	n         int
	all, some look
	width     int
	first     place
	pointZero place
}

type place struct {
	at   uint64
	text []byte
}

func pointZero(text []byte) bool {
	digits, ok := bytes.CutSuffix(text, []byte(".0"))
	return ok && IsInteger(digits)
}

// see takes a cell that is not empty.
func (l *looks) see(at uint64, c Cell) {
	text, width := c.Text, utf8.RuneCount(c.Text)
	if l.n++; l.n == 1 {
		l.all, l.width, l.first = ^look(0), width, place{at, bytes.Clone(text)}
	}
	var traits look
	set := func(trait look, is bool) {
		if is {
			traits |= trait
		}
	}
	_, bytea := prefixedHex(text, `\x`)
	digits, hex := prefixedHex(text, "0x")
	set(hexed, bytea || hex && len(digits) >= 16 && !bytes.ContainsAny(digits, "abcdef"))
	set(whole, IsInteger(text) || pointZero(text))
	set(leading, text[0] == ' ' && c.Kind == Untyped)
	set(trailing, text[len(text)-1] == ' ')
	set(sameWidth, width == l.width)
	l.all &= traits
	l.some |= traits
	if l.pointZero.at == 0 && c.Kind == Untyped && pointZero(text) {
		l.pointZero = place{at, bytes.Clone(text)}
	}
}

// judgeLooks refuses a column whose keys all bear the mark of a tool's formatting.
func (s *Sink) judgeLooks() error {
	for _, l := range s.looks {
		switch {
		case l.all&whole != 0 && l.pointZero.at > 0:
			return s.pointZeroError(l.pointZero.at, l.pointZero.text)
		case l.all&hexed != 0:
			return s.Errorf(l.first.at, "every key looks like binary data printed in hex (%s); give --binary if the column is binary, or --verbatim if it is text", Quote(l.first.text))
		case l.n > 1 && (l.all&(leading|trailing) != 0 || l.n > 2 && l.all&sameWidth != 0 && l.some&(leading|trailing) != 0):
			return s.Errorf(l.first.at, "the keys look padded with spaces (the first is %s); give --trim to drop the spaces, or --verbatim if they are part of the keys", Quote(l.first.text))
		}
	}
	return nil
}

func (s *Sink) pointZeroError(at uint64, text []byte) error {
	return s.Errorf(at, "%s looks like an id that became a floating-point number, which rounds long ids; export the column as an integer, or give --verbatim if it is the real key", Quote(text))
}
