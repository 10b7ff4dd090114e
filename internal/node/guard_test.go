package node

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

const day = 24 * time.Hour

// at gives an export a time that is known, and dated one that is guessed.
func at(when time.Time) func(*source) {
	return func(s *source) { s.finish.ExportTime, s.finish.ExportTimeKnown = timestamppb.New(when), true }
}

func dated(when time.Time) func(*source) {
	return func(s *source) { s.finish.ExportTime = timestamppb.New(when) }
}

func live(h *harness) func(*source) {
	return func(s *source) { s.with(at(h.now())).finish.Live = true }
}

func column(name string) func(*source) { return func(s *source) { s.finish.Column = name } }

func carrying(d time.Duration) func(*source) {
	return func(s *source) { s.start.Carry = durationpb.New(d) }
}

// filled has filter f with the keys up to n from a first load, at the default error rate.
func filled(t *testing.T, kind pb.Kind, n int) *harness {
	h := newHarness(t)
	h.importKeys(export("f", keys(0, n)).with(column("id")).with(func(s *source) { s.start.Settings = &pb.Settings{Kind: kind} }))
	return h
}

// refusesRebuild fails unless a guard refuses the export, in a dry run too, and the history says so.
func (h *harness) refusesRebuild(s *source, words ...string) (message string) {
	h.t.Helper()
	dry := &source{start: s.start.CloneVT(), keys: s.keys, finish: s.finish}
	dry.start.DryRun = true
	h.refuses(h.Load(ctx, true, dry), pb.Reason_REASON_LOAD_REFUSED, words...)
	err := h.Load(ctx, true, s)
	h.refuses(err, pb.Reason_REASON_LOAD_REFUSED, append(words, "nothing changed")...)
	if last := h.info(s.start.GetFilter()).GetLoads()[0]; last.GetFailure() != err.Error() {
		h.t.Fatalf("the history has %v", last)
	}
	return err.Error()
}

func TestAnExportOlderThanTheFirstLoadIsRefused(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := filled(t, kind, 10_400)
		h.refusesRebuild(export("f", keys(0, 10_000)).with(at(h.now().Add(-30*day))), "too old", "--force")
		h.restart()
		h.refusesRebuild(export("f", keys(0, 10_000)).with(dated(h.now().Add(-time.Minute))), "too old")
		h.holds("f", keys(0, 10_400)...)
		// The same keys lose nothing, whatever their date.
		h.rebuild(export("f", keys(0, 10_400)).with(at(h.now().Add(-time.Hour))))
	})
}

func TestAnEarlierExportIsKnownByItsKeys(t *testing.T) {
	h := filled(t, standard, 10_000)
	h.pass(day)
	h.rebuild(export("f", keys(0, 10_300)))
	h.pass(time.Hour)
	shuffled := keys(0, 10_000)
	slices.Reverse(shuffled)
	h.refusesRebuild(export("f", shuffled), "the same keys were loaded")
	h.refusesRebuild(export("f", shuffled).with(at(h.now())), "the same keys were loaded")
	h.holds("f", keys(0, 10_300)...)
	h.rebuild(export("f", shuffled).with(live(h)))
}

func TestAFirstLoadMustFollowThePause(t *testing.T) {
	for _, rebuild := range []bool{true, false} {
		h := newHarness(t)
		_, _, err := h.Create(ctx, "f", &pb.Settings{Capacity: 100}, true)
		h.must(err)
		h.restart()
		for _, timed := range []func(time.Time) func(*source){at, dated} {
			h.refuses(h.Load(ctx, rebuild, export("f", keys(0, 10)).with(timed(h.now().Add(-5*time.Second)))), pb.Reason_REASON_LOAD_REFUSED, "paused", "Export again")
			h.paused("f", "first load")
		}
		h.must(h.Load(ctx, rebuild, export("f", keys(0, 10)).with(dated(h.now()))))
		h.holds("f", keys(0, 10)...)
	}
}

func TestAPlainImportOfAnOldExportDoesNotEndThePause(t *testing.T) {
	h := newHarness(t)
	_, _, err := h.Create(ctx, "f", &pb.Settings{Capacity: 100}, true)
	h.must(err)
	h.distrust("a test said so")
	h.refuses(h.Load(ctx, false, export("f", keys(0, 10)).with(dated(h.now().Add(-time.Hour)))), pb.Reason_REASON_LOAD_REFUSED, "paused")
	h.paused("f", "first load")
}

