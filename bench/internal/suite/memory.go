package suite

import (
	"fmt"
	"time"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/bench/internal/rig"
)

// restTime is how long a server is left alone to come to rest.
const restTime = 4 * time.Second

// memory measures a server at rest after a load.
func (s suites) memory() []harness.Cell {
	cell := func(name string, d load.Dataset, goal harness.Goal) harness.Cell {
		return job("memory/"+name, fmt.Sprintf("anonymous memory at rest; bits/key is what the load added; %v", d), []harness.Goal{goal},
			func(t *harness.T) harness.Figures {
				server := s.Empty(t)
				defer server.Kill()
				empty := server.Memory()
				server.Load(d)
				memory := atRest(t, server, d)
				return harness.Figures{harness.Memory: memory, harness.BitsPerKey: 8 * (memory - empty) / float64(d.Capacity)}
			})
	}
	return []harness.Cell{
		cell("standard", s.Base(), harness.AtMost(harness.Memory, 250e6)),
		cell("counting", s.counting(), harness.AtMost(harness.BitsPerKey, 52)),
	}
}

// atRest returns a server's memory after some checks and a rest.
func atRest(t *harness.T, server *rig.Server, d load.Dataset) float64 {
	verify(t, server.Checks(), d)
	pause(t, restTime)
	return server.Memory()
}
