// Package wire holds what both ends of a Bloomery gRPC connection share: the
// limits of a message, a fast codec, and the form of errors.
package wire

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// The limits of one request message.
const (
	MaxMessageBytes = 16 << 20
	MaxKeys         = 1 << 21
	MaxRequests     = 1 << 16
)

var errTooManyParts = fmt.Errorf("a message holds at most %d keys and %d requests: split it", MaxKeys, MaxRequests)

// checkParts refuses a message whose tiny keys or requests would decode to far
// more memory than its size suggests. Malformed data is left to the decoder.
func checkParts(data []byte, message unmarshaler) error {
	if len(data) <= 2*MaxRequests {
		return nil
	}
	// Each request may have a filter and a request id beside its keys.
	const otherFields = 2
	switch message.(type) {
	case *pb.CheckRequest, *pb.AddRequest, *pb.RemoveRequest:
		if _, keys := countFields(data, 0); keys > MaxKeys+otherFields {
			return errTooManyParts
		}
	case *pb.CheckStreamRequest, *pb.AddStreamRequest, *pb.RemoveStreamRequest:
		if requests, keys := countFields(data, 1); requests > MaxRequests || keys > MaxKeys+otherFields*requests {
			return errTooManyParts
		}
	case *pb.ImportRequest, *pb.RebuildRequest:
		if _, keys := countFields(data, 2); keys > MaxKeys+otherFields {
			return errTooManyParts
		}
	}
	return nil
}

// countFields counts the fields of a message, and those nested depth messages deep.
func countFields(data []byte, depth int) (top, nested int) {
	for len(data) > 0 {
		_, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		top++
		if depth == 0 {
			nested++
		} else if kind == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			value, _ := protowire.ConsumeBytes(data[tag:])
			_, n := countFields(value, depth-1)
			nested += n
		}
		data = data[size:]
	}
	return top, nested
}
