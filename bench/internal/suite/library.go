package suite

import (
	"context"
	"fmt"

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
				return s.loops(t, 1, d.Mix(bulk.Batch, half),
					inProcess("Bloomery", func(keys [][]byte, maybe []bool) { copy(maybe, ours.CheckMany(keys)) }),
					inProcess("bits-and-blooms", func(keys [][]byte, maybe []bool) {
						for i, key := range keys {
							maybe[i] = theirs.Test(key)
						}
					}))
			},
		})
	}
	return cells
}

// inProcess is a target for one caller.
func inProcess(name string, check func(keys [][]byte, maybe []bool)) load.Target {
	var raw [][]byte
	return load.Target{Name: name, Call: func(_ context.Context, _ string, keys []string, maybe []bool) error {
		raw = wire.AppendKeys(raw[:0], keys...)
		check(raw, maybe)
		return nil
	}}
}
