package node

import (
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

func loaded(t *testing.T, kind pb.Kind, configure ...func(*Config)) *harness {
	h := newHarness(t, configure...)
	h.importKeys(export("f", keys(0, 1000)).with(func(s *source) { s.start.Settings = &pb.Settings{Kind: kind, ErrorRate: new(exact)} }))
	return h
}

func TestARebuildCarriesTheJournalAndDropsTheRest(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := loaded(t, kind)
		h.add("f", "0", "before")
		report := h.rebuild(export("f", keys(500, 2500)).with(func(s *source) { s.midway = func() { h.add("f", "during") } }))
		h.holds("f", append(keys(500, 2500), "0", "before", "during")...)
		h.lacks("f", keys(1, 500)...)
		if report.GetKeysRead() != 2000 || report.GetKeysCarried() != 3 || report.GetBefore().GetCapacity() != 1250 ||
			report.GetAfter().GetKeys() != 2003 || report.GetAfter().GetCapacity()/100 != 25 {
			t.Errorf("the report is %v", report)
		}
	})
}

func TestARefusedRebuildLeavesTheOldGeneration(t *testing.T) {
	for name, c := range map[string]struct {
		source *source
		reason pb.Reason
		says   string
	}{
		"ends early":  {export("f", keys(1, 1001)).with(func(s *source) { s.finish = nil }), pb.Reason_REASON_LOAD_ABORTED, "nothing changed"},
		"miscounted":  {export("f", keys(1, 1001)).with(func(s *source) { s.finish.Keys++ }).with(forced), pb.Reason_REASON_LOAD_ABORTED, "1001"},
		"no keys":     {export("f", nil).with(forced), pb.Reason_REASON_LOAD_REFUSED, "no keys"},
		"shrinks":     {export("f", keys(1, 950)), pb.Reason_REASON_LOAD_REFUSED, "--max-shrink"},
		"bad key":     {export("f", []string{strings.Repeat("x", 1<<17)}), pb.Reason_REASON_INVALID_KEY, "key 1"},
		"too large":   {export("f", keys(1, 1001)).with(func(s *source) { s.start.Settings = &pb.Settings{Capacity: 1e9} }), pb.Reason_REASON_MEMORY_LIMIT, "--max-memory"},
		"of any kind": {export("f", keys(1, 1001)).with(func(s *source) { s.start.Settings = &pb.Settings{Kind: counting} }), pb.Reason_REASON_FILTER_CONFLICT, "kind"},
	} {
		t.Run(name, func(t *testing.T) {
			h := loaded(t, standard)
			before := h.digest()
			h.refuses(h.Load(ctx, true, c.source), c.reason, c.says)
			if h.holds("f", keys(0, 1000)...); h.digest() != before || h.memory.claimed.Load() > 0 {
				t.Errorf("the filter changed, or %d bytes stay claimed", h.memory.claimed.Load())
			}
			h.rebuild(export("f", keys(1, 951)))
			h.lacks("f", "0")
		})
	}
}

func TestAnExportOlderThanTheJournalIsRefused(t *testing.T) {
	h := loaded(t, standard)
	h.add("f", "trimmed")
	added := h.now()
	h.pass(73 * time.Hour)
	taken := func(after time.Duration, known bool) *source {
		return export("f", keys(0, 1000)).with(func(s *source) {
			s.finish.ExportTime, s.finish.ExportTimeKnown = timestamppb.New(added.Add(after)), known
		})
	}
	h.refuses(h.Load(ctx, true, taken(5*time.Hour, false)), pb.Reason_REASON_LOAD_REFUSED, "--as-of")
	h.refuses(h.Load(ctx, true, taken(9*time.Minute, true)), pb.Reason_REASON_LOAD_REFUSED, "journal")
	h.holds("f", "trimmed")
	if info := h.info("f"); added.Sub(info.GetJournalSince().AsTime()).Abs() > time.Minute || len(info.GetLoads()) != 3 || info.GetLoads()[0].GetFailure() == "" {
		t.Errorf("the info is %v", info)
	}
	h.rebuild(taken(11*time.Minute, true))
	h.rebuild(taken(7*time.Hour, false))
	h.rebuild(taken(-time.Hour, false).with(forced))
	h.lacks("f", "trimmed")
}

func TestADryRunReportsAndChangesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := loaded(t, kind)
		h.add("f", "added")
		before, dry := h.digest(), func(s *source) { s.start.DryRun = true }
		if report := h.rebuild(export("f", keys(0, 2000)).with(dry)); report.GetAfter().GetKeys() != 2001 {
			t.Errorf("the report is %v", report)
		}
		h.importKeys(export("f", keys(5000, 7000)).with(dry))
		h.importKeys(export("new", keys(0, 10)).with(dry))
		if h.digest() != before {
			t.Error("a dry run changed something")
		}
	})
}

func TestARebuildToAnotherSizeSurvivesARestart(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := loaded(t, kind)
		h.rebuild(export("f", keys(0, 5000)).with(func(s *source) { s.start.Settings = &pb.Settings{Capacity: 70_000, ErrorRate: new(0.001)} }))
		h.restart()
		if settings := h.info("f").GetSettings(); settings.GetCapacity() != 70_000 || settings.GetErrorRate() != 0.001 {
			t.Errorf("the settings are %v", settings)
		}
		h.holds("f", keys(0, 5000)...)
	})
}

func TestALoadIsSizedForItsDistinctKeys(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := loaded(t, kind)
		if size := h.rebuild(export("f", slices.Repeat(keys(0, 1000), 20))).GetAfter(); size.GetCapacity() > 1400 {
			t.Errorf("repeated rows gave %v", size)
		}
		h.add("f", keys(1000, 9000)...)
		if size := h.rebuild(export("f", keys(0, 1000)).with(forced)).GetAfter(); size.GetCapacity() < 11_000 || h.info("f").GetLayers() != 1 {
			t.Errorf("a long journal gave %v", size)
		}
	})
}

func TestAFirstLoadNeedsTheFiltersMemoryOnce(t *testing.T) {
	h := newHarness(t, limited(16<<20))
	h.make("f", standard, 10e6, 0.01)
	if size := h.importKeys(export("f", keys(0, 10))).GetAfter(); size.GetCapacity() != 10e6 {
		t.Errorf("the size is %v", size)
	}
}

func TestAStalledJobFreesItsFilter(t *testing.T) {
	h := loaded(t, standard, func(c *Config) { c.LoadStall = 500 * time.Millisecond })
	release := make(chan struct{})
	defer close(release)
	var second error
	var running *pb.RunningLoad
	looked := make(chan struct{})
	err := h.Load(ctx, true, export("f", keys(0, 1000)).with(func(s *source) {
		s.start.Settings = &pb.Settings{Capacity: 1e6}
		s.midway = func() {
			running, second = h.info("f").GetRunningLoad(), h.Load(ctx, true, export("f", keys(0, 1000)))
			close(looked)
			<-release
		}
	}))
	<-looked
	h.refuses(second, pb.Reason_REASON_LOAD_RUNNING)
	h.refuses(err, pb.Reason_REASON_LOAD_ABORTED, "no keys arrived")
	if running == nil || h.memory.claimed.Load() > 0 {
		t.Errorf("the running load was %v, and %d bytes stay claimed", running, h.memory.claimed.Load())
	}
	h.rebuild(export("f", keys(0, 1000)))
}

func TestAnUploadCutByARestartNeverSaysAbsent(t *testing.T) {
	h := loaded(t, standard)
	crashed := harnessIn(t, t.TempDir())
	h.importKeys(export("partial", keys(0, 100)).with(func(s *source) {
		s.start.Settings = &pb.Settings{ErrorRate: new(exact)}
		s.midway = func() {
			h.add("partial", "added")
			h.snapshotAll()
			h.copyFolder(crashed.settings.Dir)
		}
	}))
	crashed.open()
	defer crashed.crash()
	crashed.holds("f", keys(0, 1000)...)
	if q := crashed.check("partial", keys(0, 200)...); !strings.HasPrefix(q.Unproven, "paused") || count(q.Absent) > 0 {
		t.Errorf("the partial filter: %d absent, unproven %q", count(q.Absent), q.Unproven)
	}
	crashed.importKeys(export("partial", keys(0, 100)))
	crashed.holds("partial", append(keys(0, 100), "added")...)
	crashed.lacks("partial", "stranger")
}

func TestADropEndsARebuild(t *testing.T) {
	h := loaded(t, counting)
	err := h.Load(ctx, true, export("f", keys(0, 1000)).with(func(s *source) {
		s.midway = func() {
			h.must(h.Drop(ctx, "f"))
			h.make("f", counting, 10, exact)
			h.add("f", "new")
		}
	}))
	h.refuses(err, pb.Reason_REASON_LOAD_ABORTED, "drop")
	h.holds("f", "new")
	h.lacks("f", "0")
}
