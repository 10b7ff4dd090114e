package filter

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"unicode"

	"github.com/bits-and-blooms/bitset"
)

// Stored filters depend on every value in this file. A change that fails these
// tests turns stored keys absent: never update the values.

func TestFrozenHashes(t *testing.T) {
	for _, c := range []struct {
		keyType KeyType
		seed    uint32
		key     string
		want    uint64
	}{
		{Text, 0, "hello", 0xcbd8a7b341bd9b02},
		{Text, 17, "", 0xbf3e707fe9a89448},
		{Text, 17, "42", 0x3a9f18cd1e97e0bb},
		{Text, 4294967295, "42", 0xe1f9d12eef7aca04},
		{Text, 1234, "product:123456", 0x1f39c6d600e0db18},
		{Text, 1234, "https://example.com/products/123456", 0x3d17b76d9bfac33e},
		{TextCI, 1234, "Straße ", 0x4f3dc6318bf68781},
		{Integer, 17, "+042", 0x3a9f18cd1e97e0bb},
		{UUID, 1234, "6BA7B8109DAD11D180B400C04FD430C8", 0x789c0102c2de19b5},
	} {
		if got, err := (Hasher{c.keyType, c.seed}).Hash([]byte(c.key)); got != c.want || err != nil {
			t.Errorf("%s %q: hash %#x, %v; want %#x", c.keyType, c.key, got, err, c.want)
		}
	}
}

func TestFrozenBitPositions(t *testing.T) {
	for _, c := range []struct {
		hash, salt uint64
		shape      Shape
		want       []uint
	}{
		{0x0, 0x0, Shape{1, 1, 7, 1}, []uint{82, 200, 280, 319, 354, 357, 419}},
		{0x3a9f18cd1e97e0bb, 0x0, Shape{1000, 1, 7, 1}, []uint{228361, 228519, 228623, 228627, 228670, 228759, 228812}},
		{0x3a9f18cd1e97e0bb, 0x1, Shape{1000, 1, 7, 1}, []uint{455214, 455279, 455468, 455478, 455560, 455619, 455634}},
		{0xffffffffffffffff, 0x123456789abcdef, Shape{1000, 2, 5, 1}, []uint{18072, 18089, 18163, 18241, 18250, 246047, 246054, 246164, 246179, 246231}},
		{0x3039, 0x63, Shape{77, 4, 3, 1}, []uint{1548, 1721, 1798, 8852, 9013, 9092, 20121, 20438, 20465, 26796, 26845, 27046}},
	} {
		l := newLayer(t, c.shape, c.salt)
		StandardFrom(Config{}, l).Insert([]uint64{c.hash}, nil)
		if got := slices.Collect(bitset.From(l.words).EachSet()); !slices.Equal(got, c.want) {
			t.Errorf("hash %#x sets %v, want %v", c.hash, got, c.want)
		}
		if first := c.want[0]; l.Bytes()[first/8]>>(first%8)&1 == 0 {
			t.Errorf("bit %d is not in byte %d", first, first/8)
		}
	}
}

func TestFrozenLayerSalts(t *testing.T) {
	f, err := NewStandard(Config{Capacity: 1, ErrorRate: 0.01, Salt: 7})
	must(t, err)
	must(t, f.Grow())
	must(t, f.Grow())
	for i, want := range []uint64{7, 0x63cbe1e459320dd7, 0x44c3cd7f43c661c} {
		if got := f.Layers()[i].Salt(); got != want {
			t.Errorf("layer %d has salt %#x, want %#x", i, got, want)
		}
	}
}

func TestFrozenFoldingOfEveryCharacter(t *testing.T) {
	digest := sha256.New()
	var scratch [scratchBytes]byte
	for r := range unicode.MaxRune + 1 {
		folded, err := TextCI.Canonical(scratch[:], []byte(string(r)+"."))
		if err != nil {
			t.Fatalf("%U: %v", r, err)
		}
		digest.Write(folded)
	}
	const want = "ff5817c370e637b89121661f842d29cb7ef1fba3f62c3594c02e5a720a544f0f"
	if got := fmt.Sprintf("%x", digest.Sum(nil)); got != want {
		t.Errorf("the folding's digest is %s, want %s", got, want)
	}
}
