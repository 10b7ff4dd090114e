package catalog

import (
	"slices"
	"sort"
	"time"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// How much of a journal is kept.
const (
	journalAge             = 72 * time.Hour
	journalHashesPerKey    = 2
	journalMinHashes       = 32 << 20
	spanTime               = 100 * time.Millisecond
	spanAgesPerMergedWidth = 16
)

// journal is the hashes that were added to a filter, and roughly when. Spans
// widen with age, so a few hundred cover the whole of it; a cut by time always
// falls on the side that keeps more.
type journal struct {
	tape  snapshot.Tape
	spans []span
	// since is the time after which no add is missing; zero for always.
	since int64
}

type span struct {
	start       uint64
	first, last int64
}

func openJournal(record *storage.Journal) journal {
	j := journal{tape: snapshot.OpenTape(record.GetTape()), since: record.GetSince()}
	for _, s := range record.GetSpans() {
		j.spans = append(j.spans, span{s.GetStart(), s.GetFirstTime(), s.GetLastTime()})
	}
	return j
}

// capture keeps the hashes from keepFrom on too, even if they are trimmed.
func (j *journal) capture(record *storage.Journal, keepFrom uint64) snapshot.Save {
	record.Since, record.Tape = j.since, new(storage.Tape)
	for _, s := range j.spans {
		record.Spans = append(record.Spans, &storage.Span{Start: s.start, FirstTime: s.first, LastTime: s.last})
	}
	return j.tape.Capture(record.Tape, min(keepFrom, j.start()))
}

func (j *journal) start() uint64 { return j.startOf(0) }

func (j *journal) startOf(span int) uint64 {
	if span < len(j.spans) {
		return j.spans[span].start
	}
	return j.tape.End()
}

// from returns the number of the first hash that may have been added at or after when.
func (j *journal) from(when int64) uint64 {
	return j.startOf(sort.Search(len(j.spans), func(i int) bool { return j.spans[i].last >= when }))
}

func (j *journal) append(now int64, hashes []uint64) {
	last := len(j.spans) - 1
	if last >= 0 {
		now = max(now, j.spans[last].last) // clocks can step back
	}
	if last >= 0 && now-j.spans[last].first < int64(spanTime) {
		j.spans[last].last = now
	} else if j.spans = append(j.spans, span{j.tape.End(), now, now}); len(j.spans)%32 == 0 {
		j.mergeSpans(now)
	}
	j.tape.Append(hashes)
}

func (j *journal) mergeSpans(now int64) {
	merged := j.spans[:1]
	for _, next := range j.spans[1:] {
		if last := &merged[len(merged)-1]; next.last-last.first <= (now-next.last)/spanAgesPerMergedWidth {
			last.last = next.last
		} else {
			merged = append(merged, next)
		}
	}
	j.spans = merged
}

// trimOld drops the adds that are older than the journal's age.
func (j *journal) trimOld(now int64) {
	if oldest := now - int64(journalAge); len(j.spans) > 0 && j.spans[0].last < oldest {
		j.trimTo(j.from(oldest))
	}
}

// trimExcess drops the oldest adds beyond the size that a capacity allows.
func (j *journal) trimExcess(capacity uint64) {
	end := j.tape.End()
	j.trimTo(end - min(end, max(journalMinHashes, journalHashesPerKey*capacity)))
}

func (j *journal) trimTo(start uint64) {
	for len(j.spans) > 0 && j.spans[0].start < start {
		j.since = max(j.since, j.spans[0].last)
		if j.startOf(1) > start {
			j.spans[0].start = start
		} else {
			j.spans = slices.Delete(j.spans, 0, 1)
		}
	}
}
