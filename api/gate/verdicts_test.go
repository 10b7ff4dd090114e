package gate_test

import (
	"net/http"
	"strings"
	"testing"
)

// verdicts lists, for each of the gate's URLs, the visitors' targets by the verdict that they get.
var verdicts = map[string]map[string][]string{
	"text?route=/p/:key": {
		"maybe": {
			"/p/7", "/p/007", "/p/+7", "/p/%37", "/p/7%20", "/p/7?x=9", "/%70/7", "/p/7.json", "/p/007.JSON", "/p/v1.2", "/p/v1.2.xml",
			"/p/" + uuid, "/p/" + strings.ToUpper(uuid), "/p/" + strings.ReplaceAll(uuid, "-", ""), "/p/%7B" + uuid + "%7D",
			"/p/red%20shoe", "/p/red+shoe", "/p/c++", "/p/c%2B%2B", "/p/caf%C3%A9", "/p/café", "/p/50%25", "/p/7%3F",
		},
		"absent":   {"/p/9", "/p/009", "/p/9.json", "/p/9?id=7", "/p/9?next=%2Fa;b", "/p/%2537", "/p/Red%20shoe", "/p/new", "/p/...", "/p/9%3F"},
		"no-route": {"/", "/p", "/p/", "/p/9/", "/p/9/reviews", "/P/9", "/q/9", "/x/p/9", "/p?9"},
		"ambiguous": {
			"/p/a%2Fb", "/p/a%2fb", "/p/.", "/p/..", "/p/%2e%2E", "/q/../p/9", "/p/9;v=1", "/p/9%3Bv", "/p/9#top", "/p/9?a#b", "//p/9", "/p//9",
			`/p/9\7`, "/p/9%5C7", "/p/9%00", "/p/9%0A", "/p/50%", "/p/%zz", "/p/caf%E9", "/p/c%2B%2B+book", "p/9", "*", "http://shop.test/p/9",
			"/p/x" + strings.Repeat(".x", 100),
		},
		"unreadable": {"/p/" + strings.Repeat("x", 64<<10+1)},
	},
	"ci?route=/p/:key": {"maybe": {"/p/ANNA", "/p/007"}, "absent": {"/p/bob"}},
	"integer?route=/p/:key": {
		"maybe":      {"/p/007", "/p/7.json", "/p/7-red-shoe"},
		"absent":     {"/p/9", "/p/-7", "/p/+9", "/p/" + strings.Repeat("9", 32)},
		"unreadable": {"/p/abc", "/p/9-red-shoe", "/p/9.json"},
	},
	"integer?route=/p/:key&invalid=deny&except=new": {
		"maybe":     {"/p/7", "/p/7.json", "/p/%207", "/p/7-red-shoe", "/p/0x7"},
		"absent":    {"/p/9"},
		"invalid":   {"/p/abc", "/p/9.json", "/p/" + uuid},
		"excepted":  {"/p/new"},
		"ambiguous": {"/p/abc;x"},
	},
	"integer?route=/p/:key&invalid=pass": {"unreadable": {"/p/abc"}},
	"uuid?route=/p/:key": {
		"maybe":      {"/p/" + strings.ToUpper(uuid)},
		"absent":     {"/p/4" + uuid[1:], "/p/" + strings.Repeat("0", 32)},
		"unreadable": {"/p/9"},
	},
	"empty?route=/p/:key&invalid=deny": {"empty": {"/p/9", "/p/abc"}},
	"nope?route=/p/:key":               {"unknown-filter": {"/p/9"}},

	"text?route=/p/:key&except=new,%20search,sitemap.xml&except=/p/top": {
		"excepted": {"/p/new", "/p/NEW", "/p/%6eew", "/p/search?q=1", "/p/search.json", "/p/search.csv.gz", "/p/new:preview", "/p/sitemap.xml", "/p/top"},
		"absent":   {"/p/newer", "/p/sitemap"},
	},
	"text?route=/p/:key/*": {
		"maybe":     {"/p/7/reviews"},
		"absent":    {"/p/9/", "/p/9/reviews", "/p/9/reviews/7"},
		"no-route":  {"/p/9"},
		"ambiguous": {"/p/9/../7", "/p/9/%2E%2E/7", "/p/9/..%2F7", "/p/9/..;/7"},
	},
	"text?route=/p/:key/":                  {"absent": {"/p/9/"}, "no-route": {"/p/9", "/p/9/x"}},
	"text?route=/s/:shop/p/:key":           {"maybe": {"/s/9/p/7"}, "absent": {"/s/7/p/9"}, "no-route": {"/s/p/9"}},
	"text?route=/p/:key&route=/v2/p/:key":  {"absent": {"/p/9", "/v2/p/9"}, "maybe": {"/v2/p/7"}},
	"text?route=/p/:key/*&route=/p/x/:key": {"maybe": {"/p/x/7"}, "absent": {"/p/x/9"}},
	"text?route=/caf%25C3%25A9/:key":       {"absent": {"/caf%C3%A9/9"}},
	"integer?route=/item-:key.html&except=item-0.html": {
		"maybe":    {"/item-7.html"},
		"absent":   {"/item-9.html"},
		"no-route": {"/item-9", "/9.html", "/item-.html"},
		"excepted": {"/item-0.html"},
	},
	"text?route=/p?id=:key": {
		"maybe":    {"/p?id=7", "/p?a=9&id=%37", "/p?id=red+shoe", "/p?id=red%20shoe", "/p?id=c++", "/p?id=c%2B%2B", "/p?id=+7", "/p?%69d=7"},
		"absent":   {"/p?id=9", "/p?id=9&xid=7&next=%2F", "/p?id=blue+shoe"},
		"no-route": {"/p", "/p?id=", "/p?id", "/p?x=9", "/p/?id=9"},
		"ambiguous": {
			"/p?id=9&id=7", "/p?id=7&id=9", "/p?id=9&%69d=7", "/p?id=9&ID=7", "/p?id=9&id[]=7", "/p?id=9&+id=7",
			"/p?id=9&a=1;id=7", "/p?id=%zz", "/p?id=9#x", "/p?id=c%2B%2B+book",
		},
	},
	"text?route=/index.php?page=item%26id=:key": {"absent": {"/index.php?id=9&page=item"}, "no-route": {"/index.php?page=user&id=9", "/index.php?id=9"}},
}

