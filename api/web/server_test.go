package web_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/bloomery-dev/bloomery/api"
	"github.com/bloomery-dev/bloomery/api/gate"
	"github.com/bloomery-dev/bloomery/api/web"
	"github.com/bloomery-dev/bloomery/internal/node"
)

// startLoading serves a node that has not read its data folder.
func startLoading(t *testing.T) (*web.Server, *site) {
	logger := slog.New(slog.NewTextHandler(t.Output(), nil))
	n := node.New(node.Config{Logger: logger})
	services := api.NewServer(n, logger)
	t.Cleanup(services.Stop)
	server, err := web.NewServer(services, gate.New(n, logger), logger)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	served := make(chan error)
	go func() { served <- server.Serve(listener) }()
	t.Cleanup(func() {
		server.Shutdown(context.Background())
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return server, &site{listener.Addr().String(), t, http.Header{}}
}

func TestLoadingNodeIsUnavailable(t *testing.T) {
	_, s := startLoading(t)
	s.want("PUT /v1/filters/p", settings, 503, `"reason":"UNAVAILABLE"`)
	s.want("POST /v1/cluster/members", `{"name": "b", "address": "127.0.0.1:1"}`, 503, `"reason":"UNAVAILABLE"`)
	for _, request := range []string{
		"GET /v1/filters", "GET /v1/filters/p", "DELETE /v1/filters/p", "POST /v1/filters/p/check", "POST /v1/filters/p/add",
		"POST /v1/filters/p/remove", "POST /v1/filters/p/pause", "POST /v1/filters/p/resume", "POST /v1/snapshot",
		"GET /v1/cluster", "DELETE /v1/cluster/members/b", "POST /v1/cluster/digest",
	} {
		s.want(request, "", 503, `"reason":"UNAVAILABLE"`)
	}
}

func TestShutdownCutsOffASlowRequest(t *testing.T) {
	server, s := startLoading(t)
	conn, err := net.Dial("tcp", s.addr)
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	fmt.Fprint(conn, "POST /v1/filters/p/add HTTP/1.1\r\nHost: localhost\r\nExpect: 100-continue\r\nContent-Length: 100\r\n\r\n")
	replies := bufio.NewReader(conn)
	if line, err := replies.ReadString('\n'); !strings.Contains(line, "100 Continue") {
		t.Fatalf("the handler is not waiting for the body: %q, %v", line, err)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	server.Shutdown(ctx)
	_ = conn.SetReadDeadline(time.Now().Add(10 * time.Second))
	if _, err := io.ReadAll(replies); err != nil {
		t.Errorf("the connection is still open: %v", err)
	}
}
