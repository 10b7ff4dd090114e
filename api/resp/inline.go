package resp

import (
	"bytes"
	"encoding/hex"
	"errors"
	"strings"
)

// maxInlineBytes is Redis's limit on a command that is typed as a line.
const maxInlineBytes = 64 << 10

var (
	errInlineTooLarge = errors.New("ERR Protocol error: too big inline request")
	errQuotes         = errors.New("ERR Protocol error: unbalanced quotes in request")
)

// inline is next for a line of words, which it unquotes in place.
func (d *decoder) inline(data []byte, args [][]byte) (_ [][]byte, size int, err error) {
	data = data[:min(len(data), maxInlineBytes)]
	end := bytes.IndexByte(data[d.seen:], '\n')
	if end < 0 {
		if d.seen = len(data); d.seen == maxInlineBytes {
			err = errInlineTooLarge
		}
		return args, 0, err
	}
	size, d.seen = d.seen+end+1, 0
	for line := data[:size]; len(line) > 0; {
		if blank(line[0]) {
			line = line[1:]
			continue
		}
		var word []byte
		if word, line, err = cutWord(line); err != nil {
			return args[:0], 0, err
		}
		args = append(args, word)
	}
	return args, size, nil
}

func blank(c byte) bool { return c == ' ' || c == '\t' || c == '\r' || c == '\n' }

// cutWord takes a word off a line that ends in a newline. A quote may open
// anywhere in the word, and must close at its end.
func cutWord(line []byte) (word, rest []byte, err error) {
	at := 0
	for ; line[at] != '"' && line[at] != '\''; at++ {
		if blank(line[at]) {
			return line[:at], line[at:], nil
		}
	}
	quote := line[at]
	for word, rest = line[:at], line[at+1:]; len(rest) > 1; {
		c, size := rest[0], 1
		switch {
		case c == quote && blank(rest[1]):
			return word, rest[1:], nil
		case c == quote:
			return nil, nil, errQuotes
		case c == '\\' && (quote == '"' || rest[1] == quote):
			c, size = unescape(rest)
		}
		word, rest = append(word, c), rest[size:]
	}
	return nil, nil, errQuotes
}

// unescape reads the escape at the start of text, which has at least two bytes.
func unescape(text []byte) (c byte, size int) {
	if text[1] == 'x' && len(text) >= 4 {
		var decoded [1]byte
		if _, err := hex.Decode(decoded[:], text[2:4]); err == nil {
			return decoded[0], 4
		}
	}
	if i := strings.IndexByte("nrtba", text[1]); i >= 0 {
		return "\n\r\t\b\a"[i], 2
	}
	return text[1], 2
}
