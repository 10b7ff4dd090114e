package suite

import (
	"math"
	"testing"
)

func TestInterval(t *testing.T) {
	for name, c := range map[string]struct {
		rates     []float64
		probes    int
		low, high float64
	}{
		"many hits":            {[]float64{0.01}, 1e6, 0.009806, 0.010197},
		"no hit proves little": {[]float64{0}, 1e6, 0, 4.79e-6},
		"filters that differ":  {[]float64{0.1, 0.2, 0.3, 0.4}, 1e6, 0.12348, 0.37652},
	} {
		if _, low, high := interval(c.rates, c.probes, 1.96); math.Abs(low-c.low) > c.high/1000 || math.Abs(high-c.high) > c.high/1000 {
			t.Errorf("%s: %g to %g, want %g to %g", name, low, high, c.low, c.high)
		}
	}
}