func TestAnImportThatCreatedItsFilterCanBeRepeated(t *testing.T) {
	h := newHarness(t)
	old := dated(h.now().Add(-day))
	h.refuses(h.Load(ctx, false, export("f", keys(0, 10)).with(func(s *source) { s.finish = nil })), pb.Reason_REASON_LOAD_ABORTED)
	h.importKeys(export("f", keys(0, 10)).with(old))
	h.holds("f", keys(0, 10)...)
}

func TestARebuildDuringAPauseNeedsAnExportFromAfterIt(t *testing.T) {
	h := filled(t, standard, 1000)
	h.pass(day)
	_, err := h.Pause(ctx, "f", "a bulk load")
	h.must(err)
	h.refusesRebuild(export("f", keys(0, 1001)).with(dated(h.now().Add(-time.Hour))), "paused")
	h.refusesRebuild(export("f", keys(0, 1000)), "the same keys", "--as-of")
	h.rebuild(export("f", keys(0, 1000)).with(at(h.now())))
	h.rebuild(export("f", keys(0, 1100)))
	h.paused("f", "a bulk load")
}

func TestTheLastFileOfADeadExportJobIsRefused(t *testing.T) {
	for _, added := range []int{3000, 10} {
		for _, loadedBefore := range []bool{true, false} {
			t.Run(fmt.Sprint(added, " keys, loaded before ", loadedBefore), func(t *testing.T) {
				eachKind(t, func(t *testing.T, kind pb.Kind) {
					h, last := filled(t, kind, 10_000), 10_000
					if !loadedBefore {
						h.add("f", keys(last, last+50)...)
						last += 50
					}
					h.add("f", keys(last, last+added)...)
					h.pass(100 * time.Hour)
					// Old keys that are added again say nothing about the export's age.
					h.add("f", keys(0, 100)...)
					h.restart()
					for range 2 {
						h.refusesRebuild(export("f", keys(0, last)), "new")
						h.holds("f", keys(0, last+added)...)
						h.pass(4 * day)
					}
					h.refusesRebuild(export("f", keys(0, last)).with(at(h.now())), "--force")
					if loadedBefore && added > last/20 {
						h.refusesRebuild(export("f", keys(0, last)).with(live(h)), "left the journal")
					}
					h.rebuild(export("f", keys(0, last+added)))
				})
			})
		}
	}
}

func TestOldRowsThatAreAddedAgainOrLateDoNotVouchForAnOldExport(t *testing.T) {
	for name, c := range map[string]struct {
		kind  pb.Kind
		stale []string
		then  func(*harness)
	}{
		"removed and added":    {counting, keys(1, 10_000), func(h *harness) { h.remove("f", keys(0, 50)...); h.add("f", keys(0, 50)...) }},
		"added late":           {standard, keys(-2, 10_000), func(h *harness) { h.add("f", "-1", "-2") }},
		"before the last load": {counting, keys(0, 10_000), func(h *harness) { h.remove("f", keys(0, 50)...); h.add("f", keys(0, 50)...) }},
	} {
		t.Run(name, func(t *testing.T) {
			h := filled(t, c.kind, 10_000)
			h.add("f", keys(10_000, 10_020)...)
			h.pass(2 * day)
			if c.then(h); len(c.stale) == 10_000 {
				h.rebuild(export("f", c.stale))
			}
			h.pass(2 * day)
			h.refusesRebuild(export("f", c.stale), "too old or cut off")
		})
	}
}

func TestInsertsThatWereRolledBackDoNotStopALiveRead(t *testing.T) {
	h := loaded(t, standard)
	h.add("f", keys(1000, 1030)...)
	h.pass(4 * day)
	h.refusesRebuild(export("f", keys(0, 1000)), "live database")
	h.rebuild(export("f", keys(0, 1000)).with(live(h)))
	h.lacks("f", keys(1000, 1030)...)
	h.rebuild(export("f", keys(0, 1000)))
}

