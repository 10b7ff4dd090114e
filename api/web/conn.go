package web

import (
	"context"
	"errors"

	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"

	"github.com/bloomery-dev/bloomery/api"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// localConn is a gRPC connection to services in this process, by the full names of their unary methods.
type localConn map[string]localMethod

type localMethod struct {
	service any
	handle  grpc.MethodHandler
}

func newLocalConn(services *api.Server) localConn {
	conn := localConn{}
	register := func(description *grpc.ServiceDesc, service any) {
		for _, method := range description.Methods {
			conn["/"+description.ServiceName+"/"+method.MethodName] = localMethod{service, method.Handler}
		}
	}
	register(&pb.FilterService_ServiceDesc, services.Filters)
	register(&pb.ClusterService_ServiceDesc, services.Cluster)
	return conn
}

// Invoke carries out every call of the JSON API. The request is complete by now,
// and its caller is in ctx.
func (c localConn) Invoke(ctx context.Context, name string, request, reply any, _ ...grpc.CallOption) error {
	method := c[name]
	response, err := method.handle(method.service, ctx, func(into any) error {
		proto.Merge(into.(proto.Message), request.(proto.Message))
		return nil
	}, api.Authorize)
	if err != nil {
		return wire.Status(err).Err()
	}
	proto.Merge(reply.(proto.Message), response.(proto.Message))
	return nil
}

func (localConn) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.New("streams are served only over gRPC")
}
