package gate

import (
	"bytes"
	"slices"
	"strings"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/lazy"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

var formatSuffix = lazy.Regexp(`^\.\w{1,12}$`)

// withoutFormat turns 42.json into 42.
func withoutFormat(key string) string {
	if dot := strings.LastIndexByte(key, '.'); dot > 0 && formatSuffix().MatchString(key[dot:]) {
		return key[:dot]
	}
	return key
}

// withSpellings returns the keys, followed by whatever else a backend may take
// them for: with "+" as a space, without a format suffix or outer spaces, and as
// a plain integer or UUID. The filter's key type is not known before the check,
// and skips what it cannot read.
func withSpellings(keys []string) [][]byte {
	all := wire.AppendKeys(make([][]byte, 0, 2*len(keys)), keys...)
	add := func(spelling []byte) {
		if !slices.ContainsFunc(all, func(known []byte) bool { return bytes.Equal(known, spelling) }) {
			all = append(all, spelling)
		}
	}
	for _, key := range keys {
		spaced := strings.ReplaceAll(key, "+", " ")
		forms := []string{key, withoutFormat(key), spaced, withoutFormat(spaced)}
		for _, form := range wire.AppendKeys(make([][]byte, 0, 4), slices.Compact(forms)...) {
			add(form)
			form = bytes.TrimSpace(form)
			add(form)
			for _, keyType := range []filter.KeyType{filter.Integer, filter.UUID} {
				if plain, err := keyType.Canonical(nil, form); err == nil {
					add(plain)
				}
			}
		}
	}
	return all
}
