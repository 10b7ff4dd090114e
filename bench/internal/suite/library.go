package suite

import (
	"context"
	"fmt"
	"time"

	"github.com/bits-and-blooms/bloom/v3"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// library measures the filter package in this process, beside bits-and-blooms/bloom.
func (s suites) library() (cells []harness.Cell) {
	for _, c := range []struct {
		keys int
		goal float64
	}{{s.Keys / 100, 4}, {s.Keys, 10}} {
		d := load.Full(c.keys)
		cells = append(cells, harness.Cell{
			Name: "filter/" + load.Count(d.Keys), About: fmt.Sprintf("batches of 1000 in process, hashing included; %v, half absent", d), Goals: harness.Times(c.goal),
			Setup: func(t *harness.T) []harness.Side {
				ours := harness.Must(filter.NewStandard(filter.Config{Capacity: uint64(d.Keys), ErrorRate: d.Rate}))
				t.Cleanup(ours.Close)
				theirs := bloom.NewWithEstimates(uint(d.Keys), d.Rate)
				for keys := range d.Form.Batches(0, d.Keys, bulk.Batch) {
					harness.Check(t.Err())
					harness.Check(ours.AddMany(keys))
					for _, key := range keys {
						theirs.Add(key)
					}
				}
				pool := d.Mix(bulk.Batch, half)
				return []harness.Side{
					s.inProcess(t, "Bloomery", pool, func(keys [][]byte, maybe []bool) { copy(maybe, ours.CheckMany(keys)) }),
					s.inProcess(t, "bits-and-blooms", pool, func(keys [][]byte, maybe []bool) {
						for i, key := range keys {
							maybe[i] = theirs.Test(key)
						}
					}),
				}
			},
		})
	}
	return cells
}

// inProcess is a side of one caller. Its speed counts only the time within check,
// since making the keys and verifying the answers take a good part as long.
func (s suites) inProcess(t *harness.T, name string, pool *load.Pool, check func(keys [][]byte, maybe []bool)) harness.Side {
	var raw [][]byte
	var checked int
	var spent time.Duration
	loop := s.loops(t, 1, pool, load.Target{Name: name, Call: func(_ context.Context, _ string, keys []string, maybe []bool) error {
		raw = wire.AppendKeys(raw[:0], keys...)
		start := time.Now()
		check(raw, maybe)
		checked, spent = checked+len(keys), spent+time.Since(start)
		return nil
	}})[0]
	return harness.Side{Name: name, Round: func() harness.Figures {
		checked, spent = 0, 0
		figures := loop.Round()
		figures[harness.Speed] = float64(checked) / spent.Seconds()
		return figures
	}}
}
