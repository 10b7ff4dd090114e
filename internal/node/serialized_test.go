package node

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

const javaString = "\xac\xed\x00\x05t\x00\x0242"

func TestASerializedKeyIsNeverAbsentFromAnExportsFilter(t *testing.T) {
	for key, cause := range map[string]string{
		javaString: "Java",
		"\xac\xed\x00\x05sr\x00\x0ejava.lang.Long":                    "Java",
		"\x80\x04\x95\x06\x00\x00\x00\x00\x00\x00\x00\x8c\x0242\x94.": "pickle",
		"\x80\x04K*.":                  "pickle",
		"\x04\x08I\"\x0742\x06:\x06ET": "Marshal",
		`s:2:"42";`:                    "PHP",
		`i:42;`:                        "PHP",
		`"42"`:                         "JSON",
	} {
		for _, keyType := range []pb.KeyType{pb.KeyType_KEY_TYPE_TEXT, pb.KeyType_KEY_TYPE_INTEGER} {
			var log bytes.Buffer
			h := newHarness(t, func(c *Config) { c.Logger = slog.New(slog.NewTextHandler(&log, nil)) })
			h.importKeys(export("f", keys(0, 100)).with(func(s *source) { s.start.Settings = &pb.Settings{KeyType: keyType, ErrorRate: new(exact)} }))
			for range 3 {
				if q := h.check("f", "42", key, "4242"); q.Err != nil || q.Absent[1] || !q.Absent[2] || len(q.Unreadable) != 1 || q.Unreadable[0] != 1 {
					t.Errorf("%q: the answer is %+v", key, q)
				}
			}
			if h.shutDown(); strings.Count(log.String(), cause) != 1 {
				t.Errorf("%q: the log is %s", key, &log)
			}
		}
	}
}

func TestASerializedKeyIsAddedOnlyWhereNoExportIs(t *testing.T) {
	h := loaded(t, standard)
	h.refuses(h.tryAdd("f", "1", javaString), pb.Reason_REASON_INVALID_KEY, "key 2", "string serializer")
	h.lacks("f", "sku-7;", "id", `"`, "\x80\x04K")

	h.holds("f", "")

	h.make("own", standard, 10, exact)
	h.lacks("own", javaString, "")
	h.add("own", javaString)
	h.holds("own", javaString)

	h.importKeys(export("own", keys(0, 10)))
	h.restart()
	h.holds("own", "\xac\xed\x00\x05t\x00\x017")
}
