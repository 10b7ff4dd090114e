package api

import (
	"strings"

	"google.golang.org/grpc"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

func (s *filterService) Import(stream pb.FilterService_ImportServer) error {
	return s.node.Load(stream.Context(), false, &loadStream[pb.ImportRequest, *pb.ImportRequest]{
		stream: stream,
		reply:  func(reply *pb.LoadReply) error { return stream.Send(&pb.ImportResponse{Reply: reply}) },
	})
}

func (s *filterService) Rebuild(stream pb.FilterService_RebuildServer) error {
	return s.node.Load(stream.Context(), true, &loadStream[pb.RebuildRequest, *pb.RebuildRequest]{
		stream: stream,
		reply:  func(reply *pb.LoadReply) error { return stream.Send(&pb.RebuildResponse{Reply: reply}) },
	})
}

type loadRequest[M any] interface {
	wire.Message[M]
	GetStep() *pb.LoadStep
}

// loadStream is a node.LoadStream.
type loadStream[M any, P loadRequest[M]] struct {
	stream   grpc.ServerStream
	receiver wire.Receiver[M, P]
	reply    func(*pb.LoadReply) error
	// filter is what the first step named.
	filter *string
}

func (s *loadStream[M, P]) Next() (*pb.LoadStep, error) {
	request, err := s.receiver.Receive(s.stream)
	if err != nil {
		return nil, err
	}
	if s.filter == nil {
		s.filter = new(strings.Clone(request.GetStep().GetStart().GetFilter()))
	}
	return request.GetStep(), permitOf(s.stream).allow(*s.filter)
}

func (s *loadStream[M, P]) Reply(reply *pb.LoadReply) error { return s.reply(reply) }
