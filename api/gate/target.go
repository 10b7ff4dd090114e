package gate

import (
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

// target is a visitor's path, split and then decoded, and its query as it was sent.
type target struct {
	segments []string
	query    string
}

// parseTarget fails for a path that servers split, clean or decode in different ways.
func parseTarget(raw string) (t target, ok bool) {
	if !strings.HasPrefix(raw, "/") || strings.Contains(raw, "#") {
		return t, false
	}
	path, query, _ := strings.Cut(raw, "?")
	if strings.Contains(path, "//") {
		return t, false
	}
	t = target{segments: strings.Split(path[1:], "/"), query: query}
	for i, segment := range t.segments {
		if segment, ok = decode(segment); !ok || segment == "." || segment == ".." {
			return t, false
		}
		t.segments[i] = segment
	}
	return t, true
}

// decode undoes percent-encoding once, and leaves "+" alone. It fails if the
// result has a separator or a control character, or is not UTF-8.
func decode(raw string) (string, bool) {
	if strings.Contains(raw, "+") && strings.Contains(strings.ToUpper(raw), "%2B") {
		return "", false // A backend may read it as neither all pluses nor all spaces.
	}
	text, err := url.PathUnescape(raw)
	return text, err == nil && !strings.ContainsFunc(text, func(c rune) bool {
		return c == '/' || c == '\\' || c == ';' || c == utf8.RuneError || unicode.IsControl(c)
	})
}

// parameter returns the value of a query parameter. It is unclear if the query
// has the name twice, counting ID and id[] as id: backends take the first, the last or all.
func (t target) parameter(name string) (value string, found fit) {
	if strings.Contains(t.query, ";") {
		return "", unclear
	}
	for pair := range strings.SplitSeq(t.query, "&") {
		rawName, rawValue, _ := strings.Cut(pair, "=")
		other, err := url.QueryUnescape(rawName)
		if err != nil {
			return "", unclear
		}
		if base, _, _ := strings.Cut(other, "["); !strings.EqualFold(other, name) && !strings.EqualFold(strings.TrimSpace(base), name) {
			continue
		}
		var ok bool
		if value, ok = decode(rawValue); !ok || other != name || found == fits {
			return "", unclear
		}
		found = fits
	}
	return value, found
}
