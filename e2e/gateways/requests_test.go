//go:build e2e

package gateways

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
)

func (s *site) wantForwarded(target, as string) {
	s.t.Helper()
	if r := s.get(target); !r.passed() || r.header.Get("Backend-Target") != as {
		s.t.Errorf("%s should reach the backend as %s: %+v", target, as, r)
	}
}

func TestE2ERequestsArriveUnchanged(t *testing.T) {
	gate := startGate(t)
	for gateway := range gateways {
		t.Run(gateway, func(t *testing.T) {
			s := startSite(t, gateway, gate)
			targets := []string{"", "/7?a=%2F+b&c=%20&d", "/caf%C3%A9", "/a%20b", "/a+b", "/b%20", "/a%2541", "/a%3Fb", "/c%2B%2B+book", "/9%0D%0AX:%20y"}
			if gateway != "traefik" { // It cleans every path.
				targets = append(targets, "/%37", "/caf%c3%a9", "/7/../9", "/7/%2E%2E/9", "/7%2F..%2F9", "//9")
			}
			for _, target := range targets {
				s.wantForwarded("/products"+target, "/products"+target)
			}
			for _, target := range []string{"/products/%39", "/products/th%C3%A9", "/products/9?next=//a/./b%2F"} {
				s.awaitStop(http.MethodGet, target, nil)
			}

			for _, method := range []string{http.MethodPost, http.MethodPut, http.MethodGet} {
				for _, body := range []string{"a=1", strings.Repeat("0123456789", 90_000)} {
					for _, reader := range []io.Reader{strings.NewReader(body), io.MultiReader(strings.NewReader(body))} {
						r := s.stream(method, "/products/7", reader, http.Header{"Expect": {"100-continue"}})
						if !r.passed() || !strings.HasPrefix(r.saw, method) || r.header.Get("Backend-Digest") != digest(body) {
							t.Errorf("a %s of %d bytes from a %T: %+v", method, len(body), reader, r)
						}
					}
				}
			}
			if r := s.send(http.MethodHead, "/products/7", "", nil); r.saw != `HEAD "" 0` {
				t.Errorf("a HEAD: %+v", r)
			}
			if r := s.get("/products/7?gone"); r.status != http.StatusNotFound || r.body != "sold out\n" || r.header.Get("Cache-Control") != "" {
				t.Errorf("the backend's own 404: %+v", r)
			}
			if r := s.get("/products/7?crash"); r.status != http.StatusBadGateway {
				t.Errorf("a backend that fails: %+v", r)
			}
		})
	}
}

func TestE2ETheRewrittenKeyIsJudged(t *testing.T) {
	gate := startGate(t)
	const old = `location ~ ^/products/old-(?<id>\d+)$ `
	for name, edits := range map[string][]string{
		"nginx/server":     nginxServer(`rewrite ^/products/old-(\d+)$ /products/$1 last;`),
		"nginx/last":       nginxLocation(`rewrite ^/products/old-(\d+)$ /products/$1 last;`),
		"nginx/break":      nginxLocation(`rewrite ^/products/old-(\d+)$ /products/$1 break;`),
		"nginx/try_files":  nginxServer(old + "{ try_files $uri /products/$id; }"),
		"nginx/error_page": nginxServer(old + "{ error_page 418 = /products/$id; return 418; }"),
		"caddy/rewrite":    caddySite(`@old path_regexp ^/products/old-(\d+)$` + "\nrewrite @old /products/{re.1}"),
		"caddy/uri":        caddySite("uri path_regexp /(o|%6F)ld- /"),
		"traefik/regex":    traefikRouter(`{replacePathRegex: {regex: '^/products/old-(\d+)$', replacement: '/products/$1'}}`),
	} {
		t.Run(name, func(t *testing.T) {
			gateway, _, _ := strings.Cut(name, "/")
			s := startSite(t, gateway, gate, edits...)
			s.wantForwarded("/products/old-5", "/products/5")
			s.wantForwarded("/products/%6Fld-5", "/products/5")
			s.awaitStop(http.MethodGet, "/products/old-9", nil)
		})
	}
}

func TestE2EAPathThatIsRewrittenAwayPasses(t *testing.T) {
	gate := startGate(t)
	for gateway, edits := range map[string][]string{
		"nginx":   nginxLocation("rewrite ^/products/9$ /archive/9 break;"),
		"caddy":   caddySite("rewrite /products/9 /archive/9"),
		"traefik": traefikRouter("{replacePathRegex: {regex: '^/products/9$', replacement: /archive/9}}"),
	} {
		t.Run(gateway, func(t *testing.T) {
			startSite(t, gateway, gate, edits...).wantForwarded("/products/9", "/archive/9")
		})
	}
}

func TestE2ETraefikServesTheHomeOfAStrippedPrefix(t *testing.T) {
	s := startSite(t, "traefik", startGate(t), traefikRouter("{stripPrefix: {prefixes: [/shop]}}")...)
	s.wantForwarded("/shop", "/")
	s.awaitStop(http.MethodGet, "/shop/products/9", nil)
}

func TestE2ENginxKeepsTheSitesPagesAndHeaders(t *testing.T) {
	const (
		header = "add_header X-Site shop always;"
		repeat = "add_header Bloomery-Verdict $bloomery_stop always; add_header Cache-Control $bloomery_cache_control always;"
		pages  = "error_page 403 404 502 /sorry; location = /sorry { return 200 sorry; }"
	)
	gate := startGate(t)
	for name, edits := range map[string][]string{
		"http":   slices.Concat(nginxHTTP(header), nginxServer(pages+"proxy_intercept_errors on;")),
		"server": nginxServer(header + repeat + pages + "proxy_intercept_errors on;"),
	} {
		t.Run(name, func(t *testing.T) {
			s := startSite(t, "nginx", gate, edits...)
			if r := s.get("/products/7"); !r.passed() || r.header.Get("X-Site") != "shop" || r.header.Get("Bloomery-Verdict") != "" {
				t.Errorf("a product: %+v", r)
			}
			for query, status := range map[string]int{"private": 403, "gone": 404, "crash": 502} {
				if r := s.get("/products/7?" + query); r.status != status || r.body != "sorry" || r.header.Get("X-Site") != "shop" {
					t.Errorf("?%s: %+v", query, r)
				}
			}
			r := s.awaitStop(http.MethodGet, "/products/9", nil)
			if r.body != "sorry" || r.header.Get("X-Site") != "shop" || r.header.Get("Cache-Control") != "no-store" || r.header.Get("Bloomery-Verdict") != "absent" {
				t.Errorf("a stop: %+v", r)
			}
		})
	}
	t.Run("a page among the products", func(t *testing.T) {
		s := startSite(t, "nginx", gate, nginxServer("error_page 404 /products/not-found;")...)
		eventually(t, "a stop shows the page", func() bool {
			r := s.get("/products/9")
			return r.status == http.StatusNotFound && r.header.Get("Backend-Target") == "/products/not-found"
		})
	})
}

// With these settings, a question to the gate would share its place in the cache with the page.
func TestE2ENginxDoesNotCacheTheGatesAnswers(t *testing.T) {
	s := startSite(t, "nginx", startGate(t), nginxHTTP(`proxy_cache_path cache keys_zone=pages:1m; proxy_cache pages;
		proxy_cache_key $request_uri; proxy_cache_valid any 1m; proxy_ignore_headers Cache-Control;`)...)
	for range 2 {
		s.wantForwarded("/products/7", "/products/7")
		s.awaitStop(http.MethodGet, "/products/9", nil)
	}
}
