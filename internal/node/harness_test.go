package node

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

const (
	standard = pb.Kind_KIND_STANDARD
	counting = pb.Kind_KIND_COUNTING
	// exact is a rate at which a test meets no false positive.
	exact = 1e-9
)

var ctx = context.Background()

type fataler interface {
	Helper()
	Fatalf(string, ...any)
}

// harness is a single node with a clock that tests can move.
type harness struct {
	*Node
	t        fataler
	settings Config
	// ahead is real time that has passed, and wrong an error of the wall clock.
	ahead, wrong atomic.Int64
	requests     atomic.Int64
}

func newHarness(t *testing.T, configure ...func(*Config)) *harness {
	t.Helper()
	h := harnessIn(t, t.TempDir(), configure...)
	h.open()
	t.Cleanup(h.crash)
	return h
}

func harnessIn(t fataler, dir string, configure ...func(*Config)) *harness {
	h := &harness{t: t}
	h.settings = Config{Dir: dir, MaxMemory: 1 << 30, Logger: slog.New(slog.DiscardHandler), Now: h.now, Uptime: h.uptime}
	for _, change := range configure {
		change(&h.settings)
	}
	return h
}

func (h *harness) now() time.Time {
	return time.Now().Add(time.Duration(h.ahead.Load() + h.wrong.Load()))
}
func (h *harness) uptime() time.Duration { return uptime() + time.Duration(h.ahead.Load()) }
func (h *harness) jump(d time.Duration)  { h.wrong.Add(int64(d)) }
func (h *harness) pass(d time.Duration)  { h.ahead.Add(int64(d)) }

func (h *harness) must(err error) {
	h.t.Helper()
	if err != nil {
		h.t.Fatalf("%v", err)
	}
}

func (h *harness) tryOpen() error {
	h.Node = New(h.settings)
	err := h.Open()
	if err == nil {
		err = h.Start(ctx)
	}
	if err != nil {
		h.crash()
	}
	return err
}

func (h *harness) open() {
	h.t.Helper()
	h.must(h.tryOpen())
}

func (h *harness) shutDown() {
	h.t.Helper()
	if n := h.Node; n != nil {
		h.Node = nil
		h.must(n.Close())
	}
}

// crash stops the node without its last snapshot.
func (h *harness) crash() {
	if h.Node != nil {
		h.serving.Store(false)
	}
	h.shutDown()
}

func (h *harness) restart() {
	h.t.Helper()
	h.crash()
	h.open()
}

func (h *harness) make(name string, kind pb.Kind, capacity uint64, rate float64) {
	h.t.Helper()
	_, _, err := h.Create(ctx, name, &pb.Settings{Kind: kind, Capacity: capacity, ErrorRate: &rate}, false)
	h.must(err)
}

func (h *harness) tryAdd(name string, keys ...string) error {
	writes := []Write{{Filter: name, Keys: wire.AppendKeys(nil, keys...)}}
	h.Add(ctx, writes)
	return writes[0].Err
}

func (h *harness) add(name string, keys ...string) {
	h.t.Helper()
	h.must(h.tryAdd(name, keys...))
}

func (h *harness) tryRemove(name, id string, keys ...string) Write {
	writes := []Write{{Filter: name, Keys: wire.AppendKeys(nil, keys...), RequestID: id}}
	h.Remove(ctx, writes)
	return writes[0]
}

func (h *harness) remove(name string, keys ...string) (removed int) {
	h.t.Helper()
	w := h.tryRemove(name, fmt.Sprint("request", h.requests.Add(1)), keys...)
	h.must(w.Err)
	return count(w.Flags)
}

func (h *harness) check(name string, keys ...string) *Query {
	queries := []Query{{Filter: name, Keys: wire.AppendKeys(nil, keys...)}}
	h.Check(ctx, queries)
	return &queries[0]
}

// absent returns how many keys are absent from a filter that must be serving.
func (h *harness) absent(name string, keys ...string) int {
	h.t.Helper()
	q := h.check(name, keys...)
	if q.Err != nil || q.Unproven != "" {
		h.t.Fatalf("checking %q: error %v, unproven %q", name, q.Err, q.Unproven)
	}
	return count(q.Absent)
}

