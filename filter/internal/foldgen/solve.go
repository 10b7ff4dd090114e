package main

import (
	"slices"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// equation is two texts that must fold to the same.
type equation [2]string

// folding replaces characters, again and again until none is left to replace.
type folding map[rune][]rune

func (f folding) apply(text string) (folded []rune) {
	for _, r := range text {
		if to, ok := f[r]; ok {
			folded = append(folded, f.apply(string(to))...)
		} else {
			folded = append(folded, r)
		}
	}
	// ß is s in one collation and ss in the others.
	return slices.CompactFunc(folded, func(a, b rune) bool { return a == 's' && b == 's' })
}

// solve extends the folding to meet the equations, and returns those that it cannot.
func (f folding) solve(equations []equation) []equation {
	for {
		before := len(equations)
		if equations = slices.DeleteFunc(equations, f.meet); len(equations) == before {
			return equations
		}
	}
}

func (f folding) meet(e equation) bool {
	a, b := f.apply(e[0]), f.apply(e[1])
	for len(a) > 0 && len(b) > 0 && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for len(a) > 0 && len(b) > 0 && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	if len(b) == 1 && (len(a) != 1 || rank(a[0]) < rank(b[0])) {
		a, b = b, a
	}
	if len(a) == 1 && !slices.Contains(b, a[0]) {
		f[a[0]] = b
		return true
	}
	return len(a)+len(b) == 0
}

// rank is lowest for the character that should stand for its equals.
func rank(r rune) rune {
	switch {
	case r > lastBMP:
		return 3<<16 + r
	case unicode.ToLower(unicode.ToUpper(r)) != r:
		return 2<<16 + r
	case r > unicode.MaxASCII && !unicode.In(r, unicode.Ll, unicode.Lo), !norm.NFKD.IsNormalString(string(r)):
		return 1<<16 + r
	}
	return r
}