func TestAnUnchangedTableIsRebuiltAgainAfterLostWrites(t *testing.T) {
	h := loaded(t, standard)
	h.pass(day)
	h.distrust("a test said so")
	h.pass(day)
	h.refusesRebuild(export("f", keys(0, 1000)), "the same keys", "--as-of")
	h.rebuild(export("f", keys(0, 1000)).with(forced))
	h.rebuild(export("f", keys(0, 1000)))
}

func TestASlowClockOnTheServerLetsNoOldExportThrough(t *testing.T) {
	h := newHarness(t)
	aged := func(age time.Duration, rows []string) *source {
		return export("f", rows).with(at(h.now().Add(-time.Duration(h.wrong.Load()) - age)))
	}
	h.jump(-4 * day)
	h.importKeys(aged(0, keys(0, 1040)))
	h.jump(4 * day)
	h.refusesRebuild(aged(2*day, keys(0, 1000)), "too old")

	h.pass(day)
	h.add("f", keys(1040, 1060)...)
	h.pass(100 * time.Hour)
	h.add("f", "1")
	h.jump(-2 * day)
	h.refusesRebuild(aged(101*time.Hour, keys(1, 1040)), "too old")
	h.rebuild(aged(time.Hour, keys(0, 1060)))
}

func TestAFewKeysThatNoExportHasAreKeptWithoutARefusal(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := loaded(t, kind)
		h.add("f", "rolled back", "a test")
		for range 3 {
			h.pass(4 * day)
			h.rebuild(export("f", keys(0, 1000)))
			h.holds("f", "rolled back", "a test")
		}
		h.add("f", keys(1000, 1004)...)
		h.rebuild(export("f", keys(0, 1004)))
		h.lacks("f", "rolled back", "a test")
	})
}

func TestAnExportOfOtherKeysIsRefused(t *testing.T) {
	const n = 10_000
	a := keys(0, n/2)
	for name, c := range map[string]struct {
		keys   []string
		column string
		says   string
	}{
		"a column of few values":      {slices.Repeat(keys(0, 7), n/7), "", "7 distinct keys"},
		"a column of as many values":  {keys(n, 2*n), "", "--column"},
		"a column that overlaps much": {keys(n/5, n+n/5), "parent_id", `"id"`},
		"one part twice":              {slices.Concat(a, a), "", "in 10,000 rows"},
		"a part that is missing":      {slices.Repeat(keys(0, n*93/100), 3), "", "--max-shrink"},
	} {
		for _, rate := range []float64{0.01, 0.5} {
			t.Run(fmt.Sprint(name, " at ", rate), func(t *testing.T) {
				eachKind(t, func(t *testing.T, kind pb.Kind) {
					h := newHarness(t)
					h.importKeys(export("f", keys(0, n)).with(column("id")).with(func(s *source) { s.start.Settings = &pb.Settings{Kind: kind, ErrorRate: &rate} }))
					h.rebuild(export("f", keys(0, n)))
					h.refusesRebuild(export("f", c.keys).with(column(c.column)), c.says)
					h.holds("f", keys(0, n)...)
					h.rebuild(export("f", slices.Repeat(keys(0, n), 2)))
					h.rebuild(export("f", keys(0, n)).with(column("renamed")))
					h.rebuild(export("f", c.keys).with(forced))
				})
			})
		}
	}
}

