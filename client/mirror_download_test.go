package client_test

import (
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"

	"github.com/bloomery-dev/bloomery/client"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// copySource is a node whose downloads go as send has them.
type copySource struct {
	pb.UnimplementedFilterServiceServer
	send func(pb.FilterService_MirrorServer) error
}

func (copySource) GetFilter(context.Context, *pb.GetFilterRequest) (*pb.GetFilterResponse, error) {
	return new(pb.GetFilterResponse), nil
}

func (s copySource) Mirror(_ *pb.MirrorRequest, stream pb.FilterService_MirrorServer) error {
	return s.send(stream)
}

func mirrorFrom(t *testing.T, send func(pb.FilterService_MirrorServer) error, options ...client.Option) (*client.Mirror, error) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	pb.RegisterFilterServiceServer(server, copySource{send: send})
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return dial(t, listener.Addr().String(), options...).Mirror(t.Context(), "f")
}

func headerOf(lines ...uint64) *pb.MirrorHeader {
	header := new(pb.MirrorHeader)
	for _, n := range lines {
		header.Layers = append(header.Layers, &pb.Layer{Lines: n, LinesPerKey: 1, BitsPerLine: 7, Limit: 1})
	}
	return header
}

// sendCopy sends a header, and a message of set bits for each size.
func sendCopy(stream pb.FilterService_MirrorServer, header *pb.MirrorHeader, sizes ...int) error {
	err := stream.Send(&pb.MirrorResponse{Header: header})
	for _, size := range sizes {
		err = errors.Join(err, stream.Send(&pb.MirrorResponse{Data: []byte(strings.Repeat("\xff", size))}))
	}
	return err
}

func TestMirrorRefusesBadDownloads(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		header *pb.MirrorHeader
		sizes  []int
		want   string
	}{
		{nil, nil, "0 layers"},
		{headerOf(1, 0), nil, "invalid layer shape"},
		{headerOf(1 << 60), nil, "invalid layer shape"},
		{headerOf(1<<23, 1<<23, 1), nil, "raise WithMirrorLimit"},
		{&pb.MirrorHeader{KeyType: 99, Layers: headerOf(1).GetLayers()}, nil, "key type 99"},
		{headerOf(1, 1), []int{127}, "shorter"},
		{headerOf(1), []int{65}, "longer"},
		{headerOf(1), []int{64, 1}, "longer"},
	} {
		_, err := mirrorFrom(t, func(stream pb.FilterService_MirrorServer) error { return sendCopy(stream, test.header, test.sizes...) })
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("got %v, want %q", err, test.want)
		}
	}
}

func TestMirrorRestartsBrokenDownload(t *testing.T) {
	t.Parallel()
	var tries atomic.Int64
	m, err := mirrorFrom(t, func(stream pb.FilterService_MirrorServer) error {
		if tries.Add(1) > 1 {
			return sendCopy(stream, headerOf(1, 2), 10, 0, 100, 82)
		}
		_ = sendCopy(stream, headerOf(1), 10)
		return wire.Errorf(pb.Reason_REASON_UNAVAILABLE, "replaced during the copy")
	})
	must(t, err)
	if !isLocal(m, "any") || m.Stats().Bytes != 192 {
		t.Errorf("got %+v", m.Stats())
	}
}

func TestMirrorGivesUpStalledDownload(t *testing.T) {
	t.Parallel()
	_, err := mirrorFrom(t, func(stream pb.FilterService_MirrorServer) error {
		_ = sendCopy(stream, headerOf(1), 10)
		return hang(stream.Context())
	}, client.WithWriteTimeout(time.Second))
	if !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "sent nothing") {
		t.Errorf("got %v", err)
	}
}
