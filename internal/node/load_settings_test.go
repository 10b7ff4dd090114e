package node

import (
	"testing"

	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

func TestARebuildKeepsACapacityThatWasGiven(t *testing.T) {
	eachKind(t, func(t *testing.T, kind pb.Kind) {
		h := newHarness(t)
		h.make("f", kind, 5000, exact)
		h.importKeys(export("f", keys(0, 1000)))
		for i, step := range []struct {
			keys           int
			given, becomes uint64
			fit            bool
		}{
			{keys: 1000, becomes: 5000}, {keys: 8000, becomes: 10_000}, {keys: 1000, becomes: 5000},
			{keys: 1000, given: 2000, becomes: 2000}, {keys: 1000, becomes: 2000},
			{keys: 1000, fit: true, becomes: 1250}, {keys: 1000, becomes: 1250},
		} {
			h.restart()
			report := h.rebuild(export("f", keys(0, step.keys)).with(forced).with(func(s *source) {
				s.start.Settings, s.start.Fit = &pb.Settings{Capacity: step.given}, step.fit
			}))
			if report.GetAfter().GetCapacity() != step.becomes {
				t.Errorf("step %d gave %v", i, report.GetAfter())
			}
		}
	})
}

func declaring(keyType pb.KeyType) func(*source) {
	return func(s *source) { s.start.Settings, s.start.KeyTypeDeclared = &pb.Settings{KeyType: keyType}, true }
}

func TestAFirstLoadSetsTheKeyTypeOfAnEmptyFilterThatWasGivenNone(t *testing.T) {
	h := newHarness(t)
	caseless := declaring(pb.KeyType_KEY_TYPE_TEXT_CI)
	for name, keyType := range map[string]pb.KeyType{"empty": 0, "used": 0, "text": pb.KeyType_KEY_TYPE_TEXT} {
		_, _, err := h.Create(ctx, name, &pb.Settings{Kind: counting, KeyType: keyType, Capacity: 500}, true)
		h.must(err)
	}
	h.add("used", "SKU-1")
	_, err := h.Pause(ctx, "empty", "not yet")
	h.must(err)

	h.importKeys(export("empty", []string{"SKU-7"}).with(caseless))
	h.restart()
	h.paused("empty", "not yet")
	h.resume("empty")
	if h.holds("empty", "sku-7"); h.info("empty").GetSettings().GetCapacity() != 500 || h.info("empty").GetSettings().GetKind() != counting {
		t.Errorf("the info is %v", h.info("empty"))
	}
	h.refuses(h.Load(ctx, true, export("empty", []string{"7"}).with(declaring(pb.KeyType_KEY_TYPE_INTEGER))), pb.Reason_REASON_FILTER_CONFLICT)
	h.refuses(h.Load(ctx, true, export("text", []string{"SKU-7"}).with(caseless)), pb.Reason_REASON_FILTER_CONFLICT)
	h.refuses(h.Load(ctx, true, export("used", []string{"SKU-7"}).with(caseless)), pb.Reason_REASON_FILTER_CONFLICT, "--key-type text-ci")
	h.paused("used", "first load")
}
