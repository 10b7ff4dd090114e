package api

import (
	"context"
	"slices"

	"github.com/bloomery-dev/bloomery/internal/node"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

type keyRequest interface {
	GetFilter() string
	GetKeys() []string
	GetRawKeys() [][]byte
	Reset()
}

func keysOf[R keyRequest](r R) [][]byte {
	if len(r.GetKeys()) == 0 {
		return r.GetRawKeys()
	}
	keys := make([][]byte, 0, len(r.GetKeys())+len(r.GetRawKeys()))
	return append(wire.AppendKeys(keys, r.GetKeys()...), r.GetRawKeys()...)
}

func answer(q *node.Query, r *pb.CheckResponse) *pb.CheckResponse {
	r.Reset()
	if q.Err == nil {
		r.Absent, r.Unreadable = q.Absent, q.Unreadable
		r.Unproven, r.UnprovenReason = q.Unproven != "", q.Unproven
		r.FilterId, r.Generation = q.FilterID, q.Generation
	}
	return r
}

func (s *filterService) Check(ctx context.Context, r *pb.CheckRequest) (*pb.CheckResponse, error) {
	queries := []node.Query{{Filter: r.GetFilter(), Keys: keysOf(r)}}
	s.node.Check(ctx, queries)
	return answer(&queries[0], new(pb.CheckResponse)), queries[0].Err
}

func (s *filterService) CheckStream(stream pb.FilterService_CheckStreamServer) error {
	// A stream reuses its answers, unless they have grown large.
	const maxKeptKeys = 1 << 20
	var queries []node.Query
	var responses []*pb.CheckResponse
	var reply pb.CheckStreamResponse
	kept, permit := 0, permitOf(stream)
	return serveBatches(s, stream, func(batch *pb.CheckStreamRequest) error {
		requests := batch.GetRequests()
		denials := screen(permit, requests)
		queries = slices.Grow(queries[:0], len(requests))[:len(requests)]
		for i, r := range requests {
			queries[i].Filter, queries[i].Keys = r.GetFilter(), keysOf(r)
			if kept += 16 + len(queries[i].Keys); i == len(responses) {
				responses = append(responses, new(pb.CheckResponse))
			}
		}
		s.node.Check(stream.Context(), queries)
		for _, d := range denials {
			queries[d.index].Err = d.err
		}
		reply.Responses, reply.Failures = responses[:len(requests)], nil
		for i := range queries {
			if answer(&queries[i], responses[i]); queries[i].Err != nil {
				reply.Failures = append(reply.Failures, wire.Failure(i, queries[i].Err))
			}
		}
		err := stream.Send(&reply)
		if kept > maxKeptKeys {
			queries, responses, reply.Responses, kept = nil, nil, nil, 0
		}
		return err
	})
}

func writesOf[R keyRequest](requests ...R) []node.Write {
	writes := make([]node.Write, len(requests))
	for i, r := range requests {
		writes[i] = node.Write{Filter: r.GetFilter(), Keys: keysOf(r)}
		if remove, ok := any(r).(*pb.RemoveRequest); ok {
			writes[i].RequestID = remove.GetRequestId()
		}
	}
	return writes
}

// writeBatch carries out the requests that are permitted, and returns the outcome of each.
func writeBatch[R keyRequest](ctx context.Context, p permit, requests []R, apply func(context.Context, []node.Write)) []node.Write {
	denials := screen(p, requests)
	writes := writesOf(requests...)
	apply(ctx, writes)
	for _, d := range denials {
		writes[d.index].Err = d.err
	}
	return writes
}

func outcomes[R any](writes []node.Write, respond func([]bool) R) (responses []R, failures []*pb.Failure) {
	responses = make([]R, len(writes))
	for i, w := range writes {
		if w.Err != nil {
			w.Flags, failures = nil, append(failures, wire.Failure(i, w.Err))
		}
		responses[i] = respond(w.Flags)
	}
	return responses, failures
}

func added(fresh []bool) *pb.AddResponse { return &pb.AddResponse{Fresh: fresh} }

func removed(flags []bool) *pb.RemoveResponse { return &pb.RemoveResponse{Removed: flags} }

func (s *filterService) Add(ctx context.Context, r *pb.AddRequest) (*pb.AddResponse, error) {
	writes := writesOf(r)
	s.node.Add(ctx, writes)
	return added(writes[0].Flags), writes[0].Err
}

func (s *filterService) Remove(ctx context.Context, r *pb.RemoveRequest) (*pb.RemoveResponse, error) {
	writes := writesOf(r)
	s.node.Remove(ctx, writes)
	return removed(writes[0].Flags), writes[0].Err
}

func (s *filterService) AddStream(stream pb.FilterService_AddStreamServer) error {
	permit := permitOf(stream)
	return serveBatches(s, stream, func(batch *pb.AddStreamRequest) error {
		writes := writeBatch(stream.Context(), permit, batch.GetRequests(), s.node.Add)
		responses, failures := outcomes(writes, added)
		return stream.Send(&pb.AddStreamResponse{Responses: responses, Failures: failures})
	})
}

func (s *filterService) RemoveStream(stream pb.FilterService_RemoveStreamServer) error {
	permit := permitOf(stream)
	return serveBatches(s, stream, func(batch *pb.RemoveStreamRequest) error {
		writes := writeBatch(stream.Context(), permit, batch.GetRequests(), s.node.Remove)
		responses, failures := outcomes(writes, removed)
		return stream.Send(&pb.RemoveStreamResponse{Responses: responses, Failures: failures})
	})
}
