package rig

import (
	"context"
	"log/slog"
	"net"
	"os"
	"runtime"

	"google.golang.org/grpc"

	"github.com/bloomery-dev/bloomery/api"
	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/internal/node"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// EmptyCommand is the argument, before an address, that makes this program call [ServeEmpty].
const EmptyCommand = "serve-empty"

// ServeEmpty serves gRPC with Bloomery's own transport, but no call reaches a
// handler: each check, and each message of a stream, gets an empty reply.
func ServeEmpty(addr string) error {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return err
	}
	// As in Bloomery, untouched bytes keep a tiny heap from being collected all the time.
	defer runtime.KeepAlive(make([]byte, 32<<20))
	return api.NewServer(node.New(node.Config{}), slog.Default(),
		grpc.ChainUnaryInterceptor(func(context.Context, any, *grpc.UnaryServerInfo, grpc.UnaryHandler) (any, error) {
			return new(pb.CheckResponse), nil
		}),
		grpc.ChainStreamInterceptor(func(_ any, stream grpc.ServerStream, _ *grpc.StreamServerInfo, _ grpc.StreamHandler) (err error) {
			for request, response := new(pb.CheckStreamRequest), new(pb.CheckStreamResponse); err == nil; {
				if err = stream.RecvMsg(request); err == nil {
					err = stream.SendMsg(response)
				}
			}
			return err
		}),
	).Serve(listener)
}

// StartEmpty runs [ServeEmpty] in a process on the servers' core.
func (r *Rig) StartEmpty(t *harness.T) (p *Process, addr string) {
	addr = FreeAddresses(1)[0]
	p = r.Start(t, r.ServerCore, harness.Must(os.Executable()), EmptyCommand, addr)
	p.AwaitPort(t, addr)
	return p, addr
}
