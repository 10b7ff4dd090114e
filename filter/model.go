package filter

import "math"

// This file predicts a layer's false-positive rate. A "pick" is one key's
// choice of one line, so n keys make n * LinesPerKey picks. A line's load is
// binomial, and inclusion-exclusion over the bits that a probe finds clear
// turns every moment that is needed into a short sum.

// hashSpace is the number of hashes. Each key of a filter adds 1/hashSpace to
// its rate, since no layout tells equal hashes apart.
const hashSpace = 1 << 64

const maxDraws = 2 * maxBitsPerLine

// subsets[d][i] is the expected number of i-element subsets of the distinct
// bits among d random draws from a line, negated for odd i.
var subsets = func() (table [maxDraws + 1][maxDraws + 1]float64) {
	table[0][0] = 1
	for d := 1; d <= maxDraws; d++ {
		table[d][0] = 1
		for i := 1; i <= d; i++ {
			n := float64(i)
			table[d][i] = table[d-1][i]*(1-n/lineBits) - table[d-1][i-1]*(1-(n-1)/lineBits)
		}
	}
	return table
}()

// hits[k][i] is the chance that k random draws from a line hit any of i given bits.
var hits = func() (table [maxBitsPerLine + 1][maxDraws + 1]float64) {
	for k := range table {
		for i := range table[k] {
			table[k][i] = 1 - math.Pow(1-float64(i)/lineBits, float64(k))
		}
	}
	return table
}()

// logMiss returns the logarithm of the chance that one pick leaves i given
// bits of one line clear.
func (s Shape) logMiss(i int) float64 {
	return math.Log1p(-hits[s.BitsPerLine][i] / float64(s.Lines))
}

// pass returns the chance that random draws from a random line all find set bits.
func (s Shape) pass(picks float64, draws int) float64 {
	sum := 1.0
	for i := 1; i <= draws; i++ {
		sum += subsets[draws][i] * math.Exp(picks*s.logMiss(i))
	}
	return sum
}

// meanRate returns the expected rate after the given number of distinct keys.
func (s Shape) meanRate(keys float64) float64 {
	return s.rateOf(s.pass(keys*float64(s.LinesPerKey), int(s.BitsPerLine)))
}

// rateOf returns the rate of a layer whose lines pass a probe with this chance.
func (s Shape) rateOf(pass float64) float64 {
	return math.Pow(min(max(pass, 0), 1), float64(s.LinesPerKey))
}

// rates returns the expected rate, and that of a layer whose keys fell four
// standard deviations worse than usual. The two differ much in small layers.
func (s Shape) rates(keys float64) (mean, unlucky float64) {
	k, lines, picks := int(s.BitsPerLine), float64(s.Lines), keys*float64(s.LinesPerKey)
	pass := s.pass(picks, k)
	variance := s.pass(picks, 2*k) - pass*pass
	// The loads have a fixed sum, which cancels the part of the variance that
	// is linear in a line's load.
	slope := s.pass(picks+1, k) - pass
	variance -= slope * slope * picks * (lines - 1)
	return s.rateOf(pass), s.rateOf(pass + 4*math.Sqrt(max(variance, 0)/lines))
}

// freshKeys returns how many of so many distinct keys are expected to test
// absent when they are added. It integrates the rate by Simpson's rule.
func (s Shape) freshKeys(keys float64) float64 {
	const steps = 16
	step := keys / steps
	sum := s.meanRate(keys)
	for i := 1; i < steps; i++ {
		sum += float64(2+i%2*2) * s.meanRate(float64(i)*step)
	}
	return keys - sum*step/3
}

// rateAtFill returns the expected rate of a layer with this share of its bits set.
func (s Shape) rateAtFill(fill float64) float64 {
	pass := math.Pow(fill, float64(s.BitsPerLine)) // exact for evenly filled lines, else too low
	if s.Lines > 1 && fill > 0 && fill < 1 {
		const roundingNoise = 1e-13
		picks := math.Log1p(-fill) / s.logMiss(1)
		if uneven := s.pass(picks, int(s.BitsPerLine)); uneven > roundingNoise {
			pass = uneven
		}
	}
	return s.rateOf(pass)
}
