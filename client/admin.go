package client

import (
	"context"
	"errors"
	"io"
	"time"

	"google.golang.org/grpc"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// unary makes one call of the service that pick chooses on a node, with retries.
func unary[S, Req, Resp any](ctx context.Context, c *Client, pick func(*node) S,
	method func(S, context.Context, Req, ...grpc.CallOption) (Resp, error), request Req,
) (response Resp, err error) {
	err = c.call(ctx, &c.writes, func(ctx context.Context, n *node) (err error) {
		response, err = method(pick(n), ctx, request)
		return c.translate(ctx, n, err)
	})
	return response, err
}

// onFilter is unary for a call that names a filter.
func onFilter[Req interface{ GetFilter() string }, Resp any](ctx context.Context, c *Client,
	method func(pb.FilterServiceClient, context.Context, Req, ...grpc.CallOption) (Resp, error), request Req,
) (response Resp, err error) {
	if err := checkName("a filter's name", request.GetFilter()); err != nil {
		return response, err
	}
	return unary(ctx, c, filterService, method, request)
}

func filterService(n *node) pb.FilterServiceClient   { return n.filters }
func clusterService(n *node) pb.ClusterServiceClient { return n.cluster }

// Create makes an empty filter; settings need a capacity. If the filter exists with
// the same settings, created is false. Other settings are [ErrConflict].
func (c *Client) Create(ctx context.Context, filter string, settings *pb.Settings, paused bool) (info *pb.FilterInfo, created bool, err error) {
	response, err := onFilter(ctx, c, pb.FilterServiceClient.CreateFilter, &pb.CreateFilterRequest{Filter: filter, Settings: settings, Paused: paused})
	return response.GetInfo(), response.GetCreated(), err
}

// Get describes a filter.
func (c *Client) Get(ctx context.Context, filter string) (*pb.FilterInfo, error) {
	response, err := onFilter(ctx, c, pb.FilterServiceClient.GetFilter, &pb.GetFilterRequest{Filter: filter})
	return response.GetInfo(), err
}

// List describes every filter, in order of name.
func (c *Client) List(ctx context.Context) ([]*pb.FilterInfo, error) {
	var filters []*pb.FilterInfo
	for token := ""; ; {
		page, err := unary(ctx, c, filterService, pb.FilterServiceClient.ListFilters, &pb.ListFiltersRequest{PageSize: 1000, PageToken: token})
		if err != nil {
			return nil, err
		}
		filters = append(filters, page.GetFilters()...)
		if token = page.GetNextPageToken(); token == "" {
			return filters, nil
		}
	}
}

// Drop deletes a filter and its keys. If the reply to a first attempt is lost, the
// retry can report [ErrNotFound].
func (c *Client) Drop(ctx context.Context, filter string) error {
	_, err := onFilter(ctx, c, pb.FilterServiceClient.DropFilter, &pb.DropFilterRequest{Filter: filter})
	return err
}

// Pause makes a filter answer an unproven "maybe" to everything until Resume.
func (c *Client) Pause(ctx context.Context, filter, reason string) (*pb.FilterInfo, error) {
	response, err := onFilter(ctx, c, pb.FilterServiceClient.PauseFilter, &pb.PauseFilterRequest{Filter: filter, Reason: reason})
	return response.GetInfo(), err
}

// Resume ends a pause. The caller vouches that the filter holds every key.
func (c *Client) Resume(ctx context.Context, filter string) (*pb.FilterInfo, error) {
	response, err := onFilter(ctx, c, pb.FilterServiceClient.ResumeFilter, &pb.ResumeFilterRequest{Filter: filter})
	return response.GetInfo(), err
}

// Cluster describes the cluster as one node sees it.
func (c *Client) Cluster(ctx context.Context) (*pb.GetClusterResponse, error) {
	return unary(ctx, c, clusterService, pb.ClusterServiceClient.GetCluster, &pb.GetClusterRequest{})
}

// AddMember reserves a place in the cluster for the node at address, its HOST:PORT
// for traffic between nodes. A replica serves but never votes.
func (c *Client) AddMember(ctx context.Context, name, address string, replica bool) error {
	_, err := unary(ctx, c, clusterService, pb.ClusterServiceClient.AddMember, &pb.AddMemberRequest{Name: name, Address: address, Replica: replica})
	return err
}

// RemoveMember takes a node out of the cluster for good.
func (c *Client) RemoveMember(ctx context.Context, name string) error {
	_, err := unary(ctx, c, clusterService, pb.ClusterServiceClient.RemoveMember, &pb.RemoveMemberRequest{Name: name})
	return err
}

// slowly retries like any call, but an attempt may take as long as ctx allows.
func (c *Client) slowly(ctx context.Context, try func(*node) error) error {
	return c.call(ctx, &c.slowCalls, func(_ context.Context, n *node) error { return c.translate(ctx, n, try(n)) })
}

// Snapshot makes one node write its changed filters to its store, and returns when it did.
func (c *Client) Snapshot(ctx context.Context) (taken time.Time, err error) {
	err = c.slowly(ctx, func(n *node) error {
		response, err := n.filters.Snapshot(ctx, &pb.SnapshotRequest{})
		if err == nil {
			taken = response.GetTime().AsTime()
		}
		return err
	})
	return taken, err
}

// Backup writes a backup file to w, and returns its size. It holds every write that
// was acknowledged before the call. After an error, what w got is of no use.
func (c *Client) Backup(ctx context.Context, w io.Writer) (size int64, err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var (
		from   *node
		stream pb.FilterService_BackupClient
		piece  *pb.BackupResponse
	)
	err = c.slowly(ctx, func(n *node) (err error) {
		from = n
		if stream, err = n.filters.Backup(ctx, &pb.BackupRequest{}); err == nil {
			piece, err = stream.Recv()
		}
		if errors.Is(err, io.EOF) {
			return badReply("the backup is empty")
		}
		return err
	})
	if err != nil {
		return 0, err
	}
	for {
		n, err := w.Write(piece.GetData())
		if size += int64(n); err != nil {
			return size, err
		}
		if piece, err = stream.Recv(); errors.Is(err, io.EOF) {
			return size, nil
		} else if err != nil {
			return size, c.translate(ctx, from, err)
		}
	}
}
