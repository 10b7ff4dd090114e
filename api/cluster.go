package api

import (
	"context"

	"github.com/bloomery-dev/bloomery/internal/node"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

type clusterService struct {
	pb.UnimplementedClusterServiceServer
	node *node.Node
}

func (s clusterService) GetCluster(ctx context.Context, _ *pb.GetClusterRequest) (*pb.GetClusterResponse, error) {
	return s.node.Cluster(ctx)
}

func (s clusterService) AddMember(ctx context.Context, r *pb.AddMemberRequest) (*pb.AddMemberResponse, error) {
	return new(pb.AddMemberResponse), s.node.AddMember(ctx, r.GetName(), r.GetAddress(), r.GetReplica())
}

func (s clusterService) RemoveMember(ctx context.Context, r *pb.RemoveMemberRequest) (*pb.RemoveMemberResponse, error) {
	return new(pb.RemoveMemberResponse), s.node.RemoveMember(ctx, r.GetName())
}

func (s clusterService) Digest(context.Context, *pb.DigestRequest) (*pb.DigestResponse, error) {
	index, digest, err := s.node.Digest()
	return &pb.DigestResponse{AppliedIndex: index, Digest: digest}, err
}
