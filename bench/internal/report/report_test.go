package report_test

import (
	"encoding/xml"
	"path/filepath"
	"strings"
	"testing"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/report"
)

func entry(name string, ratio float64) report.Entry {
	return report.Entry{Result: harness.Result{
		Cell: harness.Cell{Name: name, About: "work", Headline: "a < b", Goals: harness.Times(3)},
		Sides: []harness.Outcome{
			{Name: "Bloomery", Medians: harness.Figures{harness.Speed: ratio * 1e5, harness.Ratio: ratio}},
			{Name: "peer", Medians: harness.Figures{harness.Speed: 1e5}},
		},
	}}
}

func TestRunsMergeAndRender(t *testing.T) {
	file := filepath.Join(t.TempDir(), "figures.json")
	for _, e := range []report.Entry{entry("check/a", 9), entry("check/b", 12.34), entry("check/a", 2.5)} {
		if err := report.Merge(file, e); err != nil {
			t.Fatal(err)
		}
	}
	entries, err := report.Read(file)
	if err != nil {
		t.Fatal(err)
	}
	const want = "| --- |\n" +
		"| `check/a` | work | peer | 250k (100k) | 2.5× | ratio ≥ 3×: missed |\n" +
		"| `check/b` | work | peer | 1.23M (100k) | 12.3× | ratio ≥ 3×: met |\n"
	if got := report.Markdown(entries); !strings.HasSuffix(got, want) {
		t.Errorf("got\n%s\nwant it to end with\n%s", got, want)
	}
	chart, err := report.Chart(entries)
	if err != nil || xml.Unmarshal([]byte(chart), new(struct{})) != nil || !strings.Contains(chart, ">12.3×<") {
		t.Errorf("the chart is not XML with the ratios: %v\n%s", err, chart)
	}
}
