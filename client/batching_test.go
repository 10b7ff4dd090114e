package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc/metadata"

	"github.com/bloomery-dev/bloomery/client"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// patient keeps a busy test machine from timing checks out.
var patient = client.WithCheckTimeout(time.Minute)

func TestConcurrentCallersGetTheirOwnAnswers(t *testing.T) {
	t.Parallel()
	const callers, calls = 64, 100
	f := startFake(t, hooks{})
	c := dial(t, f.addr, patient)
	var wg sync.WaitGroup
	for caller := range callers {
		wg.Go(func() {
			random := rand.New(rand.NewPCG(1, uint64(caller)))
			for range calls {
				keys := make([]string, random.IntN(5))
				for i := range keys {
					keys[i] = []string{"in", "out", "?"}[random.IntN(3)] + strings.Repeat("\xff", random.IntN(200))
				}
				name := []string{"a", "b", "c", "missing", "\xff"}[random.IntN(5)]
				want := map[string]error{"missing": client.ErrNotFound, "\xff": client.ErrInvalidArgument}[name]
				answers, err := c.CheckDetailed(t.Context(), name, keys)
				if !errors.Is(err, want) {
					t.Errorf("filter %q: got %v, want %v", name, err, want)
				}
				for i, key := range keys {
					doubted := answers.Unproven != nil && answers.Unproven[i] != ""
					if answers.Maybe[i] != (err != nil || key[0] != 'o') || doubted != (err != nil || key[0] == '?') {
						t.Errorf("keys %q in %q: got %+v", keys, name, answers)
					}
				}
			}
		})
	}
	wg.Wait()
	if got := f.batches.Load(); got > callers*calls/2 {
		t.Errorf("%d calls took %d messages", callers*calls, got)
	}
}

func TestCancelledCallersLeaveTheOthersAlone(t *testing.T) {
	t.Parallel()
	c := dial(t, startFake(t, hooks{}).addr, patient)
	var wg sync.WaitGroup
	for caller := range 32 {
		wg.Go(func() {
			keys := make([]string, 2)
			for i := range 200 {
				limit := time.Minute
				if caller%2 == 0 {
					limit = time.Duration(i) * 5 * time.Microsecond
				}
				keys[i%2], keys[1-i%2] = "in", "out"
				ctx, cancel := context.WithTimeout(t.Context(), limit)
				maybe, err := c.CheckMany(ctx, "f", keys)
				cancel()
				if err != nil && (limit == time.Minute || !errors.Is(err, context.DeadlineExceeded)) {
					t.Error(err)
				}
				if !maybe[i%2] || maybe[1-i%2] != (err != nil) {
					t.Errorf("got %v, %v for %q", maybe, err, keys)
				}
			}
		})
	}
	wg.Wait()
}

func TestLargeCallsAreSplit(t *testing.T) {
	t.Parallel()
	f := startFake(t, hooks{})
	c := dial(t, f.addr, patient)
	keys := make([]string, 600)
	for i := range keys {
		keys[i] = []string{"in", "out", "?"}[i%3] + strings.Repeat("x", 64<<10-3)
	}
	answers, err := c.CheckDetailed(t.Context(), "f", keys)
	must(t, err)
	for i := range keys {
		if answers.Maybe[i] != (i%3 != 1) || (answers.Unproven[i] != "") != (i%3 == 2) {
			t.Fatalf("key %d: maybe %v, unproven %q", i, answers.Maybe[i], answers.Unproven[i])
		}
	}
	removed, err := c.Remove(t.Context(), "f", keys...)
	if err != nil || removed != 200 || len(f.removed()) != 3 {
		t.Errorf("removed %d in %d requests, %v", removed, len(f.removed()), err)
	}
	removed, err = c.Remove(t.Context(), "f", make([]string, wire.MaxKeys+1)...)
	if requests := f.removed(); err != nil || removed != wire.MaxKeys+1 || len(requests[len(requests)-1].GetRawKeys()) != 1 {
		t.Errorf("removed %d empty keys, %v", removed, err)
	}
}

func TestBadInputIsNotSent(t *testing.T) {
	t.Parallel()
	f := startFake(t, hooks{})
	c := dial(t, f.addr)
	if _, err := c.Remove(t.Context(), "f", "a", strings.Repeat("x", 64<<10+1)); !errors.Is(err, client.ErrInvalidKey) {
		t.Errorf("a long key: %v", err)
	}
	for _, name := range []string{"", "\xff", strings.Repeat("x", 201)} {
		if maybe, err := c.Check(t.Context(), name, "out"); !maybe || !errors.Is(err, client.ErrInvalidArgument) {
			t.Errorf("filter %q: %v, %v", name, maybe, err)
		}
		if _, err := c.RemoveOnce(t.Context(), "f", name, "a"); !errors.Is(err, client.ErrInvalidArgument) {
			t.Errorf("id %q: %v", name, err)
		}
	}
	if f.batches.Load() != 0 {
		t.Error("the server got a request")
	}
	for _, addrs := range []string{"", "localhost", "127.0.0.1:1,", "http://127.0.0.1:1", "127.0.0.1:"} {
		if _, err := client.New(addrs); !errors.Is(err, client.ErrInvalidArgument) {
			t.Errorf("New(%q): %v", addrs, err)
		}
	}
}

func TestMalformedRepliesAreErrors(t *testing.T) {
	t.Parallel()
	for name, tamper := range map[string]func(*pb.CheckStreamResponse){
		"too few answers":  func(r *pb.CheckStreamResponse) { r.Responses[0].Absent = []bool{true} },
		"too many answers": func(r *pb.CheckStreamResponse) { r.Responses[0].Absent = []bool{true, true, true} },
		"no response":      func(r *pb.CheckStreamResponse) { r.Responses = nil },
		"a stray failure":  func(r *pb.CheckStreamResponse) { r.Failures = []*pb.Failure{{Index: 1}} },
	} {
		maybe, err := dial(t, startFake(t, hooks{tamper: tamper}).addr, patient).CheckMany(t.Context(), "f", []string{"a", "b"})
		if !strings.Contains(fmt.Sprint(err), "malformed") || !slices.Equal(maybe, []bool{true, true}) {
			t.Errorf("%s: got %v, %v", name, maybe, err)
		}
	}
}

func TestTokenIsSent(t *testing.T) {
	t.Parallel()
	f := startFake(t, hooks{before: func(ctx context.Context) error {
		if !slices.Equal(metadata.ValueFromIncomingContext(ctx, "authorization"), []string{"Bearer right"}) {
			return wire.Errorf(pb.Reason_REASON_UNAUTHENTICATED, "unknown token")
		}
		return nil
	}})
	for token, want := range map[string]error{"right": nil, "wrong": client.ErrUnauthenticated} {
		if _, err := dial(t, f.addr, patient, client.WithToken(token)).Check(t.Context(), "f", "a"); !errors.Is(err, want) {
			t.Errorf("token %q: %v", token, err)
		}
	}
}

func TestCloseEndsCalls(t *testing.T) {
	t.Parallel()
	arrived := make(chan struct{})
	c := dial(t, startFake(t, hooks{before: func(ctx context.Context) error {
		close(arrived)
		return hang(ctx)
	}}).addr, patient)
	go func() {
		<-arrived
		_ = c.Close()
	}()
	for range 2 {
		if maybe, err := c.Check(t.Context(), "f", "out"); !maybe || !errors.Is(err, client.ErrClosed) {
			t.Errorf("got %v, %v", maybe, err)
		}
	}
}
