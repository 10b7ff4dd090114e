package client

import (
	"context"
	"crypto/rand"
	"slices"
)

// Check reports whether the key may be in the filter. False is certain. With any
// error the answer is true.
func (c *Client) Check(ctx context.Context, filter, key string) (maybe bool, err error) {
	var absent [1]bool
	err = c.check(ctx, filter, []string{key}, absent[:], nil)
	return !absent[0], err
}

// CheckMany is Check for each key, in order. With any error all answers are true.
func (c *Client) CheckMany(ctx context.Context, filter string, keys []string) (maybe []bool, err error) {
	flags := make([]bool, len(keys))
	err = c.check(ctx, filter, keys, flags, nil)
	return invert(flags), err
}

// Answers is the result of [Client.CheckDetailed].
type Answers struct {
	// Maybe has one flag for each key. False is certain.
	Maybe []bool
	// Unproven is nil if every answer is proven. Otherwise it tells for each key
	// why its "maybe" is unproven, or is empty there.
	Unproven []string
	// FilterID and Generation name what gave the last of the answers.
	FilterID, Generation uint64
}

// CheckDetailed is CheckMany that also tells which answers are unproven, and why.
// With an error, all are.
func (c *Client) CheckDetailed(ctx context.Context, filter string, keys []string) (Answers, error) {
	answers := Answers{Maybe: make([]bool, len(keys))}
	err := c.check(ctx, filter, keys, answers.Maybe, &answers)
	invert(answers.Maybe)
	if err != nil {
		answers.Unproven = slices.Repeat([]string{err.Error()}, len(keys))
	}
	return answers, err
}

// check sets absent for the keys that are proven so, and fills in details if not nil.
func (c *Client) check(ctx context.Context, filter string, keys []string, absent []bool, details *Answers) error {
	err := c.inParts(ctx, opCheck, part{filter: filter}, keys, absent, details)
	if err != nil {
		clear(absent)
	}
	return err
}

// note records the proof of n answers from position at on.
func (a *Answers) note(at, n int, p *proof) {
	a.FilterID, a.Generation = p.filterID, p.generation
	if p.unproven == "" && p.unreadable == nil {
		return
	}
	if a.Unproven == nil {
		a.Unproven = make([]string, len(a.Maybe))
	}
	for i := range n {
		a.Unproven[at+i] = p.unproven
	}
	for _, i := range p.unreadable {
		a.Unproven[at+int(i)] = "the filter's key type cannot read the key"
	}
}

// Add inserts keys, and returns how many were new as far as the filter can tell.
// They are on disk when it returns nil. After an error some may have been added;
// adding them again is safe.
func (c *Client) Add(ctx context.Context, filter string, keys ...string) (fresh int, err error) {
	return c.write(ctx, opAdd, part{filter: filter}, keys)
}

// Remove takes back one Add of each key from a counting filter, and returns how
// many it found. The client's own retries apply once. To repeat a failed call
// safely, use [Client.RemoveOnce].
func (c *Client) Remove(ctx context.Context, filter string, keys ...string) (removed int, err error) {
	return c.RemoveOnce(ctx, filter, rand.Text(), keys...)
}

// RemoveOnce is Remove under the id of the event that deleted the rows, 1 to 200
// bytes of UTF-8. Repeating it with the same id removes no key a second time.
func (c *Client) RemoveOnce(ctx context.Context, filter, eventID string, keys ...string) (removed int, err error) {
	if err := checkName("a request id", eventID); err != nil {
		return 0, err
	}
	return c.write(ctx, opRemove, part{filter: filter, id: eventID}, keys)
}

// write returns how many of the keys were flagged.
func (c *Client) write(ctx context.Context, op int, to part, keys []string) (count int, err error) {
	flags := make([]bool, len(keys))
	err = c.inParts(ctx, op, to, keys, flags, nil)
	for _, flag := range flags {
		if flag {
			count++
		}
	}
	return count, err
}

func invert(flags []bool) []bool {
	for i, flag := range flags {
		flags[i] = !flag
	}
	return flags
}
