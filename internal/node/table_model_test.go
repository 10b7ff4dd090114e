package node

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// tableRun is a table whose writers add their keys, and a nightly job that makes mistakes.
type tableRun struct {
	*harness
	random *rand.Rand
	// rows is in the order of insertion.
	rows    []string
	next    int
	removes bool
	exports []tableExport
	// loaded is how many distinct keys the last export that committed had.
	loaded   int
	healthy  time.Time
	outcomes map[string]int
}

type tableExport struct {
	rows  []string
	taken time.Time
}

// live runs the table for a day.
func (m *tableRun) live() {
	inserts := m.random.IntN(1 << m.random.IntN(9))
	for range 4 {
		m.pass(6 * time.Hour)
		added := keys(m.next, m.next+(inserts+m.random.IntN(4))/4)
		m.add("f", append(m.rows[:5:5], added...)...)
		for range added {
			victim := m.random.IntN(len(m.rows))
			if m.removes {
				m.remove("f", m.rows[victim])
			}
			m.rows = slices.Delete(m.rows, victim, victim+1)
		}
		m.rows, m.next = append(m.rows, added...), m.next+len(added)
	}
	m.exports = append(m.exports, tableExport{slices.Clone(m.rows), m.now()})
	if m.random.IntN(4) == 0 {
		m.restart()
	}
}

// mistake returns a bad export, and its name.
func (m *tableRun) mistake() (*source, string) {
	part := m.rows[:1+m.random.IntN(len(m.rows)-1)]
	stale := m.exports[m.random.IntN(len(m.exports))]
	switch m.random.IntN(7) {
	case 0:
		return export("f", stale.rows).with(at(stale.taken)), "stale"
	case 1, 2:
		return export("f", stale.rows), "stale"
	case 3:
		return export("f", part), "cut"
	case 4:
		return export("f", m.rows[len(part):]), "cut"
	case 5:
		return export("f", slices.Concat(part, part)), "doubled"
	default:
		return export("f", keys(-len(m.rows), 0)), "wrong"
	}
}

func (m *tableRun) err() {
	s, name := m.mistake()
	if err := m.Load(ctx, true, s); err != nil {
		m.refuses(err, pb.Reason_REASON_LOAD_REFUSED)
		m.outcomes[name+" refused"]++
		m.holds("f", m.rows...)
		return
	}
	distinct, absent := len(slices.Compact(slices.Sorted(slices.Values(s.keys)))), m.absent("f", m.rows...)
	m.outcomes[name+" accepted"]++
	// The stated limit: a part of the table that is within --max-shrink looks like deletes.
	if absent > 0 && (name == "stale" || name == "wrong" || 100*distinct < 95*m.loaded) {
		m.t.Fatalf("a %s export of %d keys, after one of %d, left %d rows absent", name, distinct, m.loaded, absent)
	}
	if m.loaded = distinct; absent > 0 {
		if missed := m.rebuildWell(true).GetKeysMissed(); missed != uint64(absent) {
			m.t.Fatalf("%d rows were absent, and the next rebuild counts %d", absent, missed)
		}
	}
}

func (m *tableRun) rebuildWell(force bool) *pb.LoadReport {
	report := m.rebuild(export("f", m.rows).with(func(s *source) { s.start.Force = force }))
	m.holds("f", m.rows...)
	m.loaded, m.healthy = len(m.rows), m.now()
	return report
}

func TestNoMistakeInTheNightlyJobLosesARow(t *testing.T) {
	outcomes := map[string]int{}
	for run := range uint64(scaled(6)) {
		t.Run(fmt.Sprint("seed", seed(), "/", run), func(t *testing.T) {
			kind := standard + pb.Kind(min(1, run%3))
			m := tableRun{
				harness: loaded(t, kind), random: rand.New(rand.NewPCG(seed(), run)),
				rows: keys(0, 1000), next: 1000, removes: run%3 == 2, loaded: 1000, outcomes: outcomes,
			}
			m.healthy = m.now()
			for range 5 {
				for range m.random.IntN(7) {
					m.live()
					m.err()
				}
				for range 2 {
					m.live()
					// The docs promise no flag only to a job that has run within the journal's reach.
					if missed := m.rebuildWell(m.now().Sub(m.healthy) > 2*day+time.Hour).GetKeysMissed(); missed > 0 {
						t.Fatalf("%d keys count as missed, and every one was added", missed)
					}
				}
			}
		})
	}
	for _, outcome := range []string{"stale refused", "stale accepted", "cut refused", "doubled refused", "wrong refused"} {
		if outcomes[outcome] == 0 {
			t.Errorf("no export was %s: %v", outcome, outcomes)
		}
	}
}
