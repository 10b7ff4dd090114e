package client

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

const (
	// staleMissBytes is about as much download as one needless round trip costs. A
	// copy is replaced once its stale misses have cost as much as a new one.
	staleMissBytes = 64 << 10
	// rebuildHaste is how much sooner than its rate allows a mirror follows a rebuild.
	rebuildHaste = 10
	// removeIntervals is the least age, in intervals, at which a counting filter's
	// copy is replaced for its removes alone.
	removeIntervals = 12
	// maxBackoff is the most doublings of the interval after failed downloads.
	maxBackoff = 6
)

// writeMark changes when a counting filter is written to. A remove lowers keys, and
// an add that makes up for it moves the others.
type writeMark struct {
	keys, journalKeys uint64
	fill              float64
}

func markOf(info *pb.FilterInfo) writeMark {
	return writeMark{keys: info.GetKeys(), journalKeys: info.GetJournalKeys(), fill: info.GetFill()}
}

// jitter lengthens d by up to half, so that mirrors which started together drift apart.
func jitter(d time.Duration) time.Duration { return d + rand.N(d/2+1) }

// follow keeps the copy fresh until ctx ends, and then gives it up.
func (m *Mirror) follow(ctx context.Context) {
	defer close(m.stopped)
	defer m.publish(nil, time.Time{}, nil)
	downloaded, failures := time.Now(), 0
	for {
		select {
		case <-time.After(jitter(m.config.interval)):
		case <-ctx.Done():
			return
		}
		info, err := m.client.Get(ctx, m.filter)
		switch {
		case errors.Is(err, ErrNotFound):
			m.publish(nil, time.Time{}, err)
		case err != nil:
			m.report(err)
		case time.Since(downloaded) < m.config.interval<<min(failures, maxBackoff):
			// It is too soon for another download.
		case m.config.due(m.copy.Load(), info, time.Since(downloaded)):
			if err := m.refresh(ctx, info); err != nil {
				m.report(err)
				failures++
			} else {
				failures = 0
			}
			downloaded = time.Now()
		case failures == 0:
			m.report(nil)
		}
	}
}

// due reports whether to replace local, given the filter as it is now and the time
// since the last download ended, well or not.
func (c mirrorConfig) due(local *filterCopy, info *pb.FilterInfo, rested time.Duration) bool {
	if local == nil {
		return true
	}
	size := local.bits.Bytes()
	// earned is the share of a download that the rate has allowed since the last. The
	// random part spreads the mirrors of a large filter over more than one interval.
	earned := rested.Seconds() * float64(c.rate) / float64(size) / (1 + rand.Float64()/2)
	switch {
	case info.GetId() != local.id || info.GetGeneration() != local.generation:
		return earned*rebuildHaste >= 1
	case earned < 1:
		return false
	case local.stale.Load() > size/staleMissBytes:
		return true
	}
	return info.GetSettings().GetKind() == pb.Kind_KIND_COUNTING && markOf(info) != local.mark && rested >= removeIntervals*c.interval
}

// refresh downloads and publishes a copy of the filter that info has just described.
func (m *Mirror) refresh(ctx context.Context, info *pb.FilterInfo) error {
	began := time.Now()
	local, err := m.download(ctx)
	if err == nil {
		local.mark = markOf(info)
		m.publish(local, began, nil)
	}
	return err
}

// publish makes checks use local, which may be nil. Like report, it is for one goroutine at a time.
func (m *Mirror) publish(local *filterCopy, copied time.Time, err error) {
	stats := &MirrorStats{Copied: copied, Downloads: m.Stats().Downloads, Err: err}
	if local != nil {
		stats.FilterID, stats.Generation, stats.Bytes = local.id, local.generation, local.bits.Bytes()
		stats.Downloads++
	}
	m.copy.Swap(local).retire()
	m.stats.Store(stats)
}

func (m *Mirror) report(err error) {
	stats := m.Stats()
	stats.Err = err
	m.stats.Store(&stats)
}
