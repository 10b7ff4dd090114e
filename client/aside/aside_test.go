package aside_test

import (
	"context"
	"errors"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/bloomery-dev/bloomery/client/aside"
)

func TestUnknownKeysSpareTheDatabase(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r := w.reader()
		w.expect(r, "stranger", "")
		w.expectQueries(0)
		w.expect(r, "ghost", "")
		w.expect(r, "ghost", "")
		w.expectQueries(1)
		w.write("ghost", "2")
		time.Sleep(10 * time.Second)
		w.expect(r, "ghost", "2")
	})
}

func TestCrowdSharesLoadThatItsStarterLeft(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		r := w.reader()
		ctx, cancel := context.WithTimeout(t.Context(), queryTime/2)
		defer cancel()
		var wg sync.WaitGroup
		wg.Go(func() {
			if _, err := r.Get(ctx, "a"); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
		})
		synctest.Wait()
		for range 100 {
			wg.Go(func() { w.expect(r, "a", "1") })
		}
		wg.Wait()
		w.expect(r, "a", "1")
		w.expectQueries(1)
	})
}

func TestFailingFilterAndCacheFallThrough(t *testing.T) {
	for _, fault := range []func(context.Context) error{down, hung} {
		inWorld(t, func(t *testing.T, w *world) {
			w.filterFault, w.cacheFault = fault, fault
			r, start := w.reader(), time.Now()
			var wg sync.WaitGroup
			for range 10 {
				wg.Go(func() { w.expect(r, "a", "1") })
			}
			wg.Wait()
			if w.expectQueries(1); time.Since(start) > queryTime+time.Second/2 || w.reported.Load() != 20 {
				t.Errorf("took %v, and reported %d errors", time.Since(start), w.reported.Load())
			}
		})
	}
}

func TestUnreadableEntryIsReplaced(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		r := w.reader()
		w.expect(r, "a", "1")
		good := w.entry("a")
		for i, bad := range [][]byte{[]byte("x"), good[:5], good[:len(good)-1]} {
			if err := w.Set(t.Context(), "a", bad, time.Hour); err != nil {
				t.Fatal(err)
			}
			w.expect(r, "a", "1")
			w.expect(r, "a", "1")
			w.expectQueries(int64(i + 2))
		}
	})
}

func TestBrokenLoaderFailsOnlyItsLoad(t *testing.T) {
	for want, broken := range map[string]func(context.Context) error{
		"down":                down,
		"deadline exceeded":   hung,
		"panicked: oops":      func(context.Context) error { panic("oops") },
		"ended its goroutine": func(context.Context) error { runtime.Goexit(); return nil },
		"did not return":      func(context.Context) error { time.Sleep(time.Hour); return nil },
	} {
		inWorld(t, func(t *testing.T, w *world) {
			w.afterRead = func(ctx context.Context) error {
				if w.queries.Load() == 1 {
					return broken(ctx)
				}
				return nil
			}
			r := w.reader()
			if _, err := r.Get(t.Context(), "a"); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			w.expect(r, "a", "1")
		})
	}
}

func TestStaleValueIsServedWhileItRefreshes(t *testing.T) {
	inWorld(t, func(_ *testing.T, w *world) {
		r := w.reader(func(c *aside.Config[string]) { c.TTL = time.Minute })
		w.expect(r, "a", "1")
		w.write("a", "2")
		time.Sleep(time.Minute)
		w.expect(r, "a", "1")
		w.expect(r, "a", "1")
		time.Sleep(2 * queryTime)
		w.expect(r, "a", "2")
		w.expectQueries(2)
		w.write("a", "3")
		time.Sleep(2 * time.Minute)
		w.expect(r, "a", "3")
	})
}

func TestExpiryIsSpreadAndRefreshesAreBounded(t *testing.T) {
	inWorld(t, func(t *testing.T, w *world) {
		const keys = 200
		r := w.reader(func(c *aside.Config[string]) { c.Filter, c.StaleFor = nil, time.Hour })
		readAll := func() {
			var wg sync.WaitGroup
			for i := range keys {
				w.write(strconv.Itoa(i), "row")
				wg.Go(func() { w.expect(r, strconv.Itoa(i), "row") })
			}
			wg.Wait()
		}
		readAll()
		time.Sleep(270 * time.Second) // the middle of the jitter
		readAll()
		w.expectQueries(keys + 16)
		for range 20 {
			time.Sleep(queryTime + time.Millisecond)
			readAll()
			if w.queries.Load() == 2*keys {
				t.Fatal("all values expired together")
			}
		}
	})
}

func TestBadConfigIsRefused(t *testing.T) {
	w := new(world)
	for _, config := range []aside.Config[string]{
		{Load: w.load},
		{Cache: w},
		{Cache: w, Load: w.load, TTL: -1},
		{Cache: w, Load: w.load, Marshal: func(s string) ([]byte, error) { return []byte(s), nil }},
	} {
		if _, err := aside.New(config); err == nil {
			t.Errorf("accepted %+v", config)
		}
	}
}