func TestACutExportIsRefusedWithoutAnEarlierLoad(t *testing.T) {
	const n = 20_000
	shuffled := keys(0, n)
	rand.New(rand.NewPCG(seed(), 0)).Shuffle(n, func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	for _, byImport := range []bool{false, true} {
		eachKind(t, func(t *testing.T, kind pb.Kind) {
			h := newHarness(t)
			h.make("f", kind, n, 0.01)
			if h.add("f", "0"); byImport {
				h.importKeys(export("f", keys(1, n)))
			} else {
				h.add("f", keys(1, n)...)
			}
			// While the journal has every key, a cut export costs none and proves nothing.
			h.rebuild(export("f", keys(n/2, n)))
			h.pass(73 * time.Hour)
			for _, cut := range [][]string{keys(0, 20), keys(0, n*9/10), keys(n/2, n), shuffled[:n/2]} {
				h.refusesRebuild(export("f", cut).with(at(h.now())), "% fewer than the ")
			}
			h.holds("f", keys(0, n)...)
			h.rebuild(export("f", keys(0, n)))
		})
	}
}

func TestCarryIsHeldToTheJournalsMargins(t *testing.T) {
	h := loaded(t, standard)
	h.add("f", "old")
	h.pass(8 * time.Hour)
	h.add("f", "recent")
	h.pass(time.Hour)
	message := h.refusesRebuild(export("f", keys(0, 1000)).with(carrying(time.Second)), "--carry", "6h", "--as-of")
	h.refusesRebuild(export("f", keys(0, 1000)).with(carrying(time.Second)).with(at(h.now().Add(-55*time.Minute))), "--carry", "10m")
	h.holds("f", "old", "recent")

	h.rebuild(export("f", keys(1, 1000)).with(carrying(2 * time.Hour)).with(live(h)))
	h.holds("f", "recent")
	h.lacks("f", "old")

	again, err := time.Parse(time.RFC3339, regexp.MustCompile(`Export again after (\S+),`).FindStringSubmatch(message)[1])
	h.must(err)
	h.pass(again.Sub(h.now()) + time.Second)
	h.rebuild(export("f", append(keys(0, 1000), "recent")).with(carrying(time.Second)))
}

func TestAJumpOfTheClockNeverShortensTheJournal(t *testing.T) {
	for name, between := range map[string]func(*harness){"running": func(*harness) {}, "stopped": (*harness).shutDown, "killed": (*harness).crash} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t)
			h.jump(-4 * day)
			h.importKeys(export("f", keys(0, 1000)).with(func(s *source) { s.start.Settings = &pb.Settings{Kind: counting, ErrorRate: new(exact)} }))
			h.add("f", keys(1000, 1100)...)
			h.must(h.tryRemove("f", "event", "1000").Err)
			h.add("f", "1000")
			between(h)
			if h.jump(8 * day); h.Node == nil {
				h.open()
			}
			if report := h.rebuild(export("f", keys(0, 1000))); report.GetKeysCarried() != 100 {
				t.Errorf("the report is %v", report)
			}
			// Request ids age by the same clock.
			h.remove("f", "stranger")
			h.jump(4 * day)
			h.must(h.tryRemove("f", "event", "1000").Err)
			h.holds("f", keys(0, 1100)...)

			h.pass(4 * day)
			if h.add("f", "later"); h.info("f").GetJournalKeys() != 1 {
				t.Errorf("real days have not aged the journal: %v", h.info("f"))
			}
		})
	}
}

func TestHeavyTurnoverNeedsNoFlag(t *testing.T) {
	const n = 2000
	for _, c := range []struct {
		perDay int
		added  bool
	}{{n / 5, true}, {n / 5, false}, {n, true}, {5 * n, true}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			eachKind(t, func(t *testing.T, kind pb.Kind) {
				h := filled(t, kind, n)
				for end := n + c.perDay; end <= n+8*c.perDay; end += c.perDay {
					if c.added {
						h.add("f", keys(end-c.perDay, end)...)
					}
					h.pass(day)
					h.rebuild(export("f", keys(end-n, end)).with(column("id")))
					h.holds("f", keys(end-n, end)...)
				}
			})
		})
	}
}

func TestShortLivedRowsNeedNoFlag(t *testing.T) {
	for _, size := range []int{5, 2000} {
		h, rows := filled(t, standard, size), keys(0, size)
		for next := size; next < size+8*400; next += 400 {
			for hour := range 20 {
				added := keys(next+20*hour, next+20*hour+20)
				h.add("f", added...)
				h.pass(day / 20)
				rows = append(rows, added[3], added[7], added[11], added[15])[4:]
			}
			h.rebuild(export("f", rows))
			h.holds("f", rows...)
		}
	}
}

func TestATableThatShrankByItsRemovesNeedsNoFlag(t *testing.T) {
	h := loaded(t, counting)
	h.remove("f", keys(0, 600)...)
	h.refusesRebuild(export("f", keys(700, 1000)), "400 in the filter")
	h.rebuild(export("f", keys(600, 1000)))
}
