package gate

import (
	"cmp"
	"errors"
	"net/http"
	"strings"
)

// Prefix is the gate's path, up to the filter's name.
const Prefix = "/gate/"

const (
	targetHeader = "X-Forwarded-Uri"
	methodHeader = "X-Forwarded-Method"
	// reasonHeader explains a pass. A stop has none, since gateways show a stop's headers to the visitor.
	reasonHeader = "Bloomery-Reason"
)

var (
	errHeaders = errors.New("the gateway must send " + targetHeader + " and " + methodHeader + ", once each")
	// errPath does not quote the path: a gateway that fails to rewrite it sends the visitor's, with its key.
	errPath = errors.New("the gateway asked at another path than " + Prefix + "FILTER")
)

// FromGateway reports whether r looks like a question for the gate, whatever its path.
func FromGateway(r *http.Request) bool {
	return (r.Method == http.MethodGet || r.Method == http.MethodHead) && len(r.Header[targetHeader])+len(r.Header[methodHeader]) > 0
}

// ServeHTTP answers 204, or the status of a stop, with no body. It takes any
// path: one outside Prefix is a mistake in the gateway, and passes.
func (g *Gate) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var q question
	targets, methods := r.Header[targetHeader], r.Header[methodHeader]
	switch filter, ok := strings.CutPrefix(r.URL.Path, Prefix); {
	case !ok:
		q.flaw = errPath
	case len(targets) != 1 || len(methods) != 1 || targets[0] == "" || methods[0] == "":
		q.filter, q.flaw = filter, errHeaders
	default:
		q.filter, q.target, q.method = filter, targets[0], methods[0]
		q.rules, q.flaw = g.cache.parse(r.URL.RawQuery)
	}

	ruling, header := g.decide(r.Context(), &q), w.Header()
	header[verdictHeader] = []string{ruling.verdict.String()}
	header["Cache-Control"] = []string{"no-store"}
	if ruling.why != "" {
		header.Set(reasonHeader, ruling.why)
	}
	w.WriteHeader(cmp.Or(ruling.status, http.StatusNoContent))
}
