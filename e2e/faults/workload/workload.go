//go:build e2e

// Package workload keeps servers busy with every kind of call, and holds each
// answer against the writes that they have acknowledged.
package workload

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/bloomery-dev/bloomery/client"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Config describes a workload.
type Config struct {
	// Addrs has one single server, or the nodes of a cluster.
	Addrs []string
	Seed  uint64
	// BadDisk allows writes to fail as STORAGE.
	BadDisk bool
}

// Workload is safe for concurrent use, but for Start and Stop.
type Workload struct {
	History
	// Nodes are in the order of Config.Addrs.
	Nodes []*Node

	config   Config
	actors   []actor
	flooding atomic.Bool
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Node is a connection to one server. Its calls are never retried, so that the
// history knows how often a write may have applied.
type Node struct {
	pb.FilterServiceClient
	Addr string
	Conn *grpc.ClientConn

	loader *client.Client
	// fresh has the batch that was acknowledged last, for the node's checker.
	fresh chan *batch
}

// actor makes a few calls, and returns how long to rest before it is called again.
type actor func() time.Duration

// New returns a workload that has not started. It ends with the test.
func New(t testing.TB, config Config) *Workload {
	t.Helper()
	w := &Workload{config: config, stop: func() {}}
	for _, addr := range config.Addrs {
		w.Nodes = append(w.Nodes, dial(t, addr))
	}
	t.Cleanup(w.Stop)

	random := func() *rand.Rand { return rand.New(rand.NewPCG(config.Seed, uint64(len(w.actors)))) }
	for _, kind := range []pb.Kind{pb.Kind_KIND_STANDARD, pb.Kind_KIND_COUNTING} {
		w.actors = append(w.actors, (&keeper{Workload: w, rng: random(), kind: kind}).act)
	}
	w.actors = append(w.actors, w.snapshotter(random()))
	for _, n := range w.Nodes {
		w.actors = append(w.actors, w.adder(n, random()))
		w.actors = append(w.actors, w.remover(n, random()))
		w.actors = append(w.actors, w.checker(n, random()))
	}
	return w
}

func dial(t testing.TB, addr string) *Node {
	eager := grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 5 * time.Millisecond, Multiplier: 1, MaxDelay: 5 * time.Millisecond},
		MinConnectTimeout: 5 * time.Second,
	})
	conn, err := grpc.NewClient("passthrough:///"+addr, eager, grpc.WithNoProxy(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.Codec{})))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	loader, err := client.New(addr, client.WithDialOptions(eager), client.WithReconnectWait(time.Millisecond))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = loader.Close() })
	return &Node{FilterServiceClient: pb.NewFilterServiceClient(conn), Addr: addr, Conn: conn, loader: loader, fresh: make(chan *batch, 1)}
}

// Start begins the calls, or goes on from Stop.
func (w *Workload) Start() {
	w.Stop()
	var ctx context.Context
	ctx, w.stop = context.WithCancel(context.Background())
	for _, act := range w.actors {
		w.running.Go(func() {
			for ctx.Err() == nil {
				select {
				case <-time.After(act()):
				case <-ctx.Done():
				}
			}
		})
	}
}

// Stop waits for the calls in flight, and makes no more.
func (w *Workload) Stop() {
	w.stop()
	w.running.Wait()
}

// Flood turns on or off adds so large that the log soon fills a segment.
func (w *Workload) Flood(on bool) { w.flooding.Store(on) }

func (w *Workload) alone() bool { return len(w.Nodes) == 1 }

func (w *Workload) anyNode(rng *rand.Rand) *Node { return w.Nodes[rng.IntN(len(w.Nodes))] }

func upTo(rng *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(rng.Int64N(int64(limit)))
}
