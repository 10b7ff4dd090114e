// Package bell wakes a goroutine that looks for its own work.
package bell

// Bell delivers once for any number of rings since it last did.
type Bell chan struct{}

// New returns a bell that has not rung.
func New() Bell { return make(Bell, 1) }

// Ring never waits.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}
