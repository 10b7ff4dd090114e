package client

import (
	"runtime"
	"runtime/debug"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// emptyCopy returns a copy of 100 MiB, of generation 1 of filter 1.
func emptyCopy(t *testing.T) *filterCopy {
	t.Helper()
	m := &Mirror{config: mirrorConfig{limit: 1 << 30}}
	local, err := m.allocate(&pb.MirrorHeader{
		FilterId: 1, Generation: 1, Layers: []*pb.Layer{{Lines: 100 << 20 / 64, LinesPerKey: 1, BitsPerLine: 7, Limit: 1}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return local
}

func TestMirrorPacesRefreshesBySize(t *testing.T) {
	config, local := mirrorConfig{rate: 1 << 20, interval: 30 * time.Second}, emptyCopy(t)
	defer local.bits.Close()
	const never = 24 * time.Hour
	for name, test := range map[string]struct {
		info  *pb.FilterInfo
		stale uint64
		from  time.Duration
	}{
		"rebuilt":          {&pb.FilterInfo{Id: 1, Generation: 2}, 0, 10 * time.Second},
		"created again":    {&pb.FilterInfo{Id: 3, Generation: 1}, 0, 10 * time.Second},
		"many misses":      {&pb.FilterInfo{Id: 1, Generation: 1, Keys: 9}, 2000, 100 * time.Second},
		"few misses":       {&pb.FilterInfo{Id: 1, Generation: 1, Keys: 9}, 1000, never},
		"counting changed": {&pb.FilterInfo{Id: 1, Generation: 1, Keys: 9, Settings: &pb.Settings{Kind: pb.Kind_KIND_COUNTING}}, 0, 6 * time.Minute},
	} {
		local.stale.Store(test.stale)
		if config.due(local, test.info, test.from-time.Second) {
			t.Errorf("%s: due before %v", name, test.from)
		}
		if test.from != never && !config.due(local, test.info, test.from*3/2) {
			t.Errorf("%s: not due after %v", name, test.from*3/2)
		}
	}
}

func TestMirrorFreesRetiredCopyAfterLastReader(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	synctest.Test(t, func(t *testing.T) {
		local := emptyCopy(t)
		layer := weak.Make(local.bits.Layers()[0])
		local.retire()
		if time.Sleep(2 * collectAfter); local.holds("key") {
			t.Error("an empty copy holds a key")
		}
		runtime.KeepAlive(local)
		if time.Sleep(10 * collectAfter); layer.Value() != nil {
			t.Error("the copy was not freed")
		}
	})
}
