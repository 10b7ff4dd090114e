package node

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/bloomery-dev/bloomery/internal/catalog"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
)

const (
	// maxLoads is how many imports and rebuilds a node runs at once.
	maxLoads = 64
	// ownerSilence is how long a job outlives the last word from its node.
	ownerSilence = 10 * time.Second
	abortTimeout = 5 * time.Second
)

// jobs is this node's part in the loads of its cluster.
type jobs struct {
	mu sync.Mutex
	// own has the loads that this node runs.
	own map[uint64]struct{}
	// staged has the memory of the generations that other nodes' jobs sent here.
	staged map[uint64]*claim
}

func (j *jobs) start(id uint64) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if len(j.own) >= maxLoads {
		return errOverloaded
	}
	j.own[id] = struct{}{}
	return nil
}

func (j *jobs) end(id uint64) {
	j.mu.Lock()
	defer j.mu.Unlock()
	delete(j.own, id)
}

func (j *jobs) runs(id uint64) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	_, ok := j.own[id]
	return ok
}

func (j *jobs) keep(id uint64, room *claim) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.staged[id] = room
}

func (j *jobs) releaseEnded(running func() []catalog.Running) {
	j.mu.Lock()
	defer j.mu.Unlock()
	for id, room := range j.staged {
		if !slices.ContainsFunc(running(), func(job catalog.Running) bool { return job.JobID == id }) {
			room.release()
			delete(j.staged, id)
		}
	}
}

func (n *Node) runJanitor() {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	for {
		select {
		case <-n.ctx.Done():
			return
		case <-ticker.C:
			n.jobs.releaseEnded(n.catalog.Jobs)
			n.endOrphans()
			n.proposePauses()
		}
	}
}

// endOrphans ends the jobs that nothing runs any more.
func (n *Node) endOrphans() {
	for _, job := range n.catalog.Jobs() {
		mine := job.NodeID == n.id
		if n.log.HasLeader() && (mine && !n.jobs.runs(job.JobID) || !mine && n.log.Leading() && n.log.Silent(job.NodeID, ownerSilence)) {
			n.abort(job.FilterID, &storage.Abort{JobId: job.JobID, Reason: "the server that ran it stopped or was cut off"})
		}
	}
}

// abort records a failed load and ends its job. If it cannot now, endOrphans will end the job.
func (n *Node) abort(filterID uint64, abort *storage.Abort) {
	ctx, cancel := context.WithTimeout(n.ctx, abortTimeout)
	defer cancel()
	_, _ = n.propose(ctx, &storage.Command{FilterId: filterID, Change: &storage.Command_Abort{Abort: abort}})
}
