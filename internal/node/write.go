package node

import (
	"cmp"
	"context"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/catalog"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// Write adds keys to one filter, or removes them: all of them or none.
type Write struct {
	Filter string
	Keys   [][]byte
	// RequestID is required of a remove.
	RequestID string

	// Flags says for each key whether it was fresh, or was removed.
	Flags []bool
	Err   error
}

// Add carries out the writes in order, as one entry of the log. Those without an
// Err are durable when it returns. It keeps nothing of the names and keys.
func (n *Node) Add(ctx context.Context, writes []Write) { n.write(ctx, writes, false) }

// Remove is as Add.
func (n *Node) Remove(ctx context.Context, writes []Write) { n.write(ctx, writes, true) }

func (n *Node) write(ctx context.Context, writes []Write, remove bool) {
	defer n.meterWrites(writes, remove, uptime())
	cost := int64(callCost)
	all := make([]*Write, len(writes))
	for i := range writes {
		all[i] = &writes[i]
		cost += costOf(writes[i].Keys)
	}
	err := errNotServing
	if n.serving.Load() {
		err = n.memory.admit(cost)
	}
	if err != nil {
		fail(all, err)
		return
	}
	defer n.memory.done(cost)

	n.tryWrites(ctx, all, remove)
	// A name that was not found may be news that has not reached this node, or
	// have been dropped and created again while the entry was on its way.
	var again []*Write
	for _, w := range all {
		if notFound(w.Err) {
			again = append(again, w)
		}
	}
	if len(again) == 0 {
		return
	}
	if err := n.log.Sync(ctx); err != nil {
		fail(again, err)
	} else {
		n.tryWrites(ctx, again, remove)
	}
}

func fail(writes []*Write, err error) {
	for _, w := range writes {
		w.Flags, w.Err = nil, err
	}
}

func (n *Node) tryWrites(ctx context.Context, writes []*Write, remove bool) {
	command := new(storage.Command)
	var sent []*Write
	for _, w := range writes {
		var hashed *storage.Write
		if hashed, w.Err = n.hash(w, remove); w.Err == nil {
			command.Writes, sent = append(command.Writes, hashed), append(sent, w)
		}
	}
	if len(sent) == 0 {
		return
	}
	results, err := n.proposeWrites(ctx, command)
	fail(sent, err)
	for i, result := range results {
		sent[i].Flags, sent[i].Err = result.Flags, n.passOn(result.Err, pb.Reason_REASON_UNCONFIRMED)
	}
}

func (n *Node) proposeWrites(ctx context.Context, command *storage.Command) ([]catalog.WriteResult, error) {
	if err := n.awaitRoom(ctx); err != nil {
		return nil, err
	}
	result, err := n.propose(ctx, command)
	return result.Writes, err
}

func (n *Node) hash(w *Write, remove bool) (*storage.Write, error) {
	f := n.catalog.Lookup(w.Filter)
	if f == nil {
		return nil, cmp.Or(checkName(w.Filter), catalog.NotFound(w.Filter))
	}
	hashed := &storage.Write{FilterId: f.ID(), Hashes: make([]uint64, len(w.Keys))}
	if remove {
		if err := f.Removable(); err != nil {
			return nil, n.passOn(err, pb.Reason_REASON_UNAVAILABLE)
		}
		if len(w.RequestID) == 0 || len(w.RequestID) > maxRequestIDBytes {
			return nil, invalid("a remove needs a request id of 1 to %d bytes, so that a retry applies once: "+
				"give the id of the delete event, or a random one", maxRequestIDBytes)
		}
		request, err := filter.Hasher{Seed: f.Hasher().Seed}.Hash([]byte(w.RequestID))
		if err != nil {
			return nil, err
		}
		hashed.Request = &request
	}
	if f.HasRows() {
		if err := refuseSerialized(w.Keys); err != nil {
			return nil, err
		}
	}
	if done, err := f.Hasher().HashAll(w.Keys, hashed.Hashes); err != nil {
		return nil, invalidKey(uint64(done), err)
	}
	return hashed, nil
}
