//go:build e2e

package status

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// browser is a tab of headless Chromium.
type browser struct {
	t   *testing.T
	ctx context.Context
}

// open shows a status page. The test fails on an exception or a breach of the content policy.
func open(t *testing.T, addr string) browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1280, 900),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	b, ended := browser{t, ctx}, make(chan struct{})
	console := chromedp.Console(ctx)
	go func() {
		defer close(ended)
		for message, err := range console {
			if err != nil {
				return
			}
			// Tests cause refusals and lost connections on purpose.
			if !strings.HasPrefix(message.Text, "Failed to load resource") && (message.Type == chromedp.ConsoleException || message.Type == "error") {
				t.Errorf("the console says: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-ended })
	b.do(chromedp.Navigate("http://" + addr + "/"))
	return b
}

func (b browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func (b browser) eval(expression string) string {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	check(b.t, err)
	return value
}

func (b browser) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

// enter types text over what a field holds.
func (b browser) enter(id, text string) {
	b.t.Helper()
	b.eval(fmt.Sprintf("document.getElementById(%q).select()", id))
	b.do(chromedp.SendKeys(chromedp.CSS("#"+id), text))
}

// await waits until a visible element has all these pieces of text.
func (b browser) await(selector string, pieces ...string) {
	b.t.Helper()
	quoted, err := json.Marshal(selector)
	check(b.t, err)
	giveUp := time.Now().Add(20 * time.Second)
	for _, piece := range pieces {
		for {
			text := b.eval(fmt.Sprintf("[...document.querySelectorAll(%s)].find(e => e.checkVisibility())?.innerText", quoted))
			if strings.Contains(text, piece) {
				break
			} else if time.Now().After(giveUp) {
				b.t.Fatalf("%s shows %q, want %q", selector, text, piece)
			}
			time.Sleep(25 * time.Millisecond)
		}
	}
}

// screenshots saves the page, light and dark, if $BLOOMERY_TEST_SCREENSHOTS names a folder.
func (b browser) screenshots(name string) {
	b.t.Helper()
	dir := os.Getenv("BLOOMERY_TEST_SCREENSHOTS")
	if dir == "" {
		return
	}
	for _, scheme := range []string{"dark", "light"} {
		_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
		})
		check(b.t, err)
		picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
		check(b.t, err)
		check(b.t, os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), picture, 0o600))
	}
}
