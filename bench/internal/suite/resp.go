package suite

import (
	"fmt"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/bench/internal/rig"
)

// resp measures the Redis port beside the peer, with the same client and commands.
func (s suites) resp() (cells []harness.Cell) {
	d := s.Base()
	for _, c := range []struct {
		name, about string
		shape       load.Shape
		goals       []harness.Goal
		target      func(rig.RESP) load.Target
	}{
		{"exists", "BF.EXISTS", gateway, nil, rig.RESP.Checks},
		{"pipelined", "pipelines of BF.EXISTS", bulk, harness.Times(2), func(r rig.RESP) load.Target { return r.Pipelined("BF.EXISTS") }},
		{"mexists", "BF.MEXISTS", bulk, harness.Times(2), rig.RESP.Checks},
	} {
		cells = append(cells, harness.Cell{
			Name: fmt.Sprintf("resp/%s-%v", c.name, c.shape), About: fmt.Sprintf("%s through go-redis; %v, half absent", c.about, d), Goals: c.goals,
			Setup: func(t *harness.T) []harness.Side {
				addr := rig.FreeAddresses(1)[0]
				server := s.Loaded(t, d, "--resp", addr)
				targets := []load.Target{c.target(rig.NewRESP(t, addr, c.shape.Callers, server.Target(nil)))}
				if s.Redis != nil {
					targets = append(targets, c.target(s.Redis.Loaded(t, d, c.shape.Callers)))
				}
				return s.loops(t, c.shape.Callers, d.Mix(c.shape.Batch, half), targets...)
			},
		})
	}
	return cells
}
