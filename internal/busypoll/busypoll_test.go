package busypoll

import (
	"runtime"
	"testing"
	"time"
)

// scripted returns a poller that runs during in place of each window, and counts them.
func scripted(during func(*Poller)) (p *Poller, reply func(), windows *int) {
	p, windows = &Poller{window: DefaultWindow, created: time.Now()}, new(int)
	p.spin = func(func() bool) {
		*windows++
		during(p)
	}
	return p, func() {
		for p.Replied(); p.polling.Load(); {
			runtime.Gosched()
		}
	}, windows
}

func TestPollingInVainBecomesRareAndOneRequestRevivesIt(t *testing.T) {
	answered := false
	_, reply, windows := scripted(func(p *Poller) {
		if answered {
			p.Received()
		}
	})
	const replies = 100 * (maxRest + 1)
	for range replies {
		reply()
	}
	if *windows < 100 || *windows > 110 {
		t.Errorf("%d replies to nobody opened %d windows", replies, *windows)
	}
	answered, *windows = true, 0
	for range replies {
		reply()
	}
	if *windows < replies-maxRest {
		t.Errorf("%d replies that were followed by requests opened %d windows", replies, *windows)
	}
}

func TestARequestOutsideAWindowIsNoReward(t *testing.T) {
	p, reply, windows := scripted(func(*Poller) {})
	for range 1000 {
		p.Received()
		reply()
	}
	if *windows > 30 {
		t.Errorf("%d windows were opened", *windows)
	}
}

func TestAWindowEnds(t *testing.T) {
	p, err := New(MaxWindow)
	if err != nil {
		t.Fatal(err)
	}
	for range 3 {
		p.Replied()
		for giveUp := time.Now().Add(10 * time.Second); p != nil && p.polling.Load(); time.Sleep(time.Millisecond) {
			if time.Now().After(giveUp) {
				t.Fatal("the poller is still polling")
			}
		}
	}
}