func (h *harness) holds(name string, keys ...string) {
	h.t.Helper()
	if n := h.absent(name, keys...); n > 0 {
		h.t.Fatalf("%d of %d keys are absent from %q", n, len(keys), name)
	}
}

func (h *harness) lacks(name string, keys ...string) {
	h.t.Helper()
	if n := h.absent(name, keys...); n < len(keys) {
		h.t.Fatalf("%d of %d keys are still in %q", len(keys)-n, len(keys), name)
	}
}

func (h *harness) info(name string) *pb.FilterInfo {
	h.t.Helper()
	info, err := h.Get(ctx, name)
	h.must(err)
	return info
}

func (h *harness) digest() uint64 {
	h.t.Helper()
	_, digest, err := h.Digest()
	h.must(err)
	return digest
}

func (h *harness) snapshotAll() {
	h.t.Helper()
	_, err := h.Snapshot()
	h.must(err)
}

// refuses fails the test unless err has the reason and each of the words.
func (h *harness) refuses(err error, reason pb.Reason, words ...string) {
	h.t.Helper()
	if err == nil || wire.ReasonOf(err) != reason {
		h.t.Fatalf("got error %v, want %v", err, reason)
	}
	for _, word := range words {
		if !strings.Contains(err.Error(), word) {
			h.t.Fatalf("the error %q does not say %q", err, word)
		}
	}
}

// source is a LoadStream. Without a finish it ends early, after midway.
type source struct {
	start  *pb.LoadStart
	keys   []string
	midway func()
	finish *pb.LoadFinish

	sent   int
	report *pb.LoadReport
}

func export(name string, keys []string) *source {
	return &source{start: &pb.LoadStart{Filter: name}, keys: keys, finish: &pb.LoadFinish{Keys: uint64(len(keys))}}
}

func (s *source) with(change func(*source)) *source {
	change(s)
	return s
}

func forced(s *source)    { s.start.Force = true }
func uncarried(s *source) { s.start.Carry = durationpb.New(0) }

func (s *source) Next() (*pb.LoadStep, error) {
	switch s.sent++; {
	case s.sent == 1:
		return &pb.LoadStep{Step: &pb.LoadStep_Start{Start: s.start}}, nil
	case s.sent == 2:
		return &pb.LoadStep{Step: &pb.LoadStep_Keys{Keys: &pb.LoadKeys{Keys: s.keys}}}, nil
	case s.midway != nil:
		s.midway()
	}
	if s.finish == nil {
		return nil, io.EOF
	}
	return &pb.LoadStep{Step: &pb.LoadStep_Finish{Finish: s.finish}}, nil
}

func (s *source) Reply(reply *pb.LoadReply) error {
	s.report = reply.GetReport()
	return nil
}

func (h *harness) rebuild(s *source) *pb.LoadReport {
	h.t.Helper()
	h.must(h.Load(ctx, true, s))
	return s.report
}

func (h *harness) importKeys(s *source) *pb.LoadReport {
	h.t.Helper()
	h.must(h.Load(ctx, false, s))
	return s.report
}

func keys(from, to int) (keys []string) {
	for i := from; i < to; i++ {
		keys = append(keys, strconv.Itoa(i))
	}
	return keys
}

func count(flags []bool) (n int) {
	for _, flag := range flags {
		if flag {
			n++
		}
	}
	return n
}

// scaled multiplies a number of rounds by $BLOOMERY_TEST_SCALE, for long runs.
func scaled(rounds int) int {
	scale, _ := strconv.Atoi(os.Getenv("BLOOMERY_TEST_SCALE"))
	return rounds * max(1, scale)
}

// seed is $BLOOMERY_TEST_SEED, or else fixed.
func seed() uint64 {
	seed, _ := strconv.ParseUint(os.Getenv("BLOOMERY_TEST_SEED"), 10, 64)
	return seed + 1
}

func eachKind(t *testing.T, test func(*testing.T, pb.Kind)) {
	for _, kind := range []pb.Kind{standard, counting} {
		t.Run(kind.String(), func(t *testing.T) { test(t, kind) })
	}
}
