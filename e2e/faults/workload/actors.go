//go:build e2e

package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// rest is the pause after a failure, or when there is nothing to do.
const rest = 5 * time.Millisecond

func (w *Workload) add(n *Node, b *batch) error { return w.addKeys(n, b.filter, b.keys(b.size)) }

func (w *Workload) addKeys(n *Node, f *filter, keys [][]byte) error {
	return w.call(Add, f, func(ctx context.Context) error {
		_, err := n.Add(ctx, &pb.AddRequest{Filter: f.name, RawKeys: keys})
		return err
	})
}

// acknowledge enters a batch into the history, and has every node asked for it at once.
func (w *Workload) acknowledge(b *batch) {
	w.locked(func() {
		b.filter.batches = append(b.filter.batches, b)
		for _, n := range w.Nodes {
			select {
			case <-n.fresh:
			default:
			}
			n.fresh <- b
		}
	})
}

func (w *Workload) adder(n *Node, rng *rand.Rand) actor {
	return func() time.Duration {
		f := w.anyFilter(rng)
		if f == nil {
			return rest
		}
		b := w.newBatch(f, 1+rng.IntN(1<<rng.IntN(10)), true)
		if w.add(n, b) != nil {
			return rest
		}
		w.acknowledge(b)
		return upTo(rng, time.Duration(len(w.Nodes))*3*time.Millisecond)
	}
}

// remover adds a batch once or twice, and then repeats one remove of it until
// two have been acknowledged. Exactly one add must be taken back.
func (w *Workload) remover(n *Node, rng *rand.Rand) actor {
	var b *batch
	var twice bool
	var attempts, acknowledged int
	return func() time.Duration {
		if b == nil || acknowledged == 2 || b.filter.dropping.Load() {
			f := w.newestFilter(pb.Kind_KIND_COUNTING)
			if b = nil; f == nil || !f.filled.Load() {
				return rest
			}
			next := w.newBatch(f, auditKeys+rng.IntN(100), false)
			if twice = rng.IntN(2) == 0; w.add(n, next) != nil || twice && w.add(n, next) != nil {
				return rest
			}
			b, attempts, acknowledged = next, 0, 0
			w.acknowledge(b)
			return upTo(rng, 2*rest)
		}
		b.removing.Store(!twice)
		attempts++
		var response *pb.RemoveResponse
		if w.call(Remove, b.filter, func(ctx context.Context) (err error) {
			response, err = n.Remove(ctx, &pb.RemoveRequest{Filter: b.filter.name, RawKeys: b.keys(b.size), RequestId: fmt.Sprint(b.id)})
			return err
		}) != nil {
			return rest
		}
		if attempts == 1 && slices.Contains(response.GetRemoved(), false) {
			w.violate(ErrLostWrite, "a remove did not find batch %d in %s", b.id, b.filter.name)
		} else if acknowledged > 0 && slices.Contains(response.GetRemoved(), true) {
			w.violate(ErrLostWrite, "a remove of batch %d from %s applied twice", b.id, b.filter.name)
		}
		acknowledged++
		b.removed.Store(!twice)
		return upTo(rng, 2*rest)
	}
}

// checker asks one node for the batch that was acknowledged last, through any
// node, and now and then for an older one.
func (w *Workload) checker(n *Node, rng *rand.Rand) actor {
	return func() time.Duration {
		var b *batch
		select {
		case b = <-n.fresh:
		case <-time.After(rest):
		}
		if f := w.anyFilter(rng); f != nil && (b == nil || rng.IntN(8) == 0) {
			if batches := w.batchesOf(f); len(batches) > 0 {
				b = batches[rng.IntN(len(batches))]
			}
		}
		if b != nil {
			_, _ = w.ask(n, b.filter, []*batch{b}, 64) // It records what is wrong.
		}
		return 0
	}
}

func (w *Workload) snapshotter(rng *rand.Rand) actor {
	return func() time.Duration {
		_ = w.call(Snapshot, nil, func(ctx context.Context) error {
			_, err := w.anyNode(rng).Snapshot(ctx, new(pb.SnapshotRequest))
			return err
		})
		return upTo(rng, 400*time.Millisecond)
	}
}
