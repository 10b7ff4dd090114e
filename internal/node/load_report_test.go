package node

import (
	"slices"
	"strings"
	"testing"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

func TestARebuildCountsTheKeysThatNoWriterAdded(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := loaded(t, kind)
		h.add("f", keys(1000, 1100)...)
		rows := slices.Concat(keys(0, 1100), keys(2000, 2025), keys(2000, 2025), []string{"late"})
		report := h.rebuild(export("f", rows).with(func(s *source) { s.midway = func() { h.add("f", "late") } }))
		if h.restart(); report.GetKeysMissed() != 25 || h.info("f").GetKeysMissed() != 25 {
			t.Errorf("the report is %v, and the info %v", report, h.info("f"))
		}
		h.refusesRebuild(export("f", keys(0, 10)))
		if missed := h.info("f").GetKeysMissed(); missed != 25 {
			t.Errorf("after a refusal, %d keys count as missed", missed)
		}
		if h.rebuild(export("f", rows)); h.info("f").GetKeysMissed() != 0 {
			t.Errorf("the info is %v", h.info("f"))
		}
	})
}

func TestRowsThatWereDeletedAfterTheExportAreNotMissed(t *testing.T) {
	h := loaded(t, counting)
	h.remove("f", keys(0, 30)...)
	h.shutDown()
	h.open()
	report := h.rebuild(export("f", keys(10, 1003)).with(func(s *source) { s.midway = func() { h.remove("f", "500") } }))
	if report.GetKeysMissed() != 3 {
		t.Errorf("the report is %v", report)
	}
	// These were removed before the last export, and have come back without an add.
	if report := h.rebuild(export("f", keys(0, 1003))); report.GetKeysMissed() != 10 {
		t.Errorf("the next report is %v", report)
	}
}

func TestEveryFailedLoadIsRecordedWithItsCause(t *testing.T) {
	h := loaded(t, standard)
	for _, rebuild := range []bool{true, false} {
		for says, change := range map[string]func(*source){
			"no such file  [2J": func(s *source) { s.start.Failure = "no such file\n\x1b[2J" + strings.Repeat("é", 1000) },
			"other settings":    func(s *source) { s.start.Settings = &pb.Settings{Kind: counting} },
			"--max-shrink":      func(s *source) { s.start.MaxShrink = new(7.0) },
			"before the finish": func(s *source) { s.finish = nil },
		} {
			h.pass(time.Hour)
			if err := h.Load(ctx, rebuild, export("f", keys(0, 1000)).with(change)); err == nil {
				t.Fatalf("%s: the load went through", says)
			}
			last := h.info("f").GetLoads()[0]
			if !strings.Contains(last.GetFailure(), says) || len(last.GetFailure()) > maxFailureBytes ||
				h.now().Sub(last.GetStartTime().AsTime()) > time.Minute || (last.GetKind() == pb.LoadKind_LOAD_KIND_REBUILD) != rebuild {
				t.Errorf("%s: the history has %v", says, last)
			}
		}
	}
	for range 9 {
		h.importKeys(export("f", keys(0, 1)))
	}
	if loads := h.info("f").GetLoads(); len(loads) != 10 || loads[0].GetFailure() != "" || loads[9].GetKind() != pb.LoadKind_LOAD_KIND_FIRST_LOAD {
		t.Errorf("after many imports the history is %v", loads)
	}
	h.refuses(h.Load(ctx, false, export("new", nil).with(func(s *source) { s.start.Failure = "no such file" })), pb.Reason_REASON_LOAD_ABORTED)
	h.refuses(h.check("new", "k").Err, pb.Reason_REASON_FILTER_NOT_FOUND)
}
