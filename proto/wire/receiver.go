package wire

import pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"

// frame asks Codec for a message's bytes as they are.
type frame []byte

// Bounds on what a Receiver keeps between messages.
const (
	maxKeptBytes = 1 << 20
	renewAfter   = 4 << 20
)

// Message is a pointer to a generated message M.
type Message[M any] interface {
	*M
	unmarshaler
	Reset()
}

// Receiver reads the messages of a stream that uses Codec, without allocating
// for each key or message. The zero value is ready.
type Receiver[M any, P Message[M]] struct {
	message P
	frame   frame
	decoded int
}

// Receive returns the next message. The message and all its strings and bytes
// are overwritten by the next call: clone what must last.
func (r *Receiver[M, P]) Receive(stream interface{ RecvMsg(any) error }) (P, error) {
	if len(r.frame) > maxKeptBytes {
		r.frame, r.message = nil, nil
	}
	if r.message == nil || r.decoded > renewAfter {
		r.message, r.decoded = new(M), 0
	}
	if pooled, ok := any(r.message).(interface{ ResetVT() }); ok {
		pooled.ResetVT()
	} else {
		r.message.Reset()
	}
	if err := stream.RecvMsg(&r.frame); err != nil {
		return nil, err
	}
	r.decoded += len(r.frame)
	if err := decodeInPlace(r.frame, r.message); err != nil {
		return nil, Errorf(pb.Reason_REASON_INVALID_ARGUMENT, "%v", err)
	}
	return r.message, nil
}
