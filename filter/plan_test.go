package filter

import (
	"errors"
	"math"
	"strings"
	"testing"
)

func bitsPerKey(t *testing.T, capacity uint64, rate float64) float64 {
	shape, err := Plan(capacity, rate)
	must(t, err)
	must(t, shape.Validate())
	return float64(8*shape.Bytes()) / float64(capacity)
}

func TestMemoryIsNearTheClassicFormula(t *testing.T) {
	for _, capacity := range []uint64{100_000, 100_003, 123_456, 1e6, 1e8, 4e9} {
		for rate := 0.01; rate >= MinErrorRate; rate *= 0.99 {
			classic := -math.Log(rate) / (math.Ln2 * math.Ln2)
			if ratio := bitsPerKey(t, capacity, rate) / classic; ratio > 1.07 || ratio < 1 {
				t.Errorf("%d keys at %g take %.4f times the classic size", capacity, rate, ratio)
			}
		}
	}
}

func TestCountingFilterAtOnePercentTakesAtMost51BitsPerKey(t *testing.T) {
	for capacity := uint64(100_000); capacity < 1e10; capacity += capacity / 50 {
		shape, err := Plan(capacity, 0.01)
		must(t, err)
		if bits := 8 * CountingBytes(shape); bits > 51*capacity {
			t.Errorf("%d keys take %d bits", capacity, bits)
		}
	}
}

func TestBillionKeysAtOnePercentTakeAbout1300MB(t *testing.T) {
	if bytes := bitsPerKey(t, 1e9, 0.01) * 1e9 / 8; bytes < 1.2e9 || bytes > 1.3e9 {
		t.Errorf("%g bytes", bytes)
	}
}

func TestEveryAllowedSettingHasAValidShape(t *testing.T) {
	for capacity := uint64(1); capacity <= MaxCapacity; capacity += capacity/2 + 1 {
		for _, rate := range []float64{MaxErrorRate, 0.3, 0.011, 1e-5, 3e-7} {
			bitsPerKey(t, capacity, rate)
		}
	}
	bitsPerKey(t, MaxCapacity, 3e-7)
}

func wantRefusal(t *testing.T, config Config, want error, limit string) {
	t.Helper()
	_, planErr := Plan(config.Capacity, config.ErrorRate)
	_, standardErr := NewStandard(config)
	_, countingErr := NewCounting(config)
	for _, err := range []error{planErr, standardErr, countingErr} {
		if !errors.Is(err, want) || !strings.Contains(err.Error(), limit) {
			t.Errorf("%+v: got %v, want %v with %q", config, err, want, limit)
		}
	}
}

func TestRatesOutOfRangeAreRefusedWithTheLimit(t *testing.T) {
	for _, rate := range []float64{1e-12, 2, 1, 0.99, 0.5000001, 0, -1, math.NaN(), math.Inf(1)} {
		wantRefusal(t, Config{Capacity: 1000, ErrorRate: rate}, ErrErrorRate, "1e-9 to 0.5")
	}
}

func TestZeroAndHugeCapacitiesAreRefusedWithTheLimit(t *testing.T) {
	for _, capacity := range []uint64{0, MaxCapacity + 1, math.MaxInt64, math.MaxUint64} {
		wantRefusal(t, Config{Capacity: capacity, ErrorRate: 0.01}, ErrCapacity, "1 to 1e12")
	}
}

func TestRateThatEqualHashesWouldBreakIsRefused(t *testing.T) {
	wantRefusal(t, Config{Capacity: 2e10, ErrorRate: 1e-9}, ErrCapacity, "4611686018")
}

func TestInvalidShapesAreRefused(t *testing.T) {
	for _, shape := range []Shape{
		{0, 1, 7, 1}, {1 << 58, 1, 7, 1}, {math.MaxUint64, 1, 7, 1},
		{1, 0, 7, 1}, {1, 9, 7, 1}, {1, 1, 0, 1}, {1, 1, 8, 1}, {1, 1, 7, 0}, {1, 1, 7, 513},
	} {
		if _, err := NewLayer(shape, 0); err == nil || shape.Validate() == nil {
			t.Errorf("%v is accepted", shape)
		}
	}
}
