package guard

import (
	"fmt"
	"time"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

const (
	// maxDelay is how long a finish may be on its way. A longer gap is one between the clocks.
	maxDelay = time.Minute
	// resolution is that of the coarsest times that an export comes with.
	resolution = time.Second
)

// Date says when an export was taken, by its sender's clock.
type Date struct {
	time time.Time
	// known is set unless the time is a guess, and live if a database gave it.
	known, live bool
	// repeated is set if the time is that of an earlier export with the same keys.
	repeated bool
	// skew is how far the server's clock is ahead of the sender's.
	skew time.Duration
}

// DateOf returns the date in a finish that has arrived now, but none after its load began.
func DateOf(finish *pb.LoadFinish, began, now time.Time) (d Date) {
	if sent := finish.GetSentTime(); sent != nil && now.Sub(sent.AsTime()).Abs() > maxDelay {
		d.skew = now.Sub(sent.AsTime())
	}
	d.time = began.Add(-d.skew).Round(0)
	if stated := finish.GetExportTime(); stated != nil {
		d.known, d.live = finish.GetExportTimeKnown(), finish.GetExportTimeKnown() && finish.GetLive()
		// An earlier time would not fit in Unix nanoseconds, or would stand for none.
		if t := time.Unix(max(1, stated.GetSeconds()), int64(stated.GetNanos())); t.Before(d.time) {
			d.time = t
		}
	}
	return d
}

func (d Date) onServer() time.Time { return d.time.Add(d.skew) }

// show gives a time of the server's by the sender's clock.
func (d Date) show(onServer time.Time) string { return when(onServer.Add(-d.skew)) }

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
