package generation

import (
	"hash"

	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// Lost stands in for a generation that this node has no bits for. It can prove
// nothing; its filter's journal goes on.
type Lost struct {
	// Reason says what happened.
	Reason string
	// Needs is the memory that the real generation took.
	Needs uint64

	stats Stats
}

// NewLost returns a stand-in for the generation of a record.
func NewLost(record *storage.Generation, reason string) *Lost {
	return &Lost{Reason: reason, Needs: record.GetMemoryBytes(), stats: Stats{
		Number:    record.GetNumber(),
		Capacity:  record.GetCapacity(),
		ErrorRate: record.GetErrorRate(),
	}}
}

// Check implements Generation.
func (*Lost) Check([]uint64, []bool) bool { return false }

// Image implements Generation: there are no layers.
func (*Lost) Image() ([]*pb.Layer, CopyFunc) { return nil, nil }

// Add implements Generation.
func (*Lost) Add(uint64, []uint64, []bool, uint64) error { return nil }

// Stats implements Generation.
func (l *Lost) Stats() Stats { return l.stats }

// Estimate implements Generation: every answer is "maybe".
func (*Lost) Estimate() (fill, errorRate float64) { return 0, 1 }

// Capture implements Generation.
func (l *Lost) Capture(record *storage.Generation) []snapshot.Save {
	record.Number, record.Capacity, record.ErrorRate = l.stats.Number, l.stats.Capacity, l.stats.ErrorRate
	record.MemoryBytes, record.Lost = l.Needs, l.Reason
	return nil
}

// Digest implements Generation.
func (*Lost) Digest(hash.Hash) error { return nil }

// Close implements Generation.
func (*Lost) Close() {}
