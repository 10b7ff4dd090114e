//go:build e2e

package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/bloomery-dev/bloomery/client"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const (
	// errorRate is so low that a lost key is all but sure to be "absent".
	errorRate = 1e-4
	// A flood repeats its keys, which fills the log and not the filter.
	floodKeys, floodRepeats = 4096, 64
)

// keeper takes one filter after another through its life: create, loads, audit
// and drop. That bounds the state, however long the run.
type keeper struct {
	*Workload
	rng  *rand.Rand
	kind pb.Kind

	filter *filter
	create *pb.CreateFilterRequest
	// created is set by the acknowledgement. With doubt, an earlier attempt may yet apply.
	created, doubt bool
	// loadsLeft counts down to the filter's end.
	loadsLeft int
	// base is in every export. No journal has it.
	base *batch
}

// CreateOne makes one more filter with some keys, which is kept to the end.
func (w *Workload) CreateOne(n *Node) error {
	k := &keeper{Workload: w, rng: rand.New(rand.NewPCG(w.config.Seed, w.serial.Load())), kind: pb.Kind_KIND_STANDARD}
	k.plan(false)
	if err := k.make(n); err != nil {
		return err
	}
	return k.fill(n)
}

func (k *keeper) act() time.Duration {
	var err error
	switch n := k.anyNode(k.rng); {
	case k.filter == nil:
		k.plan(k.rng.IntN(2) == 0)
	case !k.created:
		err = k.make(n)
	case !k.filter.filled.Load():
		err = k.fill(n)
	case k.loadsLeft <= 0:
		err = k.retire(n)
	case k.flooding.Load() && k.kind == pb.Kind_KIND_STANDARD:
		if err = k.flood(n); err == nil {
			k.loadsLeft--
		}
	default:
		if k.rng.IntN(3) == 0 {
			err = k.importNew(n)
		} else {
			err = k.rebuild(n)
		}
		if err == nil {
			k.loadsLeft--
		}
		return upTo(k.rng, time.Duration(len(k.Nodes))*200*time.Millisecond)
	}
	if err != nil {
		return rest
	}
	return 0
}

func (k *keeper) plan(paused bool) {
	k.filter = &filter{name: strings.ToLower(fmt.Sprintf("%v-%d", k.kind, k.serial.Add(1))), kind: k.kind, createdPaused: paused}
	k.created, k.doubt, k.loadsLeft, k.base = false, false, 5+k.rng.IntN(20), nil
	k.create = &pb.CreateFilterRequest{
		Filter:   k.filter.name,
		Settings: &pb.Settings{Kind: k.kind, Capacity: 100 << k.rng.IntN(12), ErrorRate: new(errorRate)},
		Paused:   paused,
	}
}

func (k *keeper) make(n *Node) error {
	err := k.call(Create, nil, func(ctx context.Context) error {
		_, err := n.CreateFilter(ctx, k.create)
		return err
	})
	if k.created, k.doubt = err == nil, k.doubt || err != nil; k.created {
		k.locked(func() { k.filters = append(k.filters, k.filter) })
	}
	return err
}

// fill gives the filter its base: by a first load if it was created paused.
func (k *keeper) fill(n *Node) (err error) {
	k.base = k.newBatch(k.filter, 1+k.rng.IntN(20000), true)
	if k.filter.createdPaused {
		err = k.load(Rebuild, n.loader.Rebuild, []*batch{k.base})
	} else {
		err = k.add(n, k.base)
	}
	if err == nil {
		k.filter.filled.Store(true)
		k.acknowledge(k.base)
	}
	return err
}

func (k *keeper) flood(n *Node) error {
	b := k.newBatch(k.filter, floodKeys, true)
	err := k.addKeys(n, k.filter, slices.Repeat(b.keys(b.size), floodRepeats))
	if err == nil {
		k.acknowledge(b)
	}
	return err
}

func (k *keeper) importNew(n *Node) error {
	b := k.newBatch(k.filter, 1+k.rng.IntN(5000), true)
	err := k.load(Import, n.loader.Import, []*batch{b})
	if err == nil {
		k.acknowledge(b)
	}
	return err
}

// rebuild exports some of the keys, and leaves the rest to the journal.
func (k *keeper) rebuild(n *Node) error {
	export := []*batch{k.base}
	for _, b := range k.batchesOf(k.filter) {
		if b != k.base && b.kept && b.audited.Load() && k.rng.IntN(2) == 0 {
			export = append(export, b)
		}
	}
	return k.load(Rebuild, n.loader.Rebuild, export)
}

func (k *keeper) load(op Op, start func(context.Context, *pb.LoadStart) (*client.Load, error), export []*batch) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	var load *client.Load
	err := k.call(Upload, k.filter, func(context.Context) (err error) {
		load, err = start(ctx, &pb.LoadStart{Filter: k.filter.name, MaxShrink: new(1.0)})
		for i := 0; i < len(export) && err == nil; i++ {
			_, err = load.Add(export[i].keys(export[i].size))
		}
		return err
	})
	if load != nil {
		defer load.Close()
	}
	if err != nil {
		return err
	}
	return k.call(op, k.filter, func(context.Context) error {
		_, err := load.Finish(time.Time{}, false)
		return err
	})
}

func (k *keeper) retire(n *Node) error {
	f := k.filter
	if !f.dropping.Load() {
		if err := k.audit(n, f, 512); err != nil {
			return err
		}
		f.dropping.Store(true)
	}
	err := k.call(Drop, f, func(ctx context.Context) error {
		_, err := n.DropFilter(ctx, &pb.DropFilterRequest{Filter: f.name})
		return err
	})
	if err != nil && wire.ReasonOf(err) != pb.Reason_REASON_FILTER_NOT_FOUND {
		return err
	}
	k.locked(func() {
		k.filters = slices.DeleteFunc(k.filters, func(other *filter) bool { return other == f })
		if !k.doubt {
			k.dropped = append(k.dropped, f.name)
		}
	})
	k.filter = nil
	return nil
}
