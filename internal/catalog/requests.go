package catalog

import (
	"time"

	"github.com/bloomery-dev/bloomery/filter"
	storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
	"github.com/bloomery-dev/bloomery/snapshot"
)

// When the current ledger of requests becomes the previous one.
const (
	requestAge    = 72 * time.Hour
	requestTokens = 32 << 20
)

// requests remembers which keys each remove request has named. A token for each
// key, rather than each request, holds however a retry is cut into messages.
type requests struct {
	current, previous *snapshot.Ledger // nil until the first remove
	since             int64
	count             uint64
}

func openRequests(store *snapshot.Store, record *storage.Requests) (requests, error) {
	if record == nil {
		return requests{}, nil
	}
	current, err := store.OpenLedger(record.GetCurrent())
	if err != nil {
		return requests{}, err
	}
	previous, err := store.OpenLedger(record.GetPrevious())
	if err != nil {
		return requests{}, err
	}
	return requests{current, previous, record.GetSince(), record.GetCount()}, nil
}

func (q *requests) capture() (*storage.Requests, []snapshot.Save) {
	if q.current == nil {
		return nil, nil
	}
	record := &storage.Requests{Current: new(storage.Ledger), Previous: new(storage.Ledger), Since: q.since, Count: q.count}
	return record, []snapshot.Save{q.current.Capture(record.Current), q.previous.Capture(record.Previous)}
}

// admit records a request, and returns the positions of the hashes that no
// earlier request with its id has named.
func (q *requests) admit(store *snapshot.Store, now int64, request uint64, hashes []uint64) (admitted []int, err error) {
	if q.current == nil {
		*q = requests{current: new(snapshot.Ledger), previous: new(snapshot.Ledger), since: now}
	} else if now-q.since > int64(requestAge) || q.count >= requestTokens {
		*q = requests{current: new(snapshot.Ledger), previous: q.current, since: now}
	}
	var named snapshot.Tally
	named.Reserve(len(hashes))
	tokens, seen := make([]uint64, len(hashes)), make([]bool, len(hashes))
	for i, hash := range hashes {
		tokens[i] = token(request, hash, uint64(named.Change(hash, 1)))
	}
	admitted = make([]int, 0, len(hashes))
	err = store.Read(func(r *snapshot.Reader) error {
		err := q.previous.Update(r, tokens, nil, func(i int, count int64) int64 {
			seen[i] = count > 0
			return 0
		})
		if err != nil {
			return err
		}
		return q.current.Update(r, tokens, nil, func(i int, count int64) int64 {
			if seen[i] || count > 0 {
				return 0
			}
			admitted = append(admitted, i)
			return 1
		})
	})
	q.count += uint64(len(admitted))
	return admitted, err
}

// token stands for the nth naming of a hash by a request. The tokens of a request
// share their top 16 bits, and so the few blocks of a ledger that must be read.
func token(request, hash, nth uint64) uint64 {
	const low = 1<<48 - 1
	mixed, _ := filter.Hasher{}.Hash(wire.HashBytes([]uint64{request, hash, nth})) // Any bytes are text.
	return request&^low | mixed&low
}
