package wire

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"unsafe"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/bloomery-dev/bloomery/filter"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// DefaultErrorRate is the error rate of Settings that give none.
const DefaultErrorRate = 0.01

// KeyType converts from the wire's form, in which unspecified means text.
func KeyType(t pb.KeyType) filter.KeyType { return filter.KeyType(max(t, 1) - 1) }

// KeyTypeProto converts to the wire's form.
func KeyTypeProto(t filter.KeyType) pb.KeyType { return pb.KeyType(t) + 1 }

// Name spells the value of an enum for people: ROLE_VOTER is "voter".
func Name(value protoreflect.Enum) string {
	prefix := strings.TrimSuffix(string(value.Descriptor().Values().ByNumber(0).Name()), "UNSPECIFIED")
	return strings.ToLower(strings.TrimPrefix(fmt.Sprint(value), prefix))
}

// LayerProto describes a layer, without its bits.
func LayerProto(l *filter.Layer) *pb.Layer {
	shape := l.Shape()
	return &pb.Layer{
		Lines:       shape.Lines,
		LinesPerKey: uint32(shape.LinesPerKey),
		BitsPerLine: uint32(shape.BitsPerLine),
		Limit:       shape.Limit,
		Salt:        l.Salt(),
		Keys:        l.Keys(),
	}
}

// Shape returns the shape of a described layer, or why it is not a valid one.
func Shape(l *pb.Layer) (filter.Shape, error) {
	if max(l.GetLinesPerKey(), l.GetBitsPerLine()) > math.MaxUint8 {
		return filter.Shape{}, fmt.Errorf("a layer cannot set %d x %d bits a key", l.GetLinesPerKey(), l.GetBitsPerLine())
	}
	shape := filter.Shape{
		Lines:       l.GetLines(),
		LinesPerKey: uint8(l.GetLinesPerKey()),
		BitsPerLine: uint8(l.GetBitsPerLine()),
		Limit:       l.GetLimit(),
	}
	return shape, shape.Validate()
}

// HashBytes views hashes as little-endian bytes, without a copy. Every
// supported platform is little-endian.
func HashBytes(hashes []uint64) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(hashes))), 8*len(hashes))
}

// AppendHashes appends the whole little-endian hashes in data to dst.
func AppendHashes(dst []uint64, data []byte) []uint64 {
	from, count := len(dst), len(data)/8
	dst = slices.Grow(dst, count)[:from+count]
	copy(HashBytes(dst[from:]), data)
	return dst
}

// AppendKeys appends a view of each string to dst. The views must not be written to.
func AppendKeys(dst [][]byte, keys ...string) [][]byte {
	for _, key := range keys {
		dst = append(dst, unsafe.Slice(unsafe.StringData(key), len(key)))
	}
	return dst
}
