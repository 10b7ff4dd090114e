package rig

import (
	"context"
	"fmt"

	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// Target is a way to call the server. After each round it fails if the server has given an unproven answer.
func (s *Server) Target(call load.Call) load.Target {
	return load.Target{Name: "Bloomery", Call: call, CPU: s.CPU, After: func() error {
		filters, err := s.Client.List(s.t)
		for _, f := range filters {
			if unproven := f.GetChecks().GetUnproven(); unproven > 0 {
				return fmt.Errorf("%d answers were unproven", unproven)
			}
		}
		return err
	}}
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
	target := s.Target(call)
	target.Mute, target.After = true, func() error {
		_, err := s.Client.Snapshot(s.t)
		return err
	}
	return target
}
