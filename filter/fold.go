package filter

import (
	"bytes"
	_ "embed" // for foldText
	"fmt"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"
)

// foldText is the folding of text-ci, made by internal/foldgen. It is a file
// because Unicode's tables change with the Go release, and one changed
// character would turn stored keys absent. It must never change.
//
// A line is "TO;FROM", both lists of hexadecimal code points: each character of
// FROM becomes the text TO. Unlisted characters stay as they are, except that
// Hangul syllables are decomposed and those above U+FFFF are dropped.
//
//go:embed fold.txt
var foldText string

var errNotUTF8 = fmt.Errorf("%w: a text-ci key must be UTF-8; convert it, or use key type text for raw bytes", ErrKeyUnreadable)

var foldTable = sync.OnceValue(func() map[rune]string {
	table := map[rune]string{}
	for line := range strings.Lines(foldText) {
		to, from, _ := strings.Cut(line, ";")
		text := string(codePoints(to))
		for _, r := range codePoints(from) {
			table[r] = text
		}
	}
	return table
})

func codePoints(list string) (runes []rune) {
	for field := range strings.FieldsSeq(list) {
		r, err := strconv.ParseInt(field, 16, 32)
		if err != nil {
			panic("filter: the embedded fold.txt is damaged: " + err.Error())
		}
		runes = append(runes, rune(r))
	}
	return runes
}

// foldASCII is foldTable for ASCII, with 0 for a character that is dropped.
var foldASCII = func() (table [utf8.RuneSelf]byte) {
	for c := range byte(utf8.RuneSelf) {
		switch {
		case c >= 'A' && c <= 'Z':
			table[c] = c - 'A' + 'a'
		case c >= ' ' && c <= '~', c >= '\t' && c <= '\r':
			table[c] = c
		}
	}
	return table
}()

// appendFolded appends the text-ci spelling of key to an empty dst.
func appendFolded(dst, key []byte) ([]byte, error) {
	for i := 0; i < len(key); {
		if c := key[i]; c < utf8.RuneSelf {
			if c = foldASCII[c]; c != 0 {
				dst = appendFoldedByte(dst, c)
			}
			i++
			continue
		}
		r, size := utf8.DecodeRune(key[i:])
		if size == 1 {
			return nil, errNotUTF8
		}
		dst = appendFoldedRune(dst, r)
		i += size
	}
	return bytes.TrimRight(dst, " "), nil
}

// appendFoldedByte keeps one s of a run, since ß equals s in some collations
// and ss in others.
func appendFoldedByte(dst []byte, c byte) []byte {
	if n := len(dst); n > 0 && (c^'s')|(dst[n-1]^'s') == 0 {
		return dst
	}
	return append(dst, c)
}

func appendFoldedRune(dst []byte, r rune) []byte {
	// The Hangul syllables, and their letters, from section 3.12 of the Unicode standard.
	const (
		firstSyllable, lastSyllable = 0xAC00, 0xD7A3
		firstLead, firstVowel       = 0x1100, 0x1161
		noTail                      = 0x11A7
		vowels, tails               = 21, 28
	)
	if r >= firstSyllable && r <= lastSyllable {
		n := r - firstSyllable
		dst = utf8.AppendRune(dst, firstLead+n/tails/vowels)
		dst = utf8.AppendRune(dst, firstVowel+n/tails%vowels)
		if n%tails != 0 {
			dst = utf8.AppendRune(dst, noTail+n%tails)
		}
		return dst
	}
	to, listed := foldTable()[r]
	if !listed && r <= 0xFFFF {
		return utf8.AppendRune(dst, r)
	}
	for i := range len(to) {
		dst = appendFoldedByte(dst, to[i])
	}
	return dst
}
