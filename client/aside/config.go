package aside

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/bloomery-dev/bloomery/client"
)

// Filter is one Bloomery filter: a [client.Mirror], or what [Remote] returns.
type Filter interface {
	Check(ctx context.Context, key string) (maybe bool, err error)
	Add(ctx context.Context, keys ...string) (fresh int, err error)
}

// Remote returns a filter whose every check goes to the server.
func Remote(c *client.Client, filter string) Filter { return remote{c, filter} }

type remote struct {
	client *client.Client
	filter string
}

func (r remote) Check(ctx context.Context, key string) (bool, error) {
	return r.client.Check(ctx, r.filter, key)
}

func (r remote) Add(ctx context.Context, keys ...string) (int, error) {
	return r.client.Add(ctx, r.filter, keys...)
}

// Cache stores entries, which are never empty and which nobody modifies. Its methods
// are called concurrently, and must return when their context ends.
type Cache interface {
	// Get returns nil if the key has no entry.
	Get(ctx context.Context, key string) ([]byte, error)
	// Set stores an entry for ttl.
	Set(ctx context.Context, key string, entry []byte, ttl time.Duration) error
	// Replace is Set if Get would return old, and otherwise does nothing, in one atomic step.
	Replace(ctx context.Context, key string, old, entry []byte, ttl time.Duration) error
}

// Config describes a [Reader]. Only Cache and Load are required; a zero field takes its default.
type Config[V any] struct {
	// Filter holds every key that has a row. Without one, all keys go to the cache.
	Filter Filter
	Cache  Cache
	// Load reads a row, or returns an error that matches ErrNotFound. Its context has
	// the values of the caller who began the load, but not that caller's cancellation.
	Load func(ctx context.Context, key string) (V, error)

	// TTL is how long a value is fresh, less a random part of up to a fifth. Default: 5 min.
	TTL time.Duration
	// NotFoundTTL is the same for "not found", which is never served stale. Default: 10 s.
	NotFoundTTL time.Duration
	// StaleFor is how much longer a value is served while it is refreshed in the
	// background. Default: 1 min. Negative: never.
	StaleFor time.Duration
	// MaxRefreshes bounds the background refreshes at any moment. Default: 16.
	MaxRefreshes int
	// LookupTimeout bounds each call that a read makes to the filter or the cache. Default: 250 ms.
	LookupTimeout time.Duration
	// LoadTimeout bounds a load, and an invalidation. Default: 10 s.
	LoadTimeout time.Duration

	// Marshal and Unmarshal are the codec, set together. Default: encoding/json.
	Marshal   func(V) ([]byte, error)
	Unmarshal func([]byte, *V) error
	// OnError is called, concurrently, with each failure of the filter, the cache or a
	// background refresh that no caller sees. Default: a warning to slog, at most every 10 s.
	OnError func(error)
}

func (c *Config[V]) complete() error {
	switch {
	case c.Cache == nil || c.Load == nil:
		return errors.New("aside: set both Cache and Load")
	case min(c.TTL, c.NotFoundTTL, c.LookupTimeout, c.LoadTimeout) < 0 || c.MaxRefreshes < 0:
		return errors.New("aside: only StaleFor may be negative; use zero for a default")
	case (c.Marshal == nil) != (c.Unmarshal == nil):
		return errors.New("aside: set both Marshal and Unmarshal, or neither")
	}
	c.TTL = cmp.Or(c.TTL, 5*time.Minute)
	c.NotFoundTTL = cmp.Or(c.NotFoundTTL, 10*time.Second)
	c.StaleFor = max(cmp.Or(c.StaleFor, time.Minute), 0)
	c.MaxRefreshes = cmp.Or(c.MaxRefreshes, 16)
	c.LookupTimeout = cmp.Or(c.LookupTimeout, 250*time.Millisecond)
	c.LoadTimeout = cmp.Or(c.LoadTimeout, 10*time.Second)
	if c.Marshal == nil {
		c.Marshal = func(value V) ([]byte, error) { return json.Marshal(value) }
		c.Unmarshal = func(data []byte, value *V) error { return json.Unmarshal(data, value) }
	}
	if c.OnError == nil {
		limit := &rate.Sometimes{Interval: 10 * time.Second}
		c.OnError = func(err error) {
			limit.Do(func() { slog.Warn("a read-through went on despite a failure", "error", err) })
		}
	}
	return nil
}

// fenceTTL outlasts a load with its lookups. Every entry is kept at least this long,
// so that a load which found nothing cannot find nothing again after an invalidation.
func (c *Config[V]) fenceTTL() time.Duration { return 2 * (c.LoadTimeout + 2*c.LookupTimeout) }
