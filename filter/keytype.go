package filter

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// KeyType says which spellings count as the same key. Its values are stored.
type KeyType uint8

// The key types.
const (
	Text    KeyType = iota // exact bytes
	TextCI                 // UTF-8, ignoring case, accents and trailing spaces
	Integer                // signed decimal of any length
	UUID                   // any case, with or without dashes and braces
)

var keyTypeNames = []string{"text", "text-ci", "integer", "uuid"}

var (
	errNotInteger = fmt.Errorf("%w: an integer key is decimal digits after an optional sign; use key type text for other keys", ErrKeyUnreadable)
	errNotUUID    = fmt.Errorf("%w: a uuid key is 32 hexadecimal digits, with or without dashes; use key type text for other keys", ErrKeyUnreadable)
)

// ParseKeyType is the inverse of [KeyType.String].
func ParseKeyType(name string) (KeyType, error) {
	i := slices.Index(keyTypeNames, name)
	if i < 0 {
		return Text, unknownKeyType(name)
	}
	return KeyType(i), nil
}

func unknownKeyType(name string) error {
	return fmt.Errorf("unknown key type %q: use one of %s", name, strings.Join(keyTypeNames, ", "))
}

// String returns text, text-ci, integer or uuid.
func (t KeyType) String() string {
	if t > UUID {
		return fmt.Sprintf("KeyType(%d)", uint8(t))
	}
	return keyTypeNames[t]
}

// Canonical returns the spelling of key that is hashed: a plain decimal, a
// lower-case UUID with dashes, or folded text. The result is part of key, or
// else appended to dst[:0], which must not overlap key.
func (t KeyType) Canonical(dst, key []byte) ([]byte, error) {
	if len(key) > MaxKeyBytes {
		return nil, fmt.Errorf("%w: %d bytes, and the limit is %d (64 KiB); use a digest of it as the key", ErrKeyTooLong, len(key), MaxKeyBytes)
	}
	switch t {
	case Text:
		return key, nil
	case TextCI:
		return appendFolded(dst[:0], key)
	case Integer:
		return canonicalInteger(dst[:0], key)
	case UUID:
		return canonicalUUID(dst[:0], key)
	}
	return nil, unknownKeyType(t.String())
}

func canonicalInteger(dst, key []byte) ([]byte, error) {
	digits := key
	if len(key) > 0 && (key[0] == '-' || key[0] == '+') {
		digits = key[1:]
	}
	if len(digits) == 0 {
		return nil, errNotInteger
	}
	for _, c := range digits {
		if c-'0' > 9 {
			return nil, errNotInteger
		}
	}
	for len(digits) > 1 && digits[0] == '0' {
		digits = digits[1:]
	}
	if key[0] != '-' || digits[0] == '0' {
		return digits, nil
	}
	return append(append(dst, '-'), digits...), nil
}

// lowerHex maps a hexadecimal digit to its lower case, and other bytes to 0.
var lowerHex = func() (table [256]byte) {
	const digits = "0123456789abcdef"
	for i, upper := range []byte(strings.ToUpper(digits)) {
		table[digits[i]], table[upper] = digits[i], digits[i]
	}
	return table
}()

// uuidDigits lists where the digits of a UUID stand between its dashes.
var uuidDigits = [32]uint8{
	0, 1, 2, 3, 4, 5, 6, 7, 9, 10, 11, 12, 14, 15, 16, 17,
	19, 20, 21, 22, 24, 25, 26, 27, 28, 29, 30, 31, 32, 33, 34, 35,
}

// isCanonicalUUID looks at eight bytes at a time. Adding 0x80-c to a byte below
// 0x80 sets its top bit if the byte is c or more.
func isCanonicalUUID(key []byte) bool {
	if len(key) != 36 || key[8] != '-' || key[13] != '-' || key[18] != '-' || key[23] != '-' {
		return false
	}
	const each, tops = 0x0101010101010101, 0x8080808080808080
	hex := func(at int) uint64 {
		w := binary.LittleEndian.Uint64(key[at:])
		digit := (w + (0x80-'0')*each) &^ (w + (0x80-'9'-1)*each)
		letter := (w + (0x80-'a')*each) &^ (w + (0x80-'f'-1)*each)
		return (digit | letter) &^ w
	}
	const dashes8and13, dashes18and23 = 0x80 | 0x80<<40, 0x80<<16 | 0x80<<56
	return hex(0)&(hex(8)|dashes8and13)&(hex(16)|dashes18and23)&hex(24)&hex(28)&tops == tops
}

func canonicalUUID(dst, key []byte) ([]byte, error) {
	if isCanonicalUUID(key) {
		return key, nil
	}
	if bytes.HasPrefix(key, []byte("{")) && bytes.HasSuffix(key, []byte("}")) {
		key = key[1 : len(key)-1]
	}
	dst = append(dst, "00000000-0000-0000-0000-000000000000"...)
	n := 0
	for _, c := range key {
		if digit := lowerHex[c]; digit != 0 && n < len(uuidDigits) {
			dst[uuidDigits[n]] = digit
			n++
		} else if c != '-' {
			return nil, errNotUUID
		}
	}
	if n != len(uuidDigits) {
		return nil, errNotUUID
	}
	return dst, nil
}
