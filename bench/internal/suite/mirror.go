package suite

import (
	"context"
	"fmt"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
)

// mirror measures hits in the client's copy of a filter, beside round trips to the peer.
func (s suites) mirror() []harness.Cell {
	d := s.Base()
	return []harness.Cell{{
		Name: "check/1x1-mirror", About: fmt.Sprintf("hits in a mirror; %v", d),
		Goals: append(harness.Times(300), harness.AtMost(harness.Allocations, 0)),
		Setup: func(t *harness.T) []harness.Side {
			server := s.Loaded(t, d)
			mirror := harness.Must(server.Client.Mirror(t, d.Filter(0)))
			t.Cleanup(func() { harness.Check(mirror.Close()) })
			hits := server.Target(func(ctx context.Context, _ string, keys []string, maybe []bool) (err error) {
				maybe[0], err = mirror.Check(ctx, keys[0])
				return err
			})
			return s.loops(t, 1, d.Mix(1, 1), s.besidePeer(t, hits, d, 1)...)
		},
	}}
}
