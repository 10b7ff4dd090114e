package resp

import (
	"errors"
	"maps"
	"slices"
)

const errNoAuth = "NOAUTH Authentication required."

var errTooLargeBeforeAuth = errors.New("ERR Protocol error: send AUTH before a large command")

// Commands returns the names of the commands, in lower case. Each needs an access.Command rule.
func Commands() []string { return slices.Sorted(maps.Keys(commands)) }

// refresh looks up what the client may do, for the commands that have just been read.
func (c *conn) refresh() {
	if c.grant = c.caller.Grant(); c.grant.Known() {
		c.place.Trust()
	}
	c.place.Touch()
}

// permitted is allow for the filter that a command names first.
func (c *conn) permitted(args [][]byte) bool {
	var filter string
	if len(args) > 1 {
		filter = view(args[1])
	}
	return c.allow(filter)
}

// allow reports whether the client may run the last command on a filter, and replies only to refuse.
func (c *conn) allow(filter string) bool {
	err := c.grant.Allow(c.lastRule, filter)
	switch {
	case err == nil:
		return true
	case c.grant.Known():
		c.fail("NOPERM " + err.Error())
	default:
		c.fail(errNoAuth)
	}
	return false
}

// signIn serves AUTH and HELLO, and replies only if it fails. The password is a
// token, whatever the user's name. Without tokens it is like a Redis without a
// password, which knows one user and takes any password for it.
func (c *conn) signIn(user, password []byte) bool {
	caller := c.policy.Caller(view(password))
	if !caller.Grant().Known() || c.policy == nil && string(user) != "default" {
		c.out.error(errWrongPassword)
		return false
	}
	c.caller = caller
	c.refresh()
	return true
}
