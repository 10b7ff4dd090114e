package suite

import (
	"fmt"
	"log"
	"time"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// write measures durable adds, and removes.
func (s suites) write() []harness.Cell {
	counting := s.counting()
	return []harness.Cell{
		s.add(gateway, 2, "Durable add, 64 callers × 1"),
		s.add(bulk, 10, "Durable add, 4 callers × 1000"),
		s.add(load.Shape{Callers: 32, Batch: bulk.Batch}, 10, ""),
		{
			Name: "remove/" + bulk.String(), Goals: harness.Times(1),
			About: fmt.Sprintf("durable, beside pipelined CF.DEL that is not, on a cuckoo filter a tenth full; %v", counting),
			Setup: func(t *harness.T) []harness.Side { return s.removes(t, counting) },
		},
	}
}

// counting is the base dataset in a counting filter.
func (s suites) counting() load.Dataset {
	d := s.Base()
	d.Counting = true
	return d
}

// roomy is the base dataset with a hundredth of its keys: every page is in use, and there is room for adds.
func (s suites) roomy() load.Dataset {
	d := s.Base()
	d.Keys = max(1, d.Keys/100)
	return d
}

func (s suites) add(shape load.Shape, goal float64, headline string) harness.Cell {
	d := s.roomy()
	return harness.Cell{
		Name: "add/" + shape.String(), About: fmt.Sprintf("new keys, beside appendfsync always; %v", d), Headline: headline, Goals: harness.Times(goal),
		Setup: func(t *harness.T) []harness.Side {
			server := s.Empty(t)
			server.Load(d)
			sides := []harness.Side{s.adds(t, d, shape, server.Adds(), server.Checks(), d.Keys, d.Capacity-d.Keys)}
			if s.Redis != nil && !s.Redis.Disposable {
				log.Print("durable adds run without the peer: changing its settings needs --redis-disposable")
			} else if s.Redis != nil {
				peer := s.Redis.Writable(t, d, shape.Callers)
				s.Redis.Durable(t)
				sides = append(sides, s.adds(t, d, shape, peer.Adds(), peer.Checks(), d.Keys, d.Capacity-d.Keys))
			}
			return sides
		},
	}
}

// adds is a side that adds at most room new keys from the number first on, and then finds them all.
func (s suites) adds(t *harness.T, d load.Dataset, shape load.Shape, adds, checks load.Target, first, room int) harness.Side {
	// A round's keys are made beforehand, so their number is bounded.
	keys := min(room/(s.Rounds+1), shape.Batch<<21, 1<<25)
	return s.writes(t, d, shape, adds, first, keys, func(first, count int) { find(t, checks, d, first, count) })
}

// writes is a warm side that sends each key once, from the number first on. A
// round ends early after the given number of keys. then gets the keys of each round.
func (s suites) writes(t *harness.T, d load.Dataset, shape load.Shape, target load.Target, first, keys int, then func(first, count int)) harness.Side {
	if keys < shape.Batch {
		harness.Failf("the filter is too small for batches of %d: raise --keys", shape.Batch)
	}
	run := func(share int) harness.Figures {
		loop := load.Loop{Target: target, Pool: d.Sequence(shape.Batch, first, max(1, keys/shape.Batch/share)), Callers: shape.Callers, Once: true}
		figures := harness.Must(loop.Run(t, s.Round/time.Duration(share)))
		then(first, loop.Next*shape.Batch)
		first += loop.Next * shape.Batch
		return figures
	}
	run(5)
	return harness.Side{Name: target.Name, Round: func() harness.Figures { return run(1) }}
}

// removes takes keys from the first tenth of a filter. Each target's own answers show that it found them all.
func (s suites) removes(t *harness.T, d load.Dataset) []harness.Side {
	doomed := d
	doomed.Keys /= 10
	perRound := doomed.Keys / (s.Rounds + 1)
	server := s.Empty(t)
	server.Load(d)
	sides := []harness.Side{s.writes(t, d, bulk, server.Removes(), 0, perRound, func(int, int) {
		find(t, server.Checks(), d, doomed.Keys, perRound)
	})}
	if s.Redis != nil {
		// The peer gets only that tenth, which saves a long load and costs it nothing.
		peer := s.Redis.Writable(t, doomed, bulk.Callers)
		sides = append(sides, s.writes(t, doomed, bulk, peer.Pipelined("CF.DEL"), 0, perRound, func(int, int) {}))
	}
	return sides
}

// find fails if any of count members, from the number first on, is "absent".
func find(t *harness.T, checks load.Target, d load.Dataset, first, count int) {
	batch := min(count, bulk.Batch)
	whole := count / batch
	for _, pool := range []*load.Pool{d.Sequence(batch, first, whole), d.Sequence(batch, first+count-batch, 1)} {
		loop := load.Loop{Target: checks, Pool: pool, Callers: bulk.Callers}
		harness.Must(loop.Finish(t))
	}
}
