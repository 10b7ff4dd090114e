package node

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

func (h *harness) pause(name string) {
	h.t.Helper()
	_, err := h.Pause(ctx, name, "")
	h.must(err)
}

func (h *harness) resume(name string) {
	h.t.Helper()
	_, err := h.Resume(ctx, name)
	h.must(err)
}

func TestAfterAPauseACountingRebuildNeverCountsTooLow(t *testing.T) {
	// A bulk load writes a row each for "twice" and "7" during the pause. The
	// application adds "twice" for another row, and has deleted the old row of "7".
	rebuild := func(h *harness) { h.rebuild(export("f", append(keys(0, 1000), "twice"))) }
	for name, steps := range map[string]func(*harness){
		"rebuild, then resume": func(h *harness) { rebuild(h); h.resume("f") },
		"resume, then rebuild": func(h *harness) { h.resume("f"); h.restart(); rebuild(h) },
		"an export from before the pause comes first": func(h *harness) {
			h.resume("f")
			h.rebuild(export("f", keys(0, 1000)).with(dated(h.now().Add(-time.Hour))))
			h.remove("f", "twice")
			h.add("f", "twice")
			rebuild(h)
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := loaded(t, counting)
			h.pass(day)
			h.pause("f")
			h.add("f", "twice")
			steps(h)
			h.remove("f", "twice", "7")
			h.holds("f", "twice", "7")
		})
	}
}

func TestTheCountsAreExactAgainTwoRebuildsAfterAPause(t *testing.T) {
	h := loaded(t, counting)
	h.pause("f")
	h.resume("f")
	for deleted := range 2 {
		h.rebuild(export("f", keys(1+deleted, 1000)))
	}
	h.remove("f", keys(0, 1000)...)
	h.lacks("f", keys(0, 1000)...)
}

func TestAStoppedServerPausesAFilterBeforeItServes(t *testing.T) {
	h := loaded(t, standard)
	h.make("only in the log", standard, 10, exact)
	h.make("other", standard, 10, exact)
	if _, err := PauseStopped(h.settings, "f", ""); err == nil || !strings.Contains(err.Error(), "leave out --data") {
		t.Errorf("on a running server: %v", err)
	}
	h.crash()
	_, err := PauseStopped(h.settings, "g", "")
	h.refuses(err, pb.Reason_REASON_FILTER_NOT_FOUND)
	for _, name := range []string{"f", "only in the log"} {
		_, err := PauseStopped(h.settings, name, "an outage")
		h.must(err)
	}
	for range 2 {
		h.restart()
		h.paused("f", "an outage")
		h.paused("only in the log", "an outage")
		h.lacks("other", "k")
	}
	h.resume("f")
	h.restart()
	h.holds("f", keys(0, 1000)...)

	elsewhere := h.settings
	elsewhere.Dir = filepath.Join(t.TempDir(), "mistyped")
	_, err = PauseStopped(elsewhere, "f", "")
	if _, missing := os.Stat(elsewhere.Dir); err == nil || missing == nil {
		t.Errorf("on a folder that does not exist: %v, %v", err, missing)
	}
}

func TestAListOfPausesThatCannotBeReadStopsTheStart(t *testing.T) {
	h := loaded(t, standard)
	h.shutDown()
	h.must(os.WriteFile(filepath.Join(h.settings.Dir, pausesName), []byte(`{"f`), 0o600))
	if err := h.tryOpen(); err == nil || !strings.Contains(err.Error(), "bloomery pause") {
		t.Errorf("got %v", err)
	}
}
