package filter

import (
	"bytes"
	"errors"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const sampleUUID = "6ba7b810-9dad-11d1-80b4-00c04fd430c8"

func canonical(t *testing.T, keyType KeyType, key string) string {
	t.Helper()
	got, err := keyType.Canonical([]byte("stale"), []byte(key))
	if err != nil {
		t.Fatalf("%s %q: %v", keyType, key, err)
	}
	return string(got)
}

func TestSpellingsOfOneKey(t *testing.T) {
	long := strings.Repeat("9", 1000)
	for keyType, groups := range map[KeyType][][]string{ // the first of a group is canonical
		Text:    {{" A\x00\xff "}, {""}},
		Integer: {{"7", "+7", "007", "+007"}, {"-70", "-0070"}, {"0", "-0", "+000"}, {"-" + long, "-0" + long}},
		UUID:    {{sampleUUID, strings.ToUpper(sampleUUID), "6BA7B8109dad11d180b400c04fd430c8", "{" + sampleUUID + "}"}},
		TextCI: {
			{"", "   ", "\u200b", "🍣", "🍺", "\ufffd"},
			{"jose", "JOSÉ", "Jose\u0301", "jose  ", "jose\u00a0", "jo\u00adse", "\ufeffjo\x00se", "ＪＯＳＥ", "𝐉ose"},
			{" a b\t", " A\u3000B\t "},
			{"strase", "Straße", "STRASSE", "STRAẞE", "stras\u200dße"},
			{"aero", "Ærø", "AERO"},
			{"oeuvre", "Œuvre"},
			{"lodz", "Łódź"},
			{"dang", "Đặng"},
			{"isik", "Işık", "İŞİK"},
			{"office", "oﬃce"},
			{"collegi", "col·legi"},
			{"οδοσ", "ΟΔΟΣ", "οδός", "ὁδός"},
			{"ωδη", "ᾠδή"},
			{"ежик", "ЁЖИК"},
			{"かぃと", "かいと", "ガイド", "ｶﾞｲﾄﾞ", "がぃど"},
			{"\u1112\u1161\u11ab\u1100\u1175", "한기"},
			{"محمد", "مُحَمَّد", "محـمد"},
			{"123", "١٢٣", "１２３", "¹²³"},
			{"中文", "中\ufe0f文"},
		},
	} {
		for _, group := range groups {
			for _, key := range group {
				if got := canonical(t, keyType, key); got != group[0] {
					t.Errorf("%s %q is spelt %q, want %q", keyType, key, got, group[0])
				}
			}
		}
	}
}

func TestUnreadableKeysAreRefusedWithoutBeingQuoted(t *testing.T) {
	for keyType, keys := range map[KeyType][]string{
		Integer: {"", "-", "+", "--12", "12.0", "1e3", " 12", "12\r", "0x1f", "١٢"},
		UUID:    {"", "{}", "{", sampleUUID[1:], sampleUUID + "0", "g" + sampleUUID[1:], "{" + sampleUUID, sampleUUID + " "},
		TextCI:  {"caf\xe9", "\xed\xa0\x80"},
	} {
		for _, key := range keys {
			_, err := Hasher{KeyType: keyType}.Hash([]byte(key))
			if !errors.Is(err, ErrKeyUnreadable) {
				t.Errorf("%s %q: error %v", keyType, key, err)
			} else if len(key) > 1 && strings.Contains(err.Error(), key) {
				t.Errorf("the error quotes the key: %v", err)
			}
		}
	}
}

func TestKeyTypeNames(t *testing.T) {
	for keyType, name := range map[KeyType]string{0: "text", 1: "text-ci", 2: "integer", 3: "uuid"} {
		if got, err := ParseKeyType(name); got != keyType || err != nil || keyType.String() != name {
			t.Errorf("%s parses as %d, %v", name, got, err)
		}
	}
	if _, err := ParseKeyType("int"); err == nil || !strings.Contains(err.Error(), "integer") {
		t.Errorf("an unknown name gives %v", err)
	}
	if _, err := NewStandard(Config{Capacity: 1, ErrorRate: 0.1, KeyType: 4}); err == nil {
		t.Error("a filter takes an unknown key type")
	}
	if _, err := (Hasher{KeyType: 4}).Hash(nil); err == nil {
		t.Error("a hasher takes an unknown key type")
	}
}

func TestASCIIFastPathAgreesWithTheTable(t *testing.T) {
	for r := range rune(utf8.RuneSelf) {
		want := string(appendFoldedRune(nil, r)) + "."
		if got := canonical(t, TextCI, string(r)+"."); got != want {
			t.Errorf("%U folds to %q, and in the table to %q", r, got, want)
		}
	}
}

func TestFoldingIsFinalAndIgnoresNormalization(t *testing.T) {
	for r := range rune(0x10000) {
		key := string(r) + "."
		folded := canonical(t, TextCI, key)
		if again := canonical(t, TextCI, folded); again != folded {
			t.Errorf("%U folds to %q and then to %q", r, folded, again)
		}
		if decomposed := canonical(t, TextCI, norm.NFD.String(key)); decomposed != folded {
			t.Errorf("%U folds to %q, but decomposed to %q", r, folded, decomposed)
		}
		// Latin, Greek and Cyrillic; later blocks still gain case pairs.
		if upper := string(unicode.ToUpper(r)); r >= 0x370 && r < 0x530 || r < 0x180 {
			if got := canonical(t, TextCI, upper+"."); got != folded {
				t.Errorf("%U folds to %q, but its capital to %q", r, folded, got)
			}
		}
	}
}

func FuzzCanonicalIsFinal(f *testing.F) {
	for _, key := range []string{"-007", sampleUUID, "Straße 한 "} {
		f.Add([]byte(key))
	}
	f.Fuzz(func(t *testing.T, key []byte) {
		for keyType := range UUID + 1 {
			original := bytes.Clone(key)
			once, err := keyType.Canonical(nil, key)
			if !bytes.Equal(key, original) {
				t.Fatalf("%s changed its input", keyType)
			}
			if err == nil && len(once) <= MaxKeyBytes && canonical(t, keyType, string(once)) != string(once) {
				t.Fatalf("%s %q: its spelling %q is not canonical", keyType, key, once)
			}
		}
	})
}
