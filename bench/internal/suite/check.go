package suite

import (
	"context"
	"errors"
	"fmt"

	"google.golang.org/grpc"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
	"github.com/bloomery-dev/bloomery/bench/internal/rig"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// check measures checks over gRPC, beside the peer and beside gRPC's own cost.
func (s suites) check() (cells []harness.Cell) {
	d := s.Base()
	about := func(how string) string { return fmt.Sprintf("%s; %v, half absent", how, d) }
	for _, c := range []struct {
		shape load.Shape
		goal  float64
	}{{gateway, 3}, {load.Shape{Callers: 256, Batch: 1}, 6}, {pages, 3}, {bulk, 5}} {
		cells = append(cells, harness.Cell{
			Name: "check/" + c.shape.String(), About: about("Go client"), Goals: harness.Times(c.goal),
			Headline: fmt.Sprintf("Check, %d callers × %d", c.shape.Callers, c.shape.Batch), Setup: s.versus(d, c.shape),
		})
	}
	return append(cells,
		harness.Cell{Name: "check/1x1", About: about("Go client"), Setup: s.versus(d, alone)},
		harness.Cell{Name: "check/1x1-echo", About: about("Go client"), Goals: harness.Times(0.9), Setup: func(t *harness.T) []harness.Side {
			return s.loops(t, 1, d.Mix(1, half), s.Loaded(t, d).Checks(), s.echo(t))
		}},
		harness.Cell{Name: "check/64x1-unary", About: about("plain unary stub"), Goals: harness.Times(0.9), Setup: func(t *harness.T) []harness.Side {
			server := s.Loaded(t, d)
			empty, addr := s.StartEmpty(t)
			return s.loops(t, gateway.Callers, d.Mix(1, half), server.Target(unary(t, server.Addr)),
				load.Target{Name: "empty handler", Call: unary(t, addr), Mute: true, CPU: empty.CPU})
		}},
	)
}

// unary calls Check as generated code does, with no tuning.
func unary(t *harness.T, addr string) load.Call {
	stub := pb.NewFilterServiceClient(rig.Dial(t, addr))
	return func(ctx context.Context, filter string, keys []string, maybe []bool) error {
		response, err := stub.Check(ctx, &pb.CheckRequest{Filter: filter, Keys: keys})
		for i, absent := range response.GetAbsent() {
			maybe[i] = !absent
		}
		return err
	}
}

// echo trades empty messages on one stream that is tuned as the Go client's. It takes one caller.
func (s suites) echo(t *harness.T) load.Target {
	empty, addr := s.StartEmpty(t)
	conn := rig.Dial(t, addr, grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.Codec{})),
		grpc.WithStaticStreamWindowSize(wire.MaxMessageBytes), grpc.WithStaticConnWindowSize(wire.MaxMessageBytes))
	stream := harness.Must(pb.NewFilterServiceClient(conn).CheckStream(t))
	request, response := new(pb.CheckStreamRequest), new(pb.CheckStreamResponse)
	return load.Target{Name: "empty stream echo", Mute: true, CPU: empty.CPU, Call: func(context.Context, string, []string, []bool) error {
		return errors.Join(stream.Send(request), stream.RecvMsg(response))
	}}
}
