package suite

import (
	"fmt"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// matrix varies one factor at a time from a base cell. The check suite has the largest size.
func (s suites) matrix() (cells []harness.Cell) {
	const mostFilters, fewestKeys = 10_000, 100
	filters := min(mostFilters, max(2, s.MatrixKeys/fewestKeys))
	for _, variant := range []struct {
		name   string
		change func(*load.Dataset)
	}{
		{"base", func(*load.Dataset) {}},
		{"small", func(d *load.Dataset) { *d = load.Full(min(10_000, d.Keys/10)) }},
		{"integer", func(d *load.Dataset) { d.Form = load.Integer }},
		{"uuid", func(d *load.Dataset) { d.Form = load.UUID }},
		{"100-byte", func(d *load.Dataset) { d.Form = load.URL }},
		{"rate-1e-4", func(d *load.Dataset) { d.Rate = 1e-4 }},
		{"counting", func(d *load.Dataset) { d.Counting = true }},
		{"many-filters", func(d *load.Dataset) { *d = many(filters, d.Keys/filters) }},
	} {
		d := load.Full(s.MatrixKeys)
		variant.change(&d)
		for _, shape := range []load.Shape{gateway, pages, bulk} {
			cells = append(cells, harness.Cell{
				Name: fmt.Sprintf("matrix/%s/%v", variant.name, shape), About: d.String(), Goals: harness.Times(2), Setup: s.versus(d, shape),
			})
		}
	}
	return cells
}

// many is a number of full filters.
func many(filters, keysEach int) load.Dataset {
	d := load.Full(keysEach)
	d.Filters = filters
	return d
}
