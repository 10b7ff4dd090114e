package catalog

import (
	"cmp"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// ErrJobEnded is the error for a step of a job that is no longer running.
var ErrJobEnded = wire.Errorf(pb.Reason_REASON_LOAD_ABORTED,
	"the load was ended before it could commit, by a drop, another load or a change of nodes: nothing changed; run it again")

var errMissedRemoves = errors.New("this node could not follow the removes during its last load")

// job is a running rebuild or first load.
type job struct {
	*storage.Job
	filter *Filter
	// blobs holds the job's blobs from whenever they are written.
	blobs    *snapshot.Hold
	keysRead uint64
	// prepared is the generation in memory already, so that the commit is quick.
	prepared generation.Generation
}

// Running is a job as the nodes that do not run it see it.
type Running struct {
	FilterID, JobID, NodeID uint64
}

// Jobs lists the running jobs.
func (c *Catalog) Jobs() (running []Running) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.jobs {
		running = append(running, Running{FilterID: job.filter.id, JobID: job.GetId(), NodeID: job.GetNodeId()})
	}
	return running
}

// Progress records how many keys a job has read, for Info.
func (c *Catalog) Progress(jobID, keys uint64) {
	// A command can hold the lock for long, and the next call will do as well.
	if !c.mu.TryLock() {
		return
	}
	defer c.mu.Unlock()
	if job := c.jobs[jobID]; job != nil {
		job.keysRead = keys
	}
}

// Prepare hands the catalog the generation that a job's commit will name.
func (c *Catalog) Prepare(jobID uint64, g generation.Generation) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	job := c.jobs[jobID]
	if job == nil || job.prepared != nil {
		g.Close()
		return ErrJobEnded
	}
	job.prepared = g
	return nil
}

// Busy is the error for a second job on a filter.
func Busy(name string, since time.Time) error {
	return wire.Errorf(pb.Reason_REASON_LOAD_RUNNING,
		"filter %q has had a rebuild or first load running since %s: wait for it to end, or stop the program that runs it",
		name, since.UTC().Format(time.RFC3339))
}

func (c *Catalog) begin(f *Filter, record *storage.Job) error {
	if f.job != nil {
		return Busy(f.name, time.Unix(0, f.job.GetStartTime()))
	}
	if record.GetGeneration() != f.generation.Stats().Number {
		return ErrJobEnded
	}
	f.pause.awaitingLoad = f.pause.awaitingLoad || record.GetFirstLoad()
	f.trimJournal(c.clock.reading)
	c.startJob(f, record)
	return nil
}

func (c *Catalog) startJob(f *Filter, record *storage.Job) {
	f.job = &job{Job: record, filter: f, blobs: c.Store.HoldGroup(record.GetId())}
	c.jobs[record.GetId()] = f.job
}

// endJob ends the filter's job, if it has one. Replay after a crash may need the
// job's blobs, so they are held until the next snapshot.
func (c *Catalog) endJob(f *Filter) {
	if f.job == nil {
		return
	}
	if f.job.prepared != nil {
		f.job.prepared.Close()
	}
	c.unnamed = append(c.unnamed, f.job.blobs)
	delete(c.jobs, f.job.GetId())
	f.job = nil
}

// abort records a failed load, and ends its job if it had one.
func (c *Catalog) abort(f *Filter, now int64, abort *storage.Abort) {
	report := cmp.Or(abort.GetReport(), new(pb.LoadReport))
	report.Failure = abort.GetReason()
	if abort.GetJobId() != 0 {
		job := f.job
		if job == nil || job.GetId() != abort.GetJobId() {
			return
		}
		report.Kind = pb.LoadKind_LOAD_KIND_REBUILD
		if job.GetFirstLoad() {
			report.Kind = pb.LoadKind_LOAD_KIND_FIRST_LOAD
		}
		report.StartTime, report.Took = timestamp(job.GetStartTime()), durationpb.New(time.Duration(max(0, now-job.GetStartTime())))
		// Nothing will name its blobs, and a full disk needs their room at once.
		job.blobs.Release()
		c.endJob(f)
	}
	if report.GetFailure() != "" {
		f.remember(report)
	}
}

func (c *Catalog) commit(f *Filter, command *storage.Command, commit *storage.Commit) error {
	if f.job == nil || f.job.GetId() != commit.GetJobId() {
		return ErrJobEnded
	}
	record, freed := commit.GetGeneration(), f.generation.Stats().Bytes
	next := f.job.prepared
	if f.job.prepared = nil; next == nil {
		next = c.open(f, record, freed)
	}
	if err := c.catchUp(f, next, commit, c.room(command.GetMemoryLimit())+freed); err != nil {
		next.Close()
		next = c.lost(f, record, err)
	}
	c.endJob(f)
	f.pause.doubt, f.lacksWrites = "", false
	f.pause.loaded()
	// The export covers neither the rest of a pause nor one that ended after it.
	if f.pause.operator == "" && (isFormat1(command) || commit.GetExportTime() >= f.resumeTime) {
		f.undercounted = false
	}
	f.loadTime, f.baseline, f.minCapacity, f.removalsStart = command.GetTime(), commit.GetBaseline(), commit.GetMinCapacity(), commit.GetRemovalsEnd()
	f.journal.left = Sample{Newest: commit.GetLeftKeys()}
	f.remember(commit.GetReport())
	f.replace(next)
	if isFormat1(command) {
		f.upgrade(commit.GetReport().GetKeysRead())
	}
	return nil
}

// catchUp applies to next the writes that came while it was built. Their order
// does not matter, as long as no remove comes before the add that it took back.
func (c *Catalog) catchUp(f *Filter, next generation.Generation, commit *storage.Commit, limit uint64) error {
	err := c.addFrom(f, next, commit.GetJournalEnd(), limit)
	counting, ok := next.(*generation.Counting)
	if err != nil || !ok {
		return err
	}
	// A remove that cannot be read back is skipped, which only leaves a "maybe".
	_ = f.removals.Scan(c.Store, commit.GetRemovalsEnd(), f.removals.End(), func(hashes []uint64) error {
		if slices.Contains(hashes, unknownRemoval) {
			err = errMissedRemoves
		} else {
			err = counting.Remove(slices.DeleteFunc(slices.Clone(hashes), func(hash uint64) bool { return hash == notRemoved }), nil)
		}
		return err
	})
	return err
}

// addFrom gives g the journal's hashes from number at on. g may grow to limit bytes.
func (c *Catalog) addFrom(f *Filter, g generation.Generation, at, limit uint64) error {
	return f.journal.tape.Scan(c.Store, at, f.journal.tape.End(), func(hashes []uint64) error {
		at += uint64(len(hashes))
		return g.Add(at-uint64(len(hashes)), hashes, nil, limit-min(limit, g.Stats().Bytes))
	})
}
