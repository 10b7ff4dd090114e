package catalog

import storage "github.com/bloomery-dev/bloomery/proto/bloomery/storage/v1"

// clock is the log's own time, by which journals and remove requests age. It may
// lag real time, which only keeps them longer, but it never runs ahead.
type clock struct {
	reading int64
	// wall is the wall time of the last command, or zero if the clock has not started.
	wall int64
}

// advance moves the clock on for a command. The proposer's reading does not jump
// with its wall clock, and the wall clock stops a proposer that read too much.
func (c *clock) advance(command *storage.Command) {
	if c.wall == 0 {
		c.reading = command.GetTime()
	} else {
		c.reading += max(0, min(command.GetClock()-c.reading, command.GetTime()-c.wall))
	}
	if !isFormat1(command) {
		c.wall = command.GetTime()
	}
}

// wallTime returns the latest wall time that a past reading can stand for. Zero stays zero.
func (c *clock) wallTime(reading int64) int64 {
	if c.wall == 0 || reading == 0 {
		return reading
	}
	return c.wall - (c.reading - reading)
}

// Clock returns the reading of the log's clock as of the last command.
func (c *Catalog) Clock() int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.clock.reading
}
