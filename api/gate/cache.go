package gate

import (
	"fmt"
	"net/url"
	"strings"
	"sync"
)

// The bounds of a rulesCache. A site has a handful of short configurations.
const (
	maxCachedRules = 256
	maxCachedBytes = 2 << 10
)

// rulesCache keeps parsed rules by their text, and starts over when it is full.
type rulesCache struct {
	mu     sync.RWMutex
	parsed map[string]rules
}

func (c *rulesCache) parse(text string) (rules, error) {
	c.mu.RLock()
	r, ok := c.parsed[text]
	c.mu.RUnlock()
	if ok {
		return r, nil
	}
	text = strings.Clone(text) // The rules point into it, and must not pin the request.
	r, err := parseQuery(text)
	if err == nil && len(text) <= maxCachedBytes {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.parsed == nil || len(c.parsed) == maxCachedRules {
			c.parsed = map[string]rules{}
		}
		c.parsed[text] = r
	}
	return r, err
}

func parseQuery(query string) (rules, error) {
	parameters, err := url.ParseQuery(query)
	if err != nil {
		return rules{}, fmt.Errorf("the gate's parameters cannot be read: %w", err)
	}
	return parseRules(parameters)
}
