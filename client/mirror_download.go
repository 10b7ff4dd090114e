package client

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/bloomery-dev/bloomery/filter"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// maxMirrorLayers is far more than a filter has: its layers grow geometrically.
const maxMirrorLayers = 1024

// download fetches a copy of the filter. It may take any time, but fails when the
// server sends nothing for as long as the client's write timeout.
func (m *Mirror) download(parent context.Context) (_ *filterCopy, err error) {
	c := m.client
	ctx, cancel := context.WithCancel(parent)
	defer cancel()
	watchdog := time.AfterFunc(c.slowCalls.timeout, cancel)
	defer watchdog.Stop()

	var (
		from     *node
		stream   pb.FilterService_MirrorClient
		receiver wire.Receiver[pb.MirrorResponse, *pb.MirrorResponse]
		first    *pb.MirrorResponse
	)
	defer func() {
		if errors.Is(err, context.Canceled) && parent.Err() == nil {
			c.leave(from)
			err = fmt.Errorf("%s sent nothing of filter %q for %v: %w", from.addr, m.filter, c.slowCalls.timeout, context.DeadlineExceeded)
		}
	}()
	from = c.current.Load()
	err = c.slowly(ctx, func(n *node) (err error) {
		from = n
		if stream, err = n.filters.Mirror(ctx, &pb.MirrorRequest{Filter: m.filter}); err == nil {
			first, err = stream.Recv()
		}
		if errors.Is(err, io.EOF) {
			return badReply("the copy has no header")
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	local, err := m.allocate(first.GetHeader())
	if err != nil {
		return nil, err
	}
	err = fillLayers(local.bits.Layers(), func() ([]byte, error) {
		watchdog.Reset(c.slowCalls.timeout)
		piece, err := receiver.Receive(stream)
		return piece.GetData(), err
	})
	if err != nil {
		local.bits.Close()
		return nil, c.translate(ctx, from, err)
	}
	return local, nil
}

// shapes returns the layers of a header that is valid and within the mirror's limit.
func (m *Mirror) shapes(header *pb.MirrorHeader) ([]filter.Shape, error) {
	if n := len(header.GetLayers()); n < 1 || n > maxMirrorLayers {
		return nil, badReply("the copy has %d layers", n)
	}
	if pb.KeyType_name[int32(header.GetKeyType())] == "" {
		return nil, badReply("key type %d is unknown to this client; upgrade it", header.GetKeyType())
	}
	var shapes []filter.Shape
	var size uint64
	for _, layer := range header.GetLayers() {
		shape, err := wire.Shape(layer)
		if err != nil {
			return nil, badReply("%v", err)
		}
		shapes, size = append(shapes, shape), size+shape.Bytes()
	}
	if size > m.config.limit {
		return nil, newError(pb.Reason_REASON_MEMORY_LIMIT, fmt.Sprintf(
			"a mirror of filter %q needs %d bytes, and its limit is %d: raise WithMirrorLimit, or check through the client", m.filter, size, m.config.limit))
	}
	return shapes, nil
}

// allocate returns the copy that a header describes, with no bit set.
func (m *Mirror) allocate(header *pb.MirrorHeader) (*filterCopy, error) {
	shapes, err := m.shapes(header)
	if err != nil {
		return nil, err
	}
	var bits *filter.Standard
	for i, shape := range shapes {
		layer, err := filter.NewLayer(shape, header.GetLayers()[i].GetSalt())
		switch {
		case err != nil:
			if bits != nil {
				bits.Close()
			}
			return nil, err
		case bits == nil:
			bits = filter.StandardFrom(filter.Config{}, layer)
		default:
			bits.Append(layer)
		}
	}
	return &filterCopy{
		bits: bits, id: header.GetFilterId(), generation: header.GetGeneration(),
		hasher: filter.Hasher{KeyType: wire.KeyType(header.GetKeyType()), Seed: header.GetSeed()},
	}, nil
}

// fillLayers copies what next returns, up to io.EOF, into layers, which it must fill exactly.
func fillLayers(layers []*filter.Layer, next func() ([]byte, error)) (err error) {
	var data []byte
	for _, layer := range layers {
		for rest := layer.Bytes(); len(rest) > 0; {
			if len(data) == 0 {
				if data, err = next(); errors.Is(err, io.EOF) {
					return badReply("the copy is shorter than its header says")
				} else if err != nil {
					return err
				}
			}
			n := copy(rest, data)
			rest, data = rest[n:], data[n:]
		}
	}
	if len(data) == 0 {
		if _, err := next(); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return badReply("the copy is longer than its header says")
}
