package suite

import (
	"fmt"
	"math"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/filter"
)

// accuracy measures error rates and sizes in this process. A false "absent", or
// a rate above the target by more than sampling explains, fails the cell.
func (s suites) accuracy() (cells []harness.Cell) {
	add := func(name string, keys int, change func(*load.Dataset)) {
		d := load.Full(keys)
		d.Form = load.Integer
		change(&d)
		var goals []harness.Goal
		if d.Rate <= 0.01 && d.Capacity >= 100_000 && d.Keys == d.Capacity && !d.Counting {
			goals = append(goals, harness.AtMost(harness.OverClassic, 1.07))
		}
		cells = append(cells, job("accuracy/"+name, d.String(), goals, func(t *harness.T) harness.Figures { return s.measureRate(t, d) }))
	}
	for capacity := 1; capacity <= 10*s.Keys; capacity *= 10 {
		add("capacity-"+load.Count(capacity), capacity, func(*load.Dataset) {})
	}
	usual := s.Keys / 100
	for _, rate := range []float64{0.5, 0.1, 1e-3, 1e-4, 1e-6, 1e-9} {
		add(fmt.Sprintf("rate-%g", rate), usual, func(d *load.Dataset) { d.Rate = rate })
		add(fmt.Sprintf("rate-%g-small", rate), 10, func(d *load.Dataset) { d.Rate = rate })
	}
	add("uuid", usual, func(d *load.Dataset) { d.Form = load.UUID })
	add("url", usual, func(d *load.Dataset) { d.Form = load.URL })
	add("counting", usual, func(d *load.Dataset) { d.Counting = true })
	add("overfull-100x", 10*usual, func(d *load.Dataset) { d.Capacity = d.Keys / 100 })
	return cells
}

// bloomFilter is what both kinds of filter do.
type bloomFilter interface {
	AddMany(keys [][]byte) error
	CheckMany(keys [][]byte) []bool
	Bytes() uint64
	Close()
}

func newFilter(d load.Dataset) (bloomFilter, error) {
	config := filter.Config{Capacity: uint64(d.Capacity), ErrorRate: d.Rate, KeyType: d.Form.Type}
	if d.Counting {
		return filter.NewCounting(config)
	}
	return filter.NewStandard(config)
}

// measureRate probes until it expects 10,000 false positives, or up to the limit. Small
// filters differ much from one another, so it takes the mean of many.
func (s suites) measureRate(t *harness.T, d load.Dataset) harness.Figures {
	filters := min(max(1_000_000/d.Keys, 1), 1000)
	probes := max(1, min(s.Probes, max(1_000_000, int(10_000/d.Rate)))/filters)
	rates, bits := make([]float64, filters), 0.0
	for i := range rates {
		rate, bytes := probe(t, d, probes)
		rates[i], bits = rate, bits+8*float64(bytes)/float64(filters*d.Keys)
	}
	mean, low, high := interval(rates, probes, 1.96)
	if _, surely, _ := interval(rates, probes, 4); surely > d.Rate {
		harness.Failf("the error rate is %.4g, above the target of %g", mean, d.Rate)
	}
	return harness.Figures{
		harness.ErrorRate: mean, harness.ErrorRateLow: low, harness.ErrorRateHigh: high, harness.Probes: float64(probes * filters),
		harness.BitsPerKey: bits, harness.OverClassic: bits / (-math.Log(d.Rate) / (math.Ln2 * math.Ln2)),
	}
}

// probe fills a filter with a new seed, finds every member, and checks strangers.
func probe(t *harness.T, d load.Dataset, probes int) (rate float64, bytes uint64) {
	f := harness.Must(newFilter(d))
	defer f.Close()
	for keys := range d.Form.Batches(0, d.Keys, bulk.Batch) {
		harness.Check(t.Err())
		harness.Check(f.AddMany(keys))
	}
	maybes := func(first, count int) (found int) {
		for keys := range d.Form.Batches(first, count, bulk.Batch) {
			harness.Check(t.Err())
			for _, maybe := range f.CheckMany(keys) {
				if maybe {
					found++
				}
			}
		}
		return found
	}
	if maybes(0, d.Keys) != d.Keys {
		harness.Check(load.ErrFalseAbsent)
	}
	// The strangers go on where the members end, as ids do.
	return float64(maybes(d.Keys, probes)) / float64(probes), f.Bytes()
}

// interval returns the mean of several filters' rates, and its bounds at z standard
// errors: Wilson's with half a hit's slack, or the filters' own spread if that is wider.
func interval(rates []float64, probesEach int, z float64) (mean, low, high float64) {
	filters := float64(len(rates))
	var spread float64
	for _, rate := range rates {
		mean += rate / filters
	}
	for _, rate := range rates {
		spread += (rate - mean) * (rate - mean) / max(1, filters-1) / filters
	}
	n := filters * float64(probesEach)
	wilson := func(sign float64) float64 {
		p := min(max(mean+sign*0.5/n, 0), 1)
		return (p + z*z/(2*n) + sign*z*math.Sqrt(p*(1-p)/n+z*z/(4*n*n))) / (1 + z*z/n)
	}
	return mean, max(0, min(wilson(-1), mean-z*math.Sqrt(spread))), max(wilson(1), mean+z*math.Sqrt(spread))
}
