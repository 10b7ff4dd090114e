package filter

import (
	"bytes"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

func appendFolded(dst, key []byte) ([]byte, error) {
	for _, r := range norm.NFKD.String(string(key)) {
		if !unicode.Is(unicode.Mn, r) {
			dst = append(dst, string(unicode.ToLower(r))...)
		}
	}
	return bytes.TrimRight(dst, " "), nil
}
