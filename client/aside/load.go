package aside

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime/debug"
	"time"

	"golang.org/x/sync/singleflight"
)

// loadName is shared by the callers who saw the same entry. Between them lies no
// invalidation, here or in another process, so one load serves them all.
func loadName(key, version string) string { return fmt.Sprintf("%x %s", version, key) }

// join returns where the entry of the key's load will arrive, and starts that load if need be.
func (r *Reader[V]) join(ctx context.Context, key, version string) <-chan singleflight.Result {
	return r.loads.DoChan(loadName(key, version), func() (any, error) {
		return r.guard(context.WithoutCancel(ctx), func(ctx context.Context) (entry, error) { return r.fill(ctx, key, version) })
	})
}

// guard runs fill on a goroutine of its own, so that a loader which panics, exits or
// ignores its deadline fails its callers and does no more harm.
func (r *Reader[V]) guard(ctx context.Context, fill func(context.Context) (entry, error)) (entry, error) {
	limit := r.config.LoadTimeout + 2*r.config.LookupTimeout
	var e entry
	done := make(chan error, 1)
	go func() {
		err := errors.New("the loader ended its goroutine")
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the load panicked: %v\n%s", cause, debug.Stack())
			}
			done <- err
		}()
		e, err = fill(ctx)
	}()
	select {
	case err := <-done:
		return e, err
	case <-time.After(limit):
		return nil, fmt.Errorf("the load did not return in %v: %w", limit, context.DeadlineExceeded)
	}
}

// fill loads a key and caches the outcome, unless its entry has changed meanwhile.
func (r *Reader[V]) fill(ctx context.Context, key, version string) (entry, error) {
	seen := sighting[V]{version: version}
	if version != unknownVersion {
		// Another load may have ended since the caller looked.
		if seen = r.look(ctx, key); seen.fresh {
			return seen.raw, nil
		}
	}
	loading, cancel := context.WithTimeout(ctx, r.config.LoadTimeout)
	defer cancel()
	e, life, err := r.load(loading, key)
	// A load past its deadline may have outlived a fence.
	if err == nil && loading.Err() == nil && seen.version != unknownVersion {
		storing, cancel := context.WithTimeout(ctx, r.config.LookupTimeout)
		defer cancel()
		r.report(ctx, "write the cache", r.config.Cache.Replace(storing, key, seen.raw, e, max(life, r.config.fenceTTL())))
	}
	return e, err
}

// load returns the entry for what the loader says, and how long it may be served.
func (r *Reader[V]) load(ctx context.Context, key string) (entry, time.Duration, error) {
	value, err := r.config.Load(ctx, key)
	now := time.Now()
	if errors.Is(err, ErrNotFound) {
		life := jitter(r.config.NotFoundTTL)
		return newEntry(kindNotFound, now.Add(life), now.Add(life), nil), life, nil
	} else if err != nil {
		return nil, 0, err
	}
	payload, err := r.config.Marshal(value)
	if err != nil {
		return nil, 0, fmt.Errorf("encode a value: %w", err)
	}
	fresh := jitter(r.config.TTL)
	life := fresh + r.config.StaleFor
	return newEntry(kindValue, now.Add(fresh), now.Add(life), payload), life, nil
}

func jitter(ttl time.Duration) time.Duration { return ttl - rand.N(ttl/5+1) }

// refresh loads a stale key in the background. With MaxRefreshes running it leaves
// that to a later read.
func (r *Reader[V]) refresh(ctx context.Context, key, version string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.refreshing[key] || len(r.refreshing) >= r.config.MaxRefreshes {
		return
	}
	r.refreshing[key] = true
	ctx = context.WithoutCancel(ctx)
	go func() {
		r.report(ctx, "refresh a value", (<-r.join(ctx, key, version)).Err)
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.refreshing, key)
	}()
}
