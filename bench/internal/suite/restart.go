package suite

import (
	"fmt"
	"log"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/bench/internal/rig"
)

// restart measures the time from a process's start to its first answer, after a clean stop.
func (s suites) restart() []harness.Cell {
	d := s.Base()
	return []harness.Cell{{
		Name: "load/restart", About: fmt.Sprintf("from the start of the process to its first answer; %v", d), Goals: harness.Times(1),
		Setup: func(t *harness.T) []harness.Side {
			sides := []harness.Side{{Name: "Bloomery", Round: func() harness.Figures { return s.start(t, d) }}}
			if s.Redis != nil && s.Redis.Restart == "" {
				log.Print("the restart runs without the peer: that needs --redis-restart")
			} else if s.Redis != nil {
				s.Redis.Loaded(t, d, 1)
				sides = append(sides, harness.Side{Name: rig.PeerName, Round: func() harness.Figures {
					figures := s.Redis.Reboot(t)
					verify(t, s.Redis.Calls(t, bulk.Callers).Checks(), d)
					return figures
				}})
			}
			return sides
		},
	}}
}

// start times the start of a server that holds a dataset, and stops it again.
func (s suites) start(t *harness.T, d load.Dataset) harness.Figures {
	server := s.NewServer(t, s.Folder(t, d))
	figures := harness.Timed(0, func() { awaitProof(t, server.Start(), d) })
	verify(t, server.Checks(), d)
	server.Stop()
	return figures
}

// awaitProof waits until a server gives a proven answer about a stranger.
func awaitProof(t *harness.T, server *rig.Server, d load.Dataset) {
	strangers := make([]string, 10)
	d.Form.Fill(strangers, load.FirstStranger)
	rig.Await(t, func() error {
		answers, err := server.Client.CheckDetailed(t, d.Filter(0), strangers)
		if err == nil && answers.Unproven != nil {
			err = fmt.Errorf("answers are unproven: %q", answers.Unproven)
		}
		return err
	})
}
