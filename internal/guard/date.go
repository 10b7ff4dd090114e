package guard

import (
	"fmt"
	"math"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// resolution is that of the coarsest times that an export comes with.
const resolution = time.Second

// Date says when an export was taken.
type Date struct {
	// time is the sender's word, which later exports are compared with even if
	// the server's clock is slow. began is when the load did, by that clock.
	time, began time.Time
	// known is set unless the time is a guess, and live if a database gave it.
	known, live bool
	// repeated is set if the time is that of an earlier export with the same keys.
	repeated bool
}

// DateOf returns the date in the finish of a load that began at the given time.
func DateOf(finish *pb.LoadFinish, began time.Time) Date {
	d := Date{time: began, began: began}
	if stated := finish.GetExportTime(); stated != nil {
		d.known, d.live = finish.GetExportTimeKnown(), finish.GetExportTimeKnown() && finish.GetLive()
		// The time must fit in Unix nanoseconds, where zero stands for none.
		d.time = time.Unix(min(max(1, stated.GetSeconds()), math.MaxInt64/int64(time.Second)-3), int64(stated.GetNanos()))
	}
	return d
}

// onServer returns the time for comparing with the server's own.
func (d Date) onServer() time.Time {
	if d.began.Before(d.time) {
		return d.began
	}
	return d.time
}

// describe is for a refusal.
func (d Date) describe() string {
	if d.repeated {
		return fmt.Sprintf("the same keys were loaded as of %s", when(d.time))
	}
	return "it is from " + when(d.time)
}

// advice says how to get past a refusal. after may say when to export again.
func (d Date) advice(after string) string {
	if d.repeated {
		return "If the export is new and the table has not changed, give its time with --as-of; or else export again" + after
	}
	return "Export again" + after + "; or pass --force if the export has every key"
}

func when(t time.Time) string { return t.UTC().Format(time.RFC3339) }
