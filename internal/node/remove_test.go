package node

import (
	"slices"
	"testing"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

func TestAKeyAdded300TimesSurvives299Removes(t *testing.T) {
	h := newHarness(t)
	h.make("f", counting, 10, exact)
	h.add("f", append(slices.Repeat([]string{"A"}, 300), "B")...)
	h.snapshotAll()
	if removed := h.remove("f", slices.Repeat([]string{"A"}, 299)...); removed != 299 {
		t.Errorf("removed %d", removed)
	}
	h.holds("f", "A", "B")
	h.remove("f", "A")
	h.lacks("f", "A")
	h.holds("f", "B")
}

func TestRemovingHalfOfAnOverfullFilter(t *testing.T) {
	h := newHarness(t)
	h.make("f", counting, 5000, 0.01)
	h.add("f", keys(0, 40_000)...)
	h.remove("f", keys(0, 20_000)...)
	h.holds("f", keys(20_000, 40_000)...)
	if maybe := 20_000 - h.absent("f", keys(0, 20_000)...); maybe > 200 {
		t.Errorf("%d of 20,000 removed keys are maybe", maybe)
	}
}

func TestRemovingStrangersHarmsNoMember(t *testing.T) {
	h := newHarness(t)
	h.make("f", counting, 20_000, 0.2)
	h.add("f", keys(0, 20_000)...)
	h.snapshotAll()
	if removed := h.remove("f", keys(20_000, 120_000)...); removed > 0 {
		t.Errorf("%d strangers were removed", removed)
	}
	h.holds("f", keys(0, 20_000)...)
}

func TestARetriedRemoveAppliesOnceHoweverItIsCut(t *testing.T) {
	h := newHarness(t)
	h.make("f", counting, 100, exact)
	h.add("f", "a", "b")
	if w := h.tryRemove("f", "event", "a", "b", "late"); !slices.Equal(w.Flags, []bool{true, true, false}) {
		t.Errorf("removed %v, error %v", w.Flags, w.Err)
	}
	h.add("f", "a", "b", "late")
	h.rebuild(export("f", []string{"a"}))
	h.shutDown()
	h.open()
	for _, key := range []string{"late", "b", "a"} {
		if w := h.tryRemove("f", "event", key); w.Err != nil || w.Flags[0] {
			t.Errorf("the retry for %q removed %v, error %v", key, w.Flags, w.Err)
		}
	}
	h.holds("f", "a", "b", "late")
}

func TestALateDeleteCannotEraseAKeyAddedAgain(t *testing.T) {
	h := newHarness(t)
	h.importKeys(export("f", []string{"gone", "kept"}).with(func(s *source) {
		s.start.Settings = &pb.Settings{Kind: counting, ErrorRate: new(exact)}
	}))
	h.rebuild(export("f", []string{"kept", "other"}))
	h.lacks("f", "gone")
	h.add("f", "gone")
	h.remove("f", "gone")
	h.holds("f", "gone")
	h.remove("f", "gone")
	h.lacks("f", "gone")
}

func TestRemoveNeedsACountingFilterAndARequestID(t *testing.T) {
	h := newHarness(t)
	h.make("standard", standard, 10, exact)
	h.make("counting", counting, 10, exact)
	h.add("standard", "k")
	h.add("counting", "k")
	h.refuses(h.tryRemove("standard", "id", "k").Err, pb.Reason_REASON_NOT_COUNTING, "--counting")
	h.refuses(h.tryRemove("counting", "", "k").Err, pb.Reason_REASON_INVALID_ARGUMENT, "request id")
	h.holds("standard", "k")
	h.holds("counting", "k")
}

func TestARebuildAfterDamageNeverCountsTooLow(t *testing.T) {
	for name, hurt := range map[string]func(*harness){
		"a lost ledger": func(h *harness) {
			hash := h.hashOf("f", "500")
			h.shutDown()
			h.damage(func(f folder) { f.flipHash(storeName, hash) })
			h.open()
		},
		"a doubt that was resumed": func(h *harness) {
			h.distrust("a test said so")
			_, err := h.Resume(ctx, "f")
			h.must(err)
			h.shutDown()
			h.open()
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := loaded(t, counting)
			hurt(h)
			// Both rows are deleted and inserted again, one of them before the export.
			h.add("f", "in the export", "not in it")
			h.rebuild(export("f", append(keys(0, 1000), "in the export")).with(forced))
			h.remove("f", "in the export", "not in it")
			h.holds("f", "in the export", "not in it")
		})
	}
}
