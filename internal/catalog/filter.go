package catalog

import (
	"strings"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/generation"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Filter is one named filter. Its exported methods need no lock.
type Filter struct {
	name    string
	id      uint64
	hasher  filter.Hasher
	created *pb.Settings

	serving                 atomic.Pointer[serving]
	holdsKeys, hasRows      atomic.Bool
	maybe, absent, unproven atomic.Uint64

	// The rest is guarded by Catalog.mu. Messages are replaced, never changed.
	// storage.Filter says what each means.
	createTime    int64
	keyTypeGiven  bool
	minCapacity   uint64
	generation    generation.Generation
	pause         pause
	journal       journal
	job           *job
	removals      snapshot.Tape
	removalsStart uint64
	requests      requests
	loads         []*pb.LoadReport
	loadTime      int64
	imported      bool
	baseline      *storage.Baseline
	lostTime      int64
	lacksWrites   bool
	undercounted  bool
	resumeTime    int64

	charged int64
	// saved is the record of savedVersion, in the last snapshot.
	version, savedVersion uint64
	saved                 *storage.Filter
}

// serving is what a check needs, replaced as a whole.
type serving struct {
	generation generation.Generation
	number     uint64
	unproven   string
}

// pause holds the causes of a pause; see storage.Pause.
type pause struct {
	operator     string
	awaitingLoad bool
	doubt        string
	since        int64
}

func pauseOf(record *storage.Pause) pause {
	return pause{operator: record.GetOperator(), awaitingLoad: record.GetAwaitingLoad(), doubt: record.GetDoubt(), since: record.GetSince()}
}

// loaded ends the wait for a first load.
func (p *pause) loaded() {
	p.awaitingLoad = false
	if p.operator == "" {
		p.since = 0
	}
}

// Name returns the filter's name.
func (f *Filter) Name() string { return f.name }

// ID tells the filter from others that had its name.
func (f *Filter) ID() uint64 { return f.id }

// Hasher returns the filter's hasher, which is fixed for its life.
func (f *Filter) Hasher() filter.Hasher { return f.hasher }

// Kind says whether the filter is standard or counting.
func (f *Filter) Kind() pb.Kind { return f.created.GetKind() }

// HoldsKeys reports whether the filter has any key.
func (f *Filter) HoldsKeys() bool { return f.holdsKeys.Load() }

// HasRows reports whether keys have come from an export.
func (f *Filter) HasRows() bool { return f.hasRows.Load() }

// Probe fills absent from the bits, whether or not the filter is paused. It
// reports false if this node has none.
func (f *Filter) Probe(hashes []uint64, absent []bool) bool {
	g := f.serving.Load().generation
	return g != nil && g.Check(hashes, absent)
}

// Check fills absent, and returns the generation that answered. If the filter
// can prove nothing, it clears absent and says why.
func (f *Filter) Check(hashes []uint64, absent []bool) (number uint64, unproven string) {
	for {
		// A generation is closed only after its successor has been published.
		s := f.serving.Load()
		if s.unproven != "" {
			clear(absent)
			return s.number, s.unproven
		}
		if s.generation.Check(hashes, absent) {
			return s.number, ""
		}
	}
}

// Count adds to the counts of answers.
func (f *Filter) Count(maybe, absent, unproven int) {
	if maybe > 0 {
		f.maybe.Add(uint64(maybe))
	}
	if absent > 0 {
		f.absent.Add(uint64(absent))
	}
	if unproven > 0 {
		f.unproven.Add(uint64(unproven))
	}
}

// Image returns the serving generation's number and Image. There are no layers
// if the node has no bits for the filter.
func (f *Filter) Image() (uint64, []*pb.Layer, generation.CopyFunc) {
	s := f.serving.Load()
	if s.generation == nil {
		return 0, nil, nil
	}
	layers, copyPart := s.generation.Image()
	return s.number, layers, copyPart
}

// Lost says why this node has no bits for the filter, or is empty.
func (f *Filter) Lost() string {
	if lost, ok := f.serving.Load().generation.(*generation.Lost); ok {
		return lost.Reason
	}
	return ""
}

// publish makes checks see the filter's generation and pause.
func (f *Filter) publish() {
	s := &serving{generation: f.generation, number: f.generation.Stats().Number, unproven: f.pauseReason()}
	// Clients move to another node unless the reason begins with "paused".
	if _, lost := f.generation.(*generation.Lost); s.unproven != "" && !lost {
		s.unproven = "paused: " + s.unproven
	}
	f.serving.Store(s)
}

// replace serves next in place of the present generation, and frees that.
func (f *Filter) replace(next generation.Generation) {
	previous := f.generation
	f.generation = next
	f.publish()
	previous.Close()
}

func (f *Filter) pauseReason() string {
	var reasons []string
	if lost, ok := f.generation.(*generation.Lost); ok {
		reasons = append(reasons, lost.Reason)
	}
	if f.pause.doubt != "" {
		reasons = append(reasons, f.pause.doubt)
	}
	if f.pause.awaitingLoad {
		reasons = append(reasons, "its first load has not finished")
	}
	if f.pause.operator != "" {
		reasons = append(reasons, f.pause.operator)
	}
	return strings.Join(reasons, "; ")
}

// Info describes a filter.
func (c *Catalog) Info(f *Filter) *pb.FilterInfo {
	c.mu.Lock()
	defer c.mu.Unlock()
	stats, reason := f.generation.Stats(), f.pauseReason()
	info := &pb.FilterInfo{
		Name:         f.name,
		Id:           f.id,
		Settings:     f.settings(stats),
		Generation:   stats.Number,
		Keys:         stats.Keys,
		MemoryBytes:  stats.Bytes,
		Layers:       uint32(stats.Layers),
		Paused:       reason != "",
		PauseReason:  reason,
		CreateTime:   timestamp(f.createTime),
		JournalSince: timestamp(max(f.lostTime, c.clock.wallTime(f.journal.since))),
		JournalKeys:  f.journal.tape.End() - f.journal.start(),
		Loads:        f.loads,
		LoadTime:     timestamp(f.loadTime),
		KeysMissed:   f.baseline.GetKeysMissed(),
		Unloaded:     f.unloaded(),
		KeyTypeGiven: f.keyTypeGiven,
		HasRows:      f.HasRows(),
		Checks:       &pb.CheckCounts{Maybe: f.maybe.Load(), Absent: f.absent.Load(), Unproven: f.unproven.Load()},
	}
	info.Fill, info.EstimatedErrorRate = f.generation.Estimate()
	if f.saved != nil {
		info.SnapshotTime = timestamp(c.snapshotTime)
	}
	if job := f.job; job != nil {
		info.RunningLoad = &pb.RunningLoad{StartTime: timestamp(job.GetStartTime()), FirstLoad: job.GetFirstLoad(), KeysRead: job.keysRead}
	}
	return info
}

func (f *Filter) settings(stats generation.Stats) *pb.Settings {
	return &pb.Settings{Kind: f.Kind(), KeyType: f.created.GetKeyType(), Capacity: stats.Capacity, ErrorRate: &stats.ErrorRate}
}

func timestamp(nanos int64) *timestamppb.Timestamp {
	if nanos == 0 {
		return nil
	}
	return timestamppb.New(time.Unix(0, nanos))
}