func TestVerdicts(t *testing.T) {
	g := stocked(t).Gate()
	for url, groups := range verdicts {
		for verdict, targets := range groups {
			stop, deny := http.StatusNoContent, http.StatusNoContent
			if verdict == "absent" || verdict == "invalid" {
				stop, deny = http.StatusNotFound, http.StatusForbidden
			}
			for _, target := range targets {
				want(t, g, question("/gate/"+url, "GET", target), stop, verdict)
				want(t, g, question("/gate/"+url+"&shadow=false", "HEAD", target), stop, verdict)
				want(t, g, question("/gate/"+url+"&deny=403", "GET", target), deny, verdict)
				want(t, g, question("/gate/"+url+"&shadow=true", "GET", target), http.StatusNoContent, verdict)
			}
		}
	}
}

func TestOnlyReadsAreStopped(t *testing.T) {
	g := stocked(t).Gate()
	for _, method := range []string{"POST", "PUT", "PATCH", "DELETE", "OPTIONS", "get"} {
		want(t, g, question("/gate/text?route=/p/:key", method, "/p/9"), http.StatusNoContent, "other-method")
	}
}

func TestMistakesPass(t *testing.T) {
	g := stocked(t).Gate()
	urls := []string{"/gate/text", "/gate/?route=/p/:key", "/gaet/text?route=/p/:key", "/gate/%00?route=/p/:key", "/gate/text?rout=/p/:key"}
	for _, route := range []string{"", "p/:key", "/p/:id", "/p/{key}", "/p/:keys", "/:key/:key", "/*/:key", "/p/:key*", "/p?id=7"} {
		urls = append(urls, "/gate/text?route="+route, "/gate/text?route=/p/:key&route="+route)
	}
	for _, parameter := range []string{"exclude=9", "shadow", "shadow=yes", "deny=500", "deny=", "invalid=x", "shadow=true&shadow=false", "a;b", "except=%zz"} {
		urls = append(urls, "/gate/text?route=/p/:key&"+parameter)
	}
	for _, url := range urls {
		want(t, g, question(url, "GET", "/p/9"), http.StatusNoContent, "misconfigured")
	}
	for _, header := range []string{"X-Forwarded-Uri", "X-Forwarded-Method"} {
		r := question("/gate/text?route=/p/:key", "GET", "/p/9")
		for _, values := range [][]string{nil, {""}, {r.Header.Get(header), r.Header.Get(header)}} {
			r.Header[header] = values
			want(t, g, r, http.StatusNoContent, "misconfigured")
		}
	}
}
