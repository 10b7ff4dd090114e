package report

import (
	"errors"
	"fmt"
	"html"
	"strings"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
)

// The chart's measures, in pixels.
const (
	chartWidth = 640
	barsLeft   = 230
	barsWidth  = 340
	barsTop    = 46
	rowHeight  = 26
)

// Chart draws the headline ratios as SVG bars. It brings its own background,
// so it reads alike on a light page and on a dark one.
func Chart(entries []Entry) (string, error) {
	var headlines []Entry
	longest := 1.0
	for _, entry := range entries {
		if entry.Headline != "" && len(entry.Sides) > 1 {
			headlines = append(headlines, entry)
			longest = max(longest, entry.Sides[0].Medians[harness.Ratio])
		}
	}
	if len(headlines) == 0 {
		return "", errors.New("there are no ratios to draw: measure the check, add and load cells with --redis")
	}
	peer := html.EscapeString(headlines[0].Sides[1].Name)
	bottom := barsTop + rowHeight*len(headlines)
	var svg strings.Builder
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" viewBox="0 0 %[1]d %[2]d" role="img" font-family="Helvetica, Arial, sans-serif" font-size="13" fill="#1f2933">
<title>%[3]s</title>
<rect width="100%%" height="100%%" rx="8" fill="#f3f6f9"/>
<text x="20" y="28" font-size="15" font-weight="bold">%[3]s</text>
`, chartWidth, bottom+32, "How many times as fast as "+peer)
	for i, entry := range headlines {
		ratio, y := entry.Sides[0].Medians[harness.Ratio], barsTop+rowHeight*i
		width := barsWidth * ratio / longest
		fmt.Fprintf(&svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", barsLeft-10, y+17, html.EscapeString(entry.Headline))
		fmt.Fprintf(&svg, `<rect x="%d" y="%d" width="%.1f" height="18" rx="2" fill="#3b8fd9"/>`+"\n", barsLeft, y+3, width)
		fmt.Fprintf(&svg, `<text x="%.1f" y="%d" font-weight="bold">%s</text>`+"\n", barsLeft+max(width, barsWidth/longest)+6, y+17, times(ratio))
	}
	fmt.Fprintf(&svg, `<path d="M%.1f %dV%d" stroke="#1f2933" stroke-dasharray="3 3"/>
<text x="%.1[1]f" y="%[4]d" text-anchor="middle" font-size="12">%[5]s: 1×</text>
</svg>
`, barsLeft+barsWidth/longest, barsTop-2, bottom+4, bottom+19, peer)
	return svg.String(), nil
}
