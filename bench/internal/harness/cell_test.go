package harness_test

import (
	"errors"
	"slices"
	"testing"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
)

func TestSidesAlternateAndGiveMedians(t *testing.T) {
	var order []string
	side := func(name string, speeds ...float64) harness.Side {
		return harness.Side{Name: name, Round: func() harness.Figures {
			order = append(order, name)
			return harness.Figures{harness.Speed: speeds[(len(order)-1)/2]}
		}}
	}
	result := harness.Run(t.Context(), harness.Cell{Setup: func(*harness.T) []harness.Side {
		return []harness.Side{side("a", 90, 1, 60), side("b", 20, 500, 10)}
	}}, harness.Options{Rounds: 3})
	if !slices.Equal(order, []string{"a", "b", "a", "b", "a", "b"}) || result.Sides[0].Medians[harness.Ratio] != 3 {
		t.Errorf("order %v, result %+v; want alternating sides and a ratio of 3", order, result)
	}
}

func TestAFailedCellHasNoFiguresAndCleansUp(t *testing.T) {
	cleaned := false
	result := harness.Run(t.Context(), harness.Cell{Setup: func(cell *harness.T) []harness.Side {
		cell.Cleanup(func() { cleaned = true })
		cell.Cleanup(func() { harness.Failf("stuck") })
		return []harness.Side{{Round: func() harness.Figures { return harness.Must(harness.Figures{}, errors.New("wrong")) }}}
	}}, harness.Options{Rounds: 1})
	if result.Error != "wrong; stuck" || result.Sides != nil || !cleaned {
		t.Errorf("result %+v, cleaned %t", result, cleaned)
	}
}
