package wire

import (
	"slices"
	"unsafe"

	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// Fields that every stream's reply, and every response in it, has under the same number.
const (
	fieldResponses = 1
	fieldFailures  = 2
	fieldFlags     = 1
)

// Reply is a CheckStreamResponse, AddStreamResponse or RemoveStreamResponse that
// is encoded as it is built, for [Codec] to send. It copies a response's flags
// whole, where generated code would mispredict a branch for every other key.
// The zero value is empty.
type Reply struct {
	encoded   []byte
	responses int
}

// Reset empties the reply, and keeps its memory unless that is large.
func (r *Reply) Reset() {
	if cap(r.encoded) > maxKeptBytes {
		r.encoded = nil
	}
	r.encoded, r.responses = r.encoded[:0], 0
}

// Respond appends a response: its flags and, unless nil, the other fields of a check's.
func (r *Reply) Respond(flags []bool, proof *pb.CheckResponse) {
	proofSize := proof.SizeVT()
	size := proofSize
	if len(flags) > 0 {
		size += protowire.SizeTag(fieldFlags) + protowire.SizeBytes(len(flags))
	}
	r.begin(fieldResponses, size)
	if len(flags) > 0 {
		// A bool is a byte of 0 or 1, in memory as in a packed field.
		r.begin(fieldFlags, len(flags))
		r.encoded = append(r.encoded, unsafe.Slice((*byte)(unsafe.Pointer(&flags[0])), len(flags))...)
	}
	r.append(proof, proofSize)
	r.responses++
}

// Fail appends an empty response, and the failure that stands for it.
func (r *Reply) Fail(err error) {
	failure := Failure(r.responses, err)
	r.Respond(nil, nil)
	size := failure.SizeVT()
	r.begin(fieldFailures, size)
	r.append(failure, size)
}

func (r *Reply) begin(field protowire.Number, size int) {
	r.encoded = protowire.AppendVarint(protowire.AppendTag(r.encoded, field, protowire.BytesType), uint64(size))
}

func (r *Reply) append(message marshaler, size int) {
	r.encoded = slices.Grow(r.encoded, size)[:len(r.encoded)+size]
	_, _ = message.MarshalToSizedBufferVT(r.encoded) // It fills the end, and only nested foreign messages can fail.
}

// SizeVT returns the size of the encoding.
func (r *Reply) SizeVT() int { return len(r.encoded) }

// MarshalToSizedBufferVT copies the encoding to a buffer of that size.
func (r *Reply) MarshalToSizedBufferVT(buffer []byte) (int, error) {
	return copy(buffer, r.encoded), nil
}
