//go:build e2e

package gateways

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
)

// rawReply is an HTTP reply, whose connection closes after it.
func rawReply(status int, header, body string) string {
	return fmt.Sprintf("HTTP/1.1 %d X\r\nConnection: close\r\nContent-Length: %d\r\n%s\r\n%s", status, len(body), header, body)
}

// A stand-in for the gate shows what each gateway tells it, and can answer as the gate never does.
func TestE2EGatewaysWithholdCredentialsAndPassOnErrors(t *testing.T) {
	const page = "<p>not the gate</p>"
	replies := []string{
		"", "nonsense\r\n\r\n", "HTTP/1.1 404 Not",
		rawReply(http.StatusNoContent, "X-User: gate\r\nSet-Cookie: gate=1\r\n", ""),
		rawReply(http.StatusOK, "", strings.Repeat(page, 1000)),
		rawReply(http.StatusOK, "X-Accel-Redirect: /products/9?private\r\n", ""),
		rawReply(http.StatusFound, "Location: /elsewhere\r\n", ""),
		rawReply(http.StatusUnauthorized, "WWW-Authenticate: Basic realm=gate\r\n", page),
		rawReply(http.StatusInternalServerError, "Bloomery-Verdict: absent\r\n", ""),
	}
	for _, status := range []int{200, 206, 304, 400, 403, 408, 418, 429, 444, 499, 500, 503, 599, 600} {
		replies = append(replies, rawReply(status, "", page))
	}
	for gateway := range gateways {
		t.Run(gateway, func(t *testing.T) {
			var next, sent atomic.Pointer[string]
			gate := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if r.URL.Path == "/healthz" {
					return
				}
				body, _ := io.ReadAll(r.Body)
				if told := fmt.Sprint(r.Header, string(body)); strings.Contains(told, "secret") {
					t.Errorf("the gate was told %s", told)
				}
				conn, _, err := http.NewResponseController(w).Hijack()
				if err != nil {
					t.Error(err)
					return
				}
				defer conn.Close()
				sent.Store(next.Load())
				_, _ = io.WriteString(conn, *sent.Load()) // The gateway need not read it all.
			}))
			defer gate.Close()
			s := startSite(t, gateway, gate.Listener.Addr().String())
			visitor := http.Header{"Authorization": {"Bearer secret"}, "Cookie": {"session=secret"}, "X-Api-Key": {"secret"}}
			for _, answer := range replies {
				next.Store(&answer)
				eventually(t, "the gate is asked", func() bool {
					r := s.send(http.MethodGet, "/products/7", "secret", visitor)
					if !r.passed() || r.saw != `GET "Bearer secret" 6` || strings.Contains(fmt.Sprint(r), "gate") {
						t.Fatalf("after %.60q from the gate: %+v", answer, r)
					}
					return sent.Load() == &answer
				})
			}
		})
	}
}

func TestE2EGatewaysPassIfAnotherServerHasTheGatesPort(t *testing.T) {
	stranger := httptest.NewServer(http.NotFoundHandler())
	defer stranger.Close()
	for gateway := range gateways {
		t.Run(gateway, func(t *testing.T) {
			s := startSite(t, gateway, stranger.Listener.Addr().String())
			if gateway == "traefik" {
				eventually(t, "the first health check fails", func() bool { return s.get("/products/7").passed() })
			}
			s.wantUp("with another server", "9")
		})
	}
}
