package load

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
)

// Call sends keys to a filter. A check stores an answer for each key in maybe,
// which comes in all false. It must be safe for concurrent use.
type Call func(ctx context.Context, filter string, keys []string, maybe []bool) error

// Target is something that takes calls.
type Target struct {
	Name string
	Call Call
	// Mute marks calls that give no answers: writes, and empty baselines.
	Mute bool
	// CPU, if set, reads the server's processor time. It gives 0 where it cannot.
	CPU func() time.Duration
	// After, if set, runs off the clock after each round, and may fail it.
	After func() error
}

// Named returns the target under another name.
func (t Target) Named(name string) Target {
	t.Name = name
	return t
}

// ErrFalseAbsent is the failure of a check that answers "absent" for a member.
var ErrFalseAbsent = errors.New(`a key that was added is "absent"`)

// tally is the record of one caller, or the sum of several.
type tally struct {
	calls, strangers, falsePositives int
	latencies                        []time.Duration
}

// caller makes calls of a pool, one at a time, and judges their answers.
type caller struct {
	tally
	target *Target
	pool   *Pool
	keys   []string
	maybe  []bool
}

func newCaller(target *Target, pool *Pool) *caller {
	return &caller{target: target, pool: pool, keys: make([]string, pool.Batch), maybe: make([]bool, pool.Batch)}
}

func (c *caller) do(ctx context.Context, call int) error {
	filter, members := c.pool.call(call%c.pool.Calls(), c.keys)
	clear(c.maybe)
	if err := c.target.Call(ctx, filter, c.keys, c.maybe); err != nil {
		return err
	}
	c.calls++
	if c.target.Mute {
		return nil
	}
	// Members and strangers come in no order, so branches here would cost more than a check does.
	var lost, strangers, passed int
	for i, member := range members {
		m, yes := one(member), one(c.maybe[i])
		lost, strangers, passed = lost+m&^yes, strangers+1-m, passed+yes&^m
	}
	c.strangers, c.falsePositives = c.strangers+strangers, c.falsePositives+passed
	if lost > 0 {
		return ErrFalseAbsent
	}
	return nil
}

func one(b bool) int {
	if b {
		return 1
	}
	return 0
}

// conclude sums up the callers of a round, and fails if too many strangers got "maybe".
func conclude(target *Target, pool *Pool, callers []*caller) (calls int, figures harness.Figures, err error) {
	var sum tally
	for _, c := range callers {
		sum = tally{sum.calls + c.calls, sum.strangers + c.strangers, sum.falsePositives + c.falsePositives, append(sum.latencies, c.latencies...)}
	}
	if len(sum.latencies) == 0 {
		return 0, nil, errors.New("no call was made: the round is too short")
	}
	slices.Sort(sum.latencies)
	quantile := func(q float64) float64 { return sum.latencies[int(q*float64(len(sum.latencies)))].Seconds() }
	figures = harness.Figures{harness.P50: quantile(0.5), harness.P99: quantile(0.99)}
	if sum.strangers > 0 {
		rate, distinct := float64(sum.falsePositives)/float64(sum.strangers), float64(min(sum.strangers, pool.strangers))
		if rate > 1.1*pool.Rate+6*math.Sqrt(pool.Rate/distinct)+6/distinct {
			return 0, nil, fmt.Errorf(`%.3g%% of the strangers got "maybe", against a target of %.3g%%`, 100*rate, 100*pool.Rate)
		}
		figures[harness.ErrorRate] = rate
	}
	if target.After != nil {
		err = target.After()
	}
	return sum.calls, figures, err
}

// blame names the target in an error.
func (t *Target) blame(err *error) {
	if *err != nil {
		*err = fmt.Errorf("%s: %w", t.Name, *err)
	}
}
