package aside_test

import (
	"bytes"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomery-dev/bloomery/client/aside"
)

const queryTime = time.Second

var errDown = errors.New("down")

// world is a filter, a cache and a database in memory.
type world struct {
	t *testing.T
	// filterFault and cacheFault run before each call, if set.
	filterFault, cacheFault func(context.Context) error
	// afterRead runs once the database has read a row. By default it takes queryTime.
	afterRead         func(context.Context) error
	queries, reported atomic.Int64

	mu      sync.Mutex
	keys    map[string]bool
	rows    map[string]string
	entries map[string]cached
}

type cached struct {
	entry   []byte
	expires time.Time
}

// inWorld runs a test in fake time. Key "a" has the row "1"; "ghost" is a false positive.
func inWorld(t *testing.T, test func(*testing.T, *world)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &world{
			t: t, keys: map[string]bool{"a": true, "ghost": true}, rows: map[string]string{"a": "1"}, entries: map[string]cached{},
			afterRead: func(context.Context) error { time.Sleep(queryTime); return nil },
		})
		time.Sleep(24 * time.Hour) // lets background loads end
	})
}

func (w *world) reader(changes ...func(*aside.Config[string])) *aside.Reader[string] {
	config := aside.Config[string]{Filter: w, Cache: w, Load: w.load, OnError: func(error) { w.reported.Add(1) }}
	for _, change := range changes {
		change(&config)
	}
	r, err := aside.New(config)
	if err != nil {
		w.t.Fatal(err)
	}
	return r
}

// expect reads a key. An empty want stands for "not found".
func (w *world) expect(r *aside.Reader[string], key, want string) {
	w.t.Helper()
	got, err := r.Get(w.t.Context(), key)
	if got != want || want != "" && err != nil || want == "" && !errors.Is(err, aside.ErrNotFound) {
		w.t.Errorf("%s: got %q, %v; want %q", key, got, err, want)
	}
}

func (w *world) expectQueries(want int64) {
	w.t.Helper()
	if synctest.Wait(); w.queries.Load() != want {
		w.t.Errorf("%d queries, want %d", w.queries.Load(), want)
	}
}

func (w *world) write(key, row string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rows[key] = row
}

func (w *world) load(ctx context.Context, key string) (string, error) {
	w.queries.Add(1)
	w.mu.Lock()
	row := w.rows[key]
	w.mu.Unlock()
	if err := errors.Join(w.afterRead(ctx), ctx.Err()); err != nil || row != "" {
		return row, err
	}
	return "", aside.ErrNotFound
}

// do runs action under the lock, unless fault fails.
func (w *world) do(ctx context.Context, fault func(context.Context) error, action func()) error {
	if fault != nil {
		if err := fault(ctx); err != nil {
			return err
		}
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if ctx.Err() == nil {
		action()
	}
	return ctx.Err()
}

func (w *world) Check(ctx context.Context, key string) (maybe bool, err error) {
	err = w.do(ctx, w.filterFault, func() { maybe = w.keys[key] })
	return maybe, err
}

func (w *world) Add(ctx context.Context, keys ...string) (int, error) {
	return 1, w.do(ctx, w.filterFault, func() { w.keys[keys[0]] = true })
}

func (w *world) entry(key string) []byte {
	if c := w.entries[key]; time.Now().Before(c.expires) {
		return c.entry
	}
	return nil
}

func (w *world) Get(ctx context.Context, key string) (entry []byte, err error) {
	err = w.do(ctx, w.cacheFault, func() { entry = w.entry(key) })
	return entry, err
}

func (w *world) Set(ctx context.Context, key string, entry []byte, ttl time.Duration) error {
	return w.do(ctx, w.cacheFault, func() { w.entries[key] = cached{entry, time.Now().Add(ttl)} })
}

func (w *world) Replace(ctx context.Context, key string, old, entry []byte, ttl time.Duration) error {
	return w.do(ctx, w.cacheFault, func() {
		if bytes.Equal(w.entry(key), old) {
			w.entries[key] = cached{entry, time.Now().Add(ttl)}
		}
	})
}

func down(context.Context) error { return errDown }

func hung(ctx context.Context) error {
	<-ctx.Done()
	return ctx.Err()
}
