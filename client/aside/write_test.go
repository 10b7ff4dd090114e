package aside_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomery-dev/bloomery/client/aside"
)

func TestInsertIsSeenAtOnce(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		r := w.reader()
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		if err := r.Insert(ctx, "b", func(context.Context) error {
			w.expect(r, "b", "") // The filter has the key, so this caches "not found".
			w.expectQueries(1)
			w.write("b", "2")
			cancel()
			return nil
		}); err != nil {
			t.Error(err)
		}
		w.expect(r, "b", "2")
	})
}

func TestInsertTellsWhatFailed(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		r, commits := w.reader(), 0
		commit := func(context.Context) error { commits++; return nil }
		w.filterFault, w.cacheFault = down, down
		if err := r.Insert(t.Context(), "b", commit); !errors.Is(err, errDown) || commits != 0 {
			t.Errorf("without a filter: %v after %d commits", err, commits)
		}
		w.filterFault = nil
		if err := r.Insert(t.Context(), "b", commit); !errors.Is(err, aside.ErrNotInvalidated) || commits != 1 {
			t.Errorf("without a cache: %v after %d commits", err, commits)
		}
	})
}

// The writer is another reader on the same cache, as in a second process.
func TestLoadInFlightCannotUndoInvalidation(t *testing.T) {
	for key, before := range map[string]string{"a": "1", "ghost": ""} {
		for _, readMeanwhile := range []bool{false, true} {
			inWorld(t, func(t *testing.T, w *world) {
				w.afterRead = func(context.Context) error {
					if w.queries.Load() == 1 {
						time.Sleep(9 * time.Second)
					}
					return nil
				}
				r := w.reader(func(c *aside.Config[string]) { c.TTL, c.StaleFor = time.Second, -1 })
				go w.expect(r, key, before)
				synctest.Wait()
				w.write(key, "new")
				if err := w.reader().Invalidate(t.Context(), key); err != nil {
					t.Error(err)
				}
				if readMeanwhile {
					w.expect(r, key, "new")
				}
				time.Sleep(9*time.Second + time.Millisecond)
				w.expect(r, key, "new")
			})
		}
	}
}

func TestInvalidateWithoutCacheStillStartsNewLoad(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		w.cacheFault = down
		r := w.reader()
		go w.expect(r, "a", "1")
		synctest.Wait()
		w.write("a", "2")
		if err := r.Invalidate(t.Context(), "a"); !errors.Is(err, aside.ErrNotInvalidated) {
			t.Errorf("got %v", err)
		}
		w.expect(r, "a", "2")
	})
}
