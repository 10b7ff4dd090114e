//go:build e2e

package workload

import (
	"context"
	"fmt"
	"slices"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// auditKeys is how many keys of each batch Audit asks for.
const auditKeys = 8

// ask checks up to limit keys of each batch, and holds every "absent" against the
// history. It returns how many were "absent" of each batch, if the answer is proven.
func (w *Workload) ask(n *Node, f *filter, batches []*batch, limit int) (absents []int, err error) {
	request := &pb.CheckRequest{Filter: f.name}
	for _, b := range batches {
		request.RawKeys = append(request.RawKeys, b.keys(limit)...)
	}
	serving := f.serving()
	var response *pb.CheckResponse
	if err := w.call(Check, f, func(ctx context.Context) (err error) {
		response, err = n.Check(ctx, request)
		return err
	}); err != nil {
		return nil, err
	}
	flags, dropping := response.GetAbsent(), f.dropping.Load()
	for _, b := range batches {
		asked, count := min(limit, b.size), 0
		for _, absent := range flags[:asked] {
			if absent {
				count++
			}
		}
		if count > 0 && !b.removing.Load() && !dropping {
			w.violate(ErrFalseAbsent, "%s lacks %d of %d keys of batch %d in %s, generation %d",
				n.Addr, count, asked, b.id, f.name, response.GetGeneration())
		}
		w.locked(func() { w.absents += count })
		flags, absents = flags[asked:], append(absents, count)
	}
	if !response.GetUnproven() {
		return absents, nil
	}
	if serving && !dropping && w.alone() {
		w.violate(ErrPaused, "%s: %s", f.name, response.GetUnprovenReason())
	}
	return nil, fmt.Errorf("%s is unproven: %s", f.name, response.GetUnprovenReason())
}

// Audit asks a node about every write that has been acknowledged. What is wrong
// goes into the verdict; the error is for a node that gave no proven answer.
func (w *Workload) Audit(n *Node) error {
	var dropped []string
	w.locked(func() { dropped = slices.Clip(w.dropped) })
	var list *pb.ListFiltersResponse
	if err := w.call(Check, nil, func(ctx context.Context) (err error) {
		list, err = n.ListFilters(ctx, new(pb.ListFiltersRequest))
		return err
	}); err != nil {
		return err
	}
	for _, info := range list.GetFilters() {
		if slices.Contains(dropped, info.GetName()) {
			w.violate(ErrLostWrite, "%s is back after its drop", info.GetName())
		}
	}
	for _, f := range w.liveFilters() {
		if !f.serving() {
			continue
		}
		if err := w.audit(n, f, auditKeys); err != nil && !f.dropping.Load() {
			return err
		}
	}
	return nil
}

func (w *Workload) audit(n *Node, f *filter, limit int) error {
	batches := w.batchesOf(f)
	removed := map[*batch]bool{}
	for _, b := range batches {
		removed[b] = b.removed.Load()
	}
	// A "maybe" needs no proof, so the node must first catch up with those removes.
	if err := w.call(Check, f, func(ctx context.Context) error {
		_, err := n.GetFilter(ctx, &pb.GetFilterRequest{Filter: f.name})
		return err
	}); err != nil {
		return err
	}
	for part := range slices.Chunk(batches, 32<<10/limit) {
		absents, err := w.ask(n, f, part, limit)
		if err != nil {
			return err
		}
		for i, b := range part {
			if b.audited.Store(true); removed[b] && absents[i] < auditKeys/2 && !f.dropping.Load() {
				w.violate(ErrLostWrite, "%s still has batch %d in %s after its remove", n.Addr, b.id, f.name)
			}
		}
	}
	return nil
}
