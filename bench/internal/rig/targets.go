package rig

import (
	"context"
	"fmt"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// Target is a way to call the server. After each round it fails if the server has since given an unproven answer.
func (s *Server) Target(call load.Call) load.Target {
	before := harness.Must(s.unproven())
	return load.Target{Name: "Bloomery", Call: call, CPU: s.CPU, After: func() error {
		now, err := s.unproven()
		if now > before {
			return fmt.Errorf("%d answers were unproven", now-before)
		}
		return err
	}}
}

func (s *Server) unproven() (answers uint64, err error) {
	filters, err := s.Client.List(s.t)
	for _, f := range filters {
		answers += f.GetChecks().GetUnproven()
	}
	return answers, err
}

// Checks is Check or CheckMany of the Go client.
func (s *Server) Checks() load.Target {
	return s.Target(func(ctx context.Context, filter string, keys []string, maybe []bool) (err error) {
		if len(keys) == 1 {
			maybe[0], err = s.Client.Check(ctx, filter, keys[0])
			return err
		}
		answers, err := s.Client.CheckMany(ctx, filter, keys)
		copy(maybe, answers)
		return err
	})
}

// Adds is Add of the Go client.
func (s *Server) Adds() load.Target {
	return s.writes(func(ctx context.Context, filter string, keys []string, _ []bool) error {
		_, err := s.Client.Add(ctx, filter, keys...)
		return err
	})
}

// Removes is Remove of the Go client, for keys that the filter holds.
func (s *Server) Removes() load.Target {
	return s.writes(func(ctx context.Context, filter string, keys []string, _ []bool) error {
		removed, err := s.Client.Remove(ctx, filter, keys...)
		if err == nil && removed != len(keys) {
			err = fmt.Errorf("only %d of %d members were removed", removed, len(keys))
		}
		return err
	})
}

// writes ends each round with a snapshot, which would otherwise take the core during another side's round.
func (s *Server) writes(call load.Call) load.Target {
	return load.Target{Name: "Bloomery", Call: call, Mute: true, CPU: s.CPU, After: func() error {
		_, err := s.Client.Snapshot(s.t)
		return err
	}}
}
