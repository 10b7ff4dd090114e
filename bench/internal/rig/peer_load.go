package rig

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// PeerName is the peer's name as a side.
const PeerName = "RedisBloom"

// A load keeps several deep pipelines going, so that the peer never waits for work.
const (
	loaders       = 4
	pipelineDepth = 16
	loadBatch     = 1000
)

// loadedMark is a key beside a dataset's filters that says that they are whole.
const loadedMark = "loaded"

// Calls connects a number of callers to the peer.
func (p *Peer) Calls(t *harness.T, callers int) RESP {
	return NewRESP(t, p.Addr, callers, load.Target{Name: PeerName, CPU: p.cpu})
}

// Loaded returns calls on a dataset, which cells share and must not write to. It is in Bloom filters, whatever its kind.
func (p *Peer) Loaded(t *harness.T, d load.Dataset, callers int) RESP {
	if harness.Must(p.client.Exists(t, d.Prefix()+loadedMark).Result()) == 0 {
		p.load(t, d)
	}
	return p.Calls(t, callers)
}

// Loading is the side that loads a dataset with BF.MADD. A load that this run
// has made already, for any cell, counts as a round.
func (p *Peer) Loading(t *harness.T, d load.Dataset) harness.Side {
	round := 0
	return harness.Side{Name: PeerName, Round: func() harness.Figures {
		if round++; len(p.loads[d.Prefix()]) < round {
			p.load(t, d)
		}
		return p.loads[d.Prefix()][round-1]
	}}
}

// Discard has a dataset deleted when the cell ends.
func (p *Peer) Discard(t *harness.T, d load.Dataset) {
	t.Cleanup(func() { harness.Check(p.delete(d.Prefix())) })
}

func (p *Peer) load(t *harness.T, d load.Dataset) {
	prefix := d.Prefix()
	harness.Check(p.delete(prefix))
	cpu := p.cpu()
	figures := harness.Timed(d.Filters*d.Keys, func() { p.fill(t, d, false) })
	if cpu > 0 {
		figures[harness.CPU] = (p.cpu() - cpu).Seconds() / float64(d.Filters*d.Keys)
	}
	harness.Check(p.client.Set(t, prefix+loadedMark, 1, 0).Err())
	p.loads[prefix] = append(p.loads[prefix], figures)
}

// Writable returns calls on a dataset that is loaded anew, and lasts for the cell. A counting one is a cuckoo filter.
func (p *Peer) Writable(t *harness.T, d load.Dataset, callers int) RESP {
	harness.Check(p.delete(d.Prefix()))
	p.Discard(t, d)
	p.fill(t, d, d.Counting)
	return p.Calls(t, callers)
}

func (p *Peer) fill(ctx context.Context, d load.Dataset, cuckoo bool) {
	reserve, names := p.client.Pipeline(), make([]string, d.Filters)
	for f := range names {
		names[f] = d.Filter(f)
		if cuckoo {
			reserve.CFReserve(ctx, names[f], int64(d.Capacity))
		} else {
			reserve.BFReserve(ctx, names[f], d.Rate, int64(d.Capacity))
		}
	}
	harness.Must(reserve.Exec(ctx))

	perFilter := (d.Keys + loadBatch - 1) / loadBatch
	var next atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range loaders {
		group.Go(func() error {
			keys := make([]string, pipelineDepth*loadBatch)
			for pipe := p.client.Pipeline(); ; {
				for slot := range slices.Chunk(keys, loadBatch) {
					batch := int(next.Add(1)) - 1
					if batch >= perFilter*d.Filters {
						break
					}
					f, first := batch/perFilter, batch%perFilter*loadBatch
					args := append(make([]any, 0, 3+loadBatch), "BF.MADD", names[f])
					if cuckoo {
						args = append(args[:0], "CF.INSERT", args[1], "ITEMS")
					}
					slot = slot[:min(loadBatch, d.Keys-first)]
					d.Form.Fill(slot, f*d.Keys+first)
					_ = pipe.Process(ctx, redis.NewBoolSliceCmd(ctx, appendKeys(args, slot)...)) // Exec reports errors.
				}
				if sent, err := pipe.Exec(ctx); err != nil || len(sent) == 0 {
					return err
				}
			}
		})
	}
	harness.Check(group.Wait())
}
