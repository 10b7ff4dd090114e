package suite

import (
	"context"
	"fmt"
	"io"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/bench/internal/rig"
)

// gate measures a flood of unknown ids through nginx, beside nginx without the gate.
// The backend is nginx's own "return 200", so the figures are the gate's cost and none of its savings.
func (s suites) gate() []harness.Cell {
	const members, perSecond = 0.01, 2000
	d := s.Base()
	about := func(how string) string {
		return fmt.Sprintf("%s, 99%% misses; nginx shares the server's core, and its backend does no work; %v", how, d)
	}
	return []harness.Cell{{
		Name: "gate/flood", About: about("64 connections"),
		Setup: func(t *harness.T) []harness.Side {
			return s.loops(t, gateway.Callers, d.Mix(1, members), s.proxies(t, d)...)
		},
	}, {
		Name: "gate/steady", About: about(fmt.Sprintf("%d requests a second", perSecond)),
		Setup: func(t *harness.T) (sides []harness.Side) {
			pool := d.Mix(1, members)
			for _, target := range s.proxies(t, d) {
				side := steady(t, target, pool, perSecond, s.idle(t))
				side.Round() // It opens the connections.
				sides = append(sides, side)
			}
			return sides
		},
	}}
}

// proxies returns nginx with the gate, and without.
func (s suites) proxies(t *harness.T, d load.Dataset) []load.Target {
	server := s.Loaded(t, d)
	site := string(harness.Must(os.ReadFile(s.NginxConf)))
	site = swap(swap(site, "127.0.0.1:7421", server.HTTP), "/gate/products?", "/gate/"+d.Filter(0)+"?")
	gated, gatedCalls := s.nginx(t, site)
	open, openCalls := s.nginx(t, swap(swap(site, `try_files "" @bloomery;`, ""), `if ($bloomery_path = "") {`+"\n        }", ""))
	with := server.Target(gatedCalls)
	with.CPU = func() time.Duration { return server.CPU() + gated.CPU() }
	return []load.Target{with, {Name: "nginx alone", Call: openCalls, Mute: true, CPU: open.CPU}}
}

func swap(site, old, replacement string) string {
	if !strings.Contains(site, old) {
		harness.Failf("--nginx-conf has no %q", old)
	}
	return strings.ReplaceAll(site, old, replacement)
}

const nginxMain = `daemon off;
master_process off;
pid nginx.pid;
events { worker_connections 1024; }
http {
    access_log off;
    keepalive_requests 1000000;
    client_body_temp_path temp;
    proxy_temp_path temp;
    fastcgi_temp_path temp;
    uwsgi_temp_path temp;
    scgi_temp_path temp;
    server { listen %s; return 200; }
%s
}
`

// nginx serves a site on free ports. Its calls answer "maybe" for a request that reached the backend.
func (s suites) nginx(t *harness.T, site string) (*rig.Process, load.Call) {
	dir, addrs := s.TempDir(t), rig.FreeAddresses(2)
	front, backend, file := addrs[0], addrs[1], filepath.Join(dir, "nginx.conf")
	site = swap(swap(site, "127.0.0.1:8000", front), "127.0.0.1:8080", backend)
	harness.Check(os.WriteFile(file, fmt.Appendf(nil, nginxMain, backend, site), 0o600))
	process := s.Start(t, s.ServerCore, s.Nginx, "-p", dir, "-c", file, "-e", "stderr")
	process.AwaitPort(t, front)
	transport := &http.Transport{MaxConnsPerHost: gateway.Callers, MaxIdleConnsPerHost: gateway.Callers, DisableCompression: true}
	t.Cleanup(transport.CloseIdleConnections)
	return process, func(ctx context.Context, _ string, keys []string, maybe []bool) error {
		status, header, err := get(ctx, transport, "http://"+front+"/products/"+keys[0], nil)
		if err != nil {
			return err
		}
		if maybe[0] = status == http.StatusOK; !maybe[0] && header.Get("Bloomery-Verdict") != "absent" {
			return fmt.Errorf("nginx answered %d", status)
		}
		return nil
	}
}

// get makes a request, and discards the reply's body.
func get(ctx context.Context, transport http.RoundTripper, url string, header http.Header) (status int, reply http.Header, err error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return 0, nil, err
	}
	maps.Copy(request.Header, header)
	response, err := transport.RoundTrip(request)
	if err != nil {
		return 0, nil, err
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return response.StatusCode, response.Header, err
}
