package gate

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

// rules are the gate's parameters. They do not change once parsed.
type rules struct {
	routes []route
	// except holds the words of fixed paths.
	except      []string
	deny        int
	shadow      bool
	denyInvalid bool
}

// parseRules refuses whatever it does not know: a mistyped "except" or "shadow"
// would otherwise stop requests that were meant to pass.
func parseRules(parameters url.Values) (rules, error) {
	r := rules{deny: http.StatusNotFound}
	for _, name := range slices.Sorted(maps.Keys(parameters)) {
		values := parameters[name]
		if len(values) > 1 && name != "route" && name != "except" {
			return rules{}, fmt.Errorf("the parameter %.200q is repeated: give it once", name)
		}
		for _, value := range values {
			if err := r.set(name, value); err != nil {
				return rules{}, err
			}
		}
	}
	if len(r.routes) == 0 {
		return rules{}, errors.New("the parameter route is missing: give one such as route=/products/:key")
	}
	return r, nil
}

func (r *rules) set(name, value string) (err error) {
	switch name {
	case "route":
		parsed, err := parseRoute(value)
		if err != nil {
			return fmt.Errorf("the route %.200q %w", value, err)
		}
		r.routes = append(r.routes, parsed)
	case "except":
		// A whole path such as /products/new counts by its words, which can only let more through.
		for word := range strings.FieldsFuncSeq(value, func(c rune) bool { return c == ',' || c == '/' }) {
			r.except = append(r.except, strings.TrimSpace(word))
			r.except = append(r.except, strings.Fields(word)...)
		}
	case "deny":
		if r.deny, _ = strconv.Atoi(value); r.deny != http.StatusForbidden && r.deny != http.StatusNotFound {
			return errors.New("the parameter deny must be 403 or 404")
		}
	case "shadow":
		if r.shadow, err = strconv.ParseBool(value); err != nil {
			return errors.New("the parameter shadow must be true or false")
		}
	case "invalid":
		if r.denyInvalid = value == "deny"; !r.denyInvalid && value != "pass" {
			return errors.New("the parameter invalid must be deny or pass")
		}
	default:
		return fmt.Errorf("the parameter %.200q is unknown: there are route, except, deny, shadow and invalid", name)
	}
	return nil
}

// keysOf returns the key by each route that a request target fits, or else why there is none to judge.
func (r *rules) keysOf(raw string) (keys []string, otherwise Verdict) {
	t, ok := parseTarget(raw)
	if !ok {
		return nil, Ambiguous
	}
	for i := range r.routes {
		route := &r.routes[i]
		key, fit := route.keyOf(t)
		switch {
		case fit == unclear:
			return nil, Ambiguous
		case fit == misfit:
		case r.excepts(key) || r.excepts(route.prefix+key+route.suffix):
			return nil, Excepted
		default:
			keys = append(keys, key)
		}
	}
	return keys, NoRoute
}

// excepts ignores case and suffixes, as many routers do.
func (r *rules) excepts(key string) bool {
	for stem := range stems(key) {
		if slices.ContainsFunc(r.except, func(word string) bool { return strings.EqualFold(word, stem) }) {
			return true
		}
	}
	return false
}
