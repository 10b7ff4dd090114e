package gate

import "iter"

// Verdict is what the gate found. Only Absent and Invalid stop a request.
type Verdict uint8

// The verdicts.
const (
	Maybe         Verdict = iota // the key may exist
	Absent                       // the key is proven absent
	Invalid                      // the key type cannot read the key, with invalid=deny
	Unreadable                   // the same, without it
	Unproven                     // the filter is paused, or the node is not in a state to tell
	Empty                        // the filter holds no keys
	OtherMethod                  // neither GET nor HEAD
	NoRoute                      // the path fits no route
	Excepted                     // a fixed path
	Ambiguous                    // a backend could read another key from the request
	UnknownFilter                // there is no such filter
	Misconfigured                // a bad URL, parameter or header from the gateway
	Denied                       // the gateway's token is missing or wrong, or does not cover the filter
	verdictCount
)

var verdictNames = [verdictCount]string{
	"maybe", "absent", "invalid", "unreadable", "unproven", "empty",
	"other-method", "no-route", "excepted", "ambiguous", "unknown-filter", "misconfigured", "denied",
}

// String returns the value of the Bloomery-Verdict header.
func (v Verdict) String() string { return verdictNames[v] }

func (v Verdict) stops() bool { return v == Absent || v == Invalid }

// Counts yields the name of each verdict, and how many requests have had it, in shadow or not.
func (g *Gate) Counts() iter.Seq2[string, uint64] {
	return func(yield func(string, uint64) bool) {
		for v := range verdictCount {
			if !yield(v.String(), g.counts[v].Load()) {
				return
			}
		}
	}
}

// Stopped returns how many requests the gate has stopped. Those judged in shadow are not among them.
func (g *Gate) Stopped() uint64 { return g.stopped.Load() }
