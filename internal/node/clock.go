package node

import (
	"sync/atomic"
	"time"
)

// maxLead is how far a node's reading may be ahead of a command that is being applied.
const maxLead = time.Second

// logClock is this node's reading of the log's clock: what that showed at the
// last command, plus the uptime since.
type logClock struct {
	uptime func() time.Duration
	offset atomic.Int64
}

// now is never zero, which in a command stands for no reading.
func (c *logClock) now() int64 { return max(1, c.offset.Load()+int64(c.uptime())) }

// follow takes the reading of the log's clock after a command or a snapshot.
func (c *logClock) follow(reading int64) {
	offset := reading - int64(c.uptime())
	if lead := c.offset.Load() - offset; lead < 0 || lead > int64(maxLead) {
		c.offset.Store(offset)
	}
}
