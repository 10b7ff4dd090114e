package suite

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/client"
)

// tokens measures what access control and scraped metrics cost together.
func (s suites) tokens() (cells []harness.Cell) {
	d := s.Base()
	for _, shape := range []load.Shape{gateway, bulk} {
		cells = append(cells, harness.Cell{
			Name: fmt.Sprint("tokens/", shape), About: fmt.Sprintf("with tokens, and /metrics read each second; %v, half absent", d), Goals: harness.Times(0.95),
			Setup: func(t *harness.T) []harness.Side {
				admin, reader, file := rand.Text(), rand.Text(), filepath.Join(s.TempDir(t), "tokens")
				harness.Check(os.WriteFile(file, []byte(admin+" admin\n"+reader+" read\n"), 0o600))
				// Like the other side, it starts from a folder that is loaded already.
				dir := s.TempDir(t)
				s.Fill(t, dir, d)
				guarded := s.NewServer(t, dir, "--tokens", file).Start()
				guarded.Connect(client.WithToken(reader))
				sides := s.loops(t, shape.Callers, d.Mix(shape.Batch, half), guarded.Checks(), s.Loaded(t, d).Checks().Named("without either"))
				checks := sides[0].Round
				sides[0].Round = func() (figures harness.Figures) {
					during(t, func() { figures = checks() }, s.scraper(t, guarded.HTTP, admin))
					return figures
				}
				return sides
			},
		})
	}
	return cells
}

// scraper reads the metrics each second, and at least once in a round.
func (s suites) scraper(t *harness.T, addr, token string) companion {
	return func(done <-chan struct{}) error {
		for wait := min(s.Round, time.Second) / 2; ; wait = time.Second {
			select {
			case <-done:
				return nil
			case <-time.After(wait):
			}
			status, _, err := get(t, http.DefaultTransport, "http://"+addr+"/metrics", http.Header{"Authorization": {"Bearer " + token}})
			if err != nil || status != http.StatusOK {
				return cmp.Or(err, fmt.Errorf("/metrics answered %d", status))
			}
		}
	}
}
