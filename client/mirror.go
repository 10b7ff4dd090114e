package client

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"
)

// Mirror answers "maybe" from a copy of a filter's bits in this process, and asks
// the server about every other key, so its "absent" is as certain as the client's.
// It keeps the copy fresh by itself, and is safe for concurrent use.
type Mirror struct {
	client *Client
	filter string
	config mirrorConfig

	// copy is nil while the filter does not exist, and after Close.
	copy  atomic.Pointer[filterCopy]
	stats atomic.Pointer[MirrorStats]

	stop    context.CancelFunc
	stopped chan struct{}
}

// MirrorStats describes a mirror's copy. Without one, the first four fields are zero.
type MirrorStats struct {
	FilterID, Generation uint64
	Bytes                uint64
	// Copied is when the copy's download began.
	Copied time.Time
	// Downloads counts the complete downloads, with the first.
	Downloads uint64
	// Err is why the mirror last failed to refresh, or nil if it has succeeded since.
	Err error
}

// MirrorOption changes a default of [Client.Mirror].
type MirrorOption func(*mirrorConfig)

type mirrorConfig struct {
	limit, rate uint64
	interval    time.Duration
}

// WithMirrorLimit refuses a copy of more than this many bytes with [ErrMemoryLimit].
// The default is 1 GiB. A refresh holds two copies for a moment.
func WithMirrorLimit(bytes uint64) MirrorOption { return func(c *mirrorConfig) { c.limit = bytes } }

// WithMirrorInterval sets how often a mirror asks whether the filter has changed,
// which is also the shortest time between two downloads. The default is 5 s.
func WithMirrorInterval(d time.Duration) MirrorOption {
	return func(c *mirrorConfig) { c.interval = d }
}

// WithMirrorRate spaces out refreshes so that they average at most this many bytes a
// second, or ten times that after rebuilds. The default is 1 MiB.
func WithMirrorRate(bytesPerSecond uint64) MirrorOption {
	return func(c *mirrorConfig) { c.rate = bytesPerSecond }
}

// firstTries is how often Client.Mirror starts a download that breaks off.
const firstTries = 3

// Mirror downloads a copy of a filter. The context bounds only that: the mirror
// lives until it or the client is closed.
func (c *Client) Mirror(ctx context.Context, filter string, options ...MirrorOption) (*Mirror, error) {
	m := &Mirror{
		client: c, filter: filter, stopped: make(chan struct{}),
		config: mirrorConfig{limit: 1 << 30, rate: 1 << 20, interval: 5 * time.Second},
	}
	for _, option := range options {
		option(&m.config)
	}
	if m.config.limit == 0 || m.config.rate == 0 || m.config.interval <= 0 {
		return nil, invalid("a mirror's limit, rate and interval must be more than zero")
	}
	m.stats.Store(new(MirrorStats))
	for try := 1; ; try++ {
		info, err := c.Get(ctx, filter)
		if err != nil {
			return nil, err
		}
		if err = m.refresh(ctx, info); err == nil {
			break
		}
		if try == firstTries || !errors.Is(err, ErrUnavailable) {
			return nil, err
		}
	}
	life, stop := context.WithCancel(c.life)
	m.stop = stop
	go m.follow(life)
	return m, nil
}

// Check is [Client.Check] for the mirror's filter. A key that the copy holds takes
// no lock, allocation or round trip, and its answer does not depend on ctx.
func (m *Mirror) Check(ctx context.Context, key string) (maybe bool, err error) {
	local := m.copy.Load()
	if local.holds(key) {
		return true, nil
	}
	var absent [1]bool
	err = m.ask(ctx, local, []string{key}, absent[:])
	return !absent[0], err
}

// CheckMany is Check for each key, in order, with one call for all that the copy
// lacks. With any error all answers are true.
func (m *Mirror) CheckMany(ctx context.Context, keys []string) (maybe []bool, err error) {
	local, flags := m.copy.Load(), make([]bool, len(keys))
	local.findMisses(keys, flags)
	if !slices.Contains(flags, true) {
		return invert(flags), nil
	}
	var misses []string
	for i, missed := range flags {
		if missed {
			misses = append(misses, keys[i])
		}
	}
	absent := make([]bool, len(misses))
	err = m.ask(ctx, local, misses, absent)
	for i, missed := range flags {
		if missed {
			flags[i], absent = absent[0], absent[1:]
		}
	}
	return invert(flags), err
}

// ask checks keys that local lacks on the server, and counts each proven "maybe"
// against local.
func (m *Mirror) ask(ctx context.Context, local *filterCopy, keys []string, absent []bool) error {
	answers := Answers{Maybe: absent} // check takes only the length of Maybe.
	if err := m.client.check(ctx, m.filter, keys, absent, &answers); err != nil || local == nil {
		return err
	}
	var stale uint64
	for i := range absent {
		if !absent[i] && (answers.Unproven == nil || answers.Unproven[i] == "") {
			stale++
		}
	}
	if stale > 0 {
		local.stale.Add(stale)
	}
	return nil
}

// Add is [Client.Add] for the mirror's filter. The keys reach the copy with a later refresh.
func (m *Mirror) Add(ctx context.Context, keys ...string) (fresh int, err error) {
	return m.client.Add(ctx, m.filter, keys...)
}

// Stats describes the present copy and the last refresh.
func (m *Mirror) Stats() MirrorStats { return *m.stats.Load() }

// Close stops the refreshes and gives up the copy. Checks may be running; later
// ones all go to the server. It always returns nil.
func (m *Mirror) Close() error {
	m.stop()
	<-m.stopped
	return nil
}
