// Package aside reads rows through a filter and a cache, so that a database sees
// neither keys that do not exist, nor a crowd asking for one key, nor many entries
// expiring together. Of the three, only the database has to be up.
package aside

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/singleflight"
)

var (
	// ErrNotFound says that a key has no row, from a loader and from [Reader.Get].
	ErrNotFound = errors.New("not found")
	// ErrNotInvalidated means that the cache may still hold what was true before a
	// write, until it expires or [Reader.Invalidate] succeeds.
	ErrNotInvalidated = errors.New("the cache entry was not invalidated")
)

// Reader reads values of type V. It is safe for concurrent use.
type Reader[V any] struct {
	config Config[V]
	loads  singleflight.Group

	mu         sync.Mutex
	refreshing map[string]bool
}

// New returns a reader, or what is wrong with the configuration.
func New[V any](config Config[V]) (*Reader[V], error) {
	if err := config.complete(); err != nil {
		return nil, err
	}
	return &Reader[V]{config: config, refreshing: map[string]bool{}}, nil
}

// Get returns the key's value, [ErrNotFound], or the error of the load or of ctx.
// Each caller gets a value of its own, as the codec decodes it.
func (r *Reader[V]) Get(ctx context.Context, key string) (value V, err error) {
	if r.absent(ctx, key) {
		return value, ErrNotFound
	}
	seen := r.look(ctx, key)
	if seen.usable {
		if !seen.fresh {
			r.refresh(ctx, key, seen.version)
		}
		return seen.value, seen.err
	}
	if err := ctx.Err(); err != nil {
		return value, err
	}
	select {
	case result := <-r.join(ctx, key, seen.version):
		if result.Err != nil {
			return value, result.Err
		}
		return r.decode(result.Val.(entry))
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// Insert adds the key to the filter, runs commit, which must create and commit the
// row, and then invalidates the key, so that no cached "not found" hides the row.
// If the filter refuses, commit is not run.
func (r *Reader[V]) Insert(ctx context.Context, key string, commit func(context.Context) error) error {
	if r.config.Filter != nil {
		if _, err := r.config.Filter.Add(ctx, key); err != nil {
			return fmt.Errorf("add to the filter: %w", err)
		}
	}
	// A commit that reports an error may have happened all the same.
	err := commit(ctx)
	return errors.Join(err, r.Invalidate(ctx, key))
}

// Invalidate is for after an update or a delete has committed, and so goes on if ctx
// is cancelled. Once it returns nil, no later Get of this reader, or of another that
// can read the cache, answers from a load that began earlier. Its error matches
// [ErrNotInvalidated].
func (r *Reader[V]) Invalidate(ctx context.Context, key string) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.config.LoadTimeout)
	defer cancel()
	// Callers who cannot read the cache do not see the fence.
	defer r.loads.Forget(loadName(key, unknownVersion))
	if err := r.config.Cache.Set(ctx, key, newFence(), r.config.fenceTTL()); err != nil {
		return fmt.Errorf("%w: %w", ErrNotInvalidated, err)
	}
	return nil
}

// absent reports whether the filter proves that the key has no row.
func (r *Reader[V]) absent(ctx context.Context, key string) bool {
	if r.config.Filter == nil {
		return false
	}
	short, cancel := context.WithTimeout(ctx, r.config.LookupTimeout)
	defer cancel()
	maybe, err := r.config.Filter.Check(short, key)
	r.report(ctx, "check the filter", err)
	return !maybe && err == nil
}

// sighting is what the cache held for a key at one moment.
type sighting[V any] struct {
	raw     entry
	version string
	// A usable sighting has an answer: a value, or ErrNotFound.
	usable, fresh bool
	value         V
	err           error
}

func (r *Reader[V]) look(ctx context.Context, key string) sighting[V] {
	short, cancel := context.WithTimeout(ctx, r.config.LookupTimeout)
	defer cancel()
	raw, err := r.config.Cache.Get(short, key)
	if err != nil {
		r.report(ctx, "read the cache", err)
		return sighting[V]{version: unknownVersion}
	}
	seen := sighting[V]{raw: raw, version: entry(raw).version()}
	if usable, fresh := seen.raw.state(time.Now()); usable {
		if seen.value, seen.err = r.decode(raw); seen.err == nil || errors.Is(seen.err, ErrNotFound) {
			seen.usable, seen.fresh = true, fresh
		} else {
			r.report(ctx, "read the cache", seen.err)
		}
	}
	return seen
}

func (r *Reader[V]) decode(e entry) (value V, err error) {
	payload, found := e.payload()
	if !found {
		return value, ErrNotFound
	}
	if err := r.config.Unmarshal(payload, &value); err != nil {
		return *new(V), fmt.Errorf("decode a value: %w", err)
	}
	return value, nil
}

// report passes on an error that no caller will see, unless the caller's own leaving caused it.
func (r *Reader[V]) report(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil {
		r.config.OnError(fmt.Errorf("%s: %w", doing, err))
	}
}
