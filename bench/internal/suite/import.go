package suite

import (
	"context"
	"fmt"
	"sync"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/bench/internal/rig"
)

// imports measures loads from a file through the command line, beside pipelined BF.MADD.
func (s suites) imports() (cells []harness.Cell) {
	d := s.Base()
	for _, c := range []struct{ verb, label string }{{"import", "Import"}, {"rebuild", "Rebuild"}} {
		cells = append(cells, harness.Cell{
			Name: "load/" + c.verb, About: fmt.Sprintf("file to durable filter, beside pipelined BF.MADD that is not durable; %v", d),
			Headline: fmt.Sprintf("%s %s keys", c.label, load.Count(d.Keys)), Goals: harness.Times(8), Long: true,
			Setup: func(t *harness.T) []harness.Side {
				file := s.File(t, d)
				sides := []harness.Side{{Name: "Bloomery", Round: func() harness.Figures {
					server := s.Empty(t)
					defer server.Stop()
					if c.verb == "rebuild" {
						server.Load(d)
						server.Snapshot()
					}
					return s.loadFile(t, server, c.verb, d, file)
				}}}
				if s.Redis != nil {
					sides = append(sides, s.Redis.Loading(t, d))
				}
				return sides
			},
		})
	}
	return cells
}

// loadFile times an import or a rebuild on the load's core, and verifies the filter.
func (s suites) loadFile(t *harness.T, server *rig.Server, verb string, d load.Dataset, source ...string) harness.Figures {
	var peak float64
	cpu := server.CPU()
	figures := harness.Timed(d.Keys, func() {
		cli := s.Start(t, s.LoadCore, server.LoadCommand(verb, d, source...)...)
		ended, cancel := context.WithCancel(t)
		var watcher sync.WaitGroup
		watcher.Go(func() { peak = cli.Peak("VmHWM", ended.Done()) })
		defer watcher.Wait()
		defer cancel()
		harness.Check(cli.Wait(t))
	})
	if cpu > 0 {
		figures[harness.CPU] = (server.CPU() - cpu).Seconds() / float64(d.Keys)
	}
	if peak > 0 {
		figures[harness.CLIMemory] = peak
	}
	verify(t, server.Checks(), d)
	return figures
}
