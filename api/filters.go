package api

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/bloomery-dev/bloomery/internal/node"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

type filterService struct {
	pb.UnimplementedFilterServiceServer
	node     *node.Node
	guard    guard
	draining <-chan struct{}
}

func (s *filterService) CreateFilter(ctx context.Context, r *pb.CreateFilterRequest) (*pb.CreateFilterResponse, error) {
	info, created, err := s.node.Create(ctx, r.GetFilter(), r.GetSettings(), r.GetPaused())
	return &pb.CreateFilterResponse{Info: info, Created: created}, err
}

func (s *filterService) GetFilter(ctx context.Context, r *pb.GetFilterRequest) (*pb.GetFilterResponse, error) {
	info, err := s.node.Get(ctx, r.GetFilter())
	return &pb.GetFilterResponse{Info: info}, err
}

func (s *filterService) ListFilters(ctx context.Context, r *pb.ListFiltersRequest) (*pb.ListFiltersResponse, error) {
	infos, next, err := s.node.List(ctx, r.GetPageToken(), int(r.GetPageSize()))
	return &pb.ListFiltersResponse{Filters: infos, NextPageToken: next}, err
}

func (s *filterService) DropFilter(ctx context.Context, r *pb.DropFilterRequest) (*pb.DropFilterResponse, error) {
	return new(pb.DropFilterResponse), s.node.Drop(ctx, r.GetFilter())
}

func (s *filterService) PauseFilter(ctx context.Context, r *pb.PauseFilterRequest) (*pb.PauseFilterResponse, error) {
	info, err := s.node.Pause(ctx, r.GetFilter(), r.GetReason())
	return &pb.PauseFilterResponse{Info: info}, err
}

func (s *filterService) ResumeFilter(ctx context.Context, r *pb.ResumeFilterRequest) (*pb.ResumeFilterResponse, error) {
	info, err := s.node.Resume(ctx, r.GetFilter())
	return &pb.ResumeFilterResponse{Info: info}, err
}

func (s *filterService) Snapshot(context.Context, *pb.SnapshotRequest) (*pb.SnapshotResponse, error) {
	taken, err := s.node.Snapshot()
	return &pb.SnapshotResponse{Time: timestamppb.New(taken)}, err
}

func (s *filterService) Mirror(r *pb.MirrorRequest, stream pb.FilterService_MirrorServer) error {
	return s.node.Mirror(stream.Context(), r.GetFilter(), stream.Send)
}

func (s *filterService) Backup(_ *pb.BackupRequest, stream pb.FilterService_BackupServer) error {
	return s.node.Backup(stream.Context(), wire.Writer(func(data []byte) error {
		return stream.Send(&pb.BackupResponse{Data: data})
	}))
}
