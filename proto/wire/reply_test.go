package wire

import (
	"math/rand/v2"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

func decodeReply(t *testing.T, reply *Reply, into proto.Message) {
	data, err := Codec{}.Marshal(reply)
	if err == nil {
		err = proto.Unmarshal(data.Materialize(), into)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestAReplyDecodesAsEachStreamsMessage(t *testing.T) {
	var reply Reply
	random := rand.New(rand.NewPCG(1, 2))
	for range 200 {
		reply.Reset()
		want := new(pb.CheckStreamResponse)
		for i := range random.IntN(6) {
			response := new(pb.CheckResponse)
			if random.IntN(3) == 0 {
				err := Errorf(pb.Reason_REASON_FILTER_NOT_FOUND, "no filter %d", i)
				reply.Fail(err)
				want.Failures = append(want.Failures, Failure(i, err))
			} else {
				response.Generation, response.Unreadable = random.Uint64N(3), []uint32{7, 1 << 20}[:random.IntN(3)]
				flags := make([]bool, random.IntN(1<<random.IntN(16)))
				for i := range flags {
					flags[i] = random.IntN(2) == 0
				}
				reply.Respond(flags, response)
				response.Absent = flags
			}
			want.Responses = append(want.Responses, response)
		}
		checks, adds, removes := new(pb.CheckStreamResponse), new(pb.AddStreamResponse), new(pb.RemoveStreamResponse)
		if decodeReply(t, &reply, checks); !proto.Equal(checks, want) {
			t.Fatalf("got %v, want %v", checks, want)
		}
		decodeReply(t, &reply, adds)
		decodeReply(t, &reply, removes)
		for i, response := range want.GetResponses() {
			if flags := response.GetAbsent(); !slices.Equal(adds.GetResponses()[i].GetFresh(), flags) || !slices.Equal(removes.GetResponses()[i].GetRemoved(), flags) {
				t.Fatalf("response %d has other flags as an add's or a remove's", i)
			}
		}
		if len(adds.GetFailures()) != len(want.GetFailures()) || len(removes.GetFailures()) != len(want.GetFailures()) {
			t.Fatal("failures are missing as an add's or a remove's")
		}
	}
}
