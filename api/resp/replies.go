package resp

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"

	"github.com/tidwall/redcon"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
	"github.com/bloomery-dev/bloomery/proto/wire"
)

// replies encodes in the protocol that the client has chosen.
type replies struct {
	data  []byte
	resp3 bool
}

func (r *replies) ok()                  { r.data = redcon.AppendOK(r.data) }
func (r *replies) status(text string)   { r.data = redcon.AppendString(r.data, text) }
func (r *replies) error(message string) { r.data = redcon.AppendError(r.data, message) }
func (r *replies) bulk(text string)     { r.data = redcon.AppendBulkString(r.data, text) }
func (r *replies) integer(n int64)      { r.data = redcon.AppendInt(r.data, n) }
func (r *replies) array(count int)      { r.data = redcon.AppendArray(r.data, count) }

// pairs opens a map, which in RESP2 is an array of names and values.
func (r *replies) pairs(count int) {
	if r.resp3 {
		r.data = append(strconv.AppendInt(append(r.data, '%'), int64(count), 10), "\r\n"...)
	} else {
		r.array(2 * count)
	}
}

// text appends lines that are meant to be shown as they are.
func (r *replies) text(lines string) {
	if r.resp3 {
		r.data = fmt.Appendf(r.data, "=%d\r\ntxt:%s\r\n", len("txt:")+len(lines), lines)
	} else {
		r.bulk(lines)
	}
}

func (r *replies) null() {
	if r.resp3 {
		r.data = append(r.data, "_\r\n"...)
	} else {
		r.data = redcon.AppendNull(r.data)
	}
}

// flags appends true for each flag that equals truth, and false for the others.
func (r *replies) flags(flags []bool, truth bool) {
	no, yes := ":0\r\n", ":1\r\n"
	if r.resp3 {
		no, yes = "#f\r\n", "#t\r\n"
	}
	// Whole words keep the loop free of branches, which random answers would mispredict.
	noWord, yesWord := binary.LittleEndian.Uint32([]byte(no)), binary.LittleEndian.Uint32([]byte(yes))
	data := slices.Grow(r.data, 4*len(flags))
	for _, flag := range flags {
		word := noWord
		if flag == truth {
			word = yesWord
		}
		data = binary.LittleEndian.AppendUint32(data, word)
	}
	r.data = data
}

// failure reports an error of the node. Clients retry a TRYAGAIN by themselves.
func (r *replies) failure(err error) {
	switch {
	case transient(err):
		r.error("TRYAGAIN " + err.Error())
	case wire.ReasonOf(err) == pb.Reason_REASON_MEMORY_LIMIT:
		r.error("ERR Insufficient memory to create filter: " + err.Error())
	default:
		r.error("ERR " + err.Error())
	}
}

// transient reports whether the node did nothing, and may be able to in a moment.
func transient(err error) bool {
	return hasReason(err, pb.Reason_REASON_UNAVAILABLE) || hasReason(err, pb.Reason_REASON_OVERLOADED)
}

func notFound(err error) bool { return hasReason(err, pb.Reason_REASON_FILTER_NOT_FOUND) }

func hasReason(err error, reason pb.Reason) bool { return err != nil && wire.ReasonOf(err) == reason }
