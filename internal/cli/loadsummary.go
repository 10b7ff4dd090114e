package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/bloomery-dev/bloomery/filter"
	"github.com/bloomery-dev/bloomery/internal/export"
	pb "github.com/bloomery-dev/bloomery/proto/bloomery/v1"
)

// loadSummary is the outcome of import or rebuild.
type loadSummary struct {
	Filter string `json:"filter"`
	export.Summary
	loadView
	Warnings []string `json:"warnings"`
}

func (j *loadJob) summarize(ctx context.Context, read export.Summary, report *pb.LoadReport) *loadSummary {
	s := &loadSummary{Filter: j.start.GetFilter(), Summary: read, loadView: viewLoad(report), Warnings: []string{}}
	warnf := func(format string, args ...any) { s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...)) }

	if report.GetKind() != pb.LoadKind_LOAD_KIND_FIRST_LOAD || j.load.KeyType() != filter.Text {
		s.SuggestedKeyType = ""
	}
	if s.SuggestedKeyType != "" {
		warnf("a text filter tells apart spellings that your database may not, and calls the others absent: "+
			"these keys suit --key-type %s, which is set when a filter is created", s.SuggestedKeyType)
	}
	if s.After.Keys > s.After.Capacity {
		warnf("%s holds %s, over its capacity of %s, which costs speed and memory: 'bloomery rebuild' without --capacity resizes it",
			s.Filter, counted(s.After.Keys, "key"), number(s.After.Capacity))
	}
	if report.GetKind() == pb.LoadKind_LOAD_KIND_IMPORT && (j.flags.flags.Changed("capacity") && uint64(j.flags.capacity) != s.After.Capacity ||
		j.flags.flags.Changed("error-rate") && float64(j.flags.errorRate) != s.After.ErrorRate) {
		warnf("an import does not change the capacity or error rate of a filter that holds keys: 'bloomery rebuild' does")
	}
	if carry := j.start.GetCarry(); carry != nil && report.GetKind() == pb.LoadKind_LOAD_KIND_REBUILD {
		if from := report.GetStartTime().AsTime().Add(-carry.AsDuration()); from.After(read.AsOf) {
			warnf("--carry %v does not reach back to the export's time, %s: keys added in between are left out",
				carry.AsDuration(), read.AsOf.Local().Format(time.RFC3339))
		}
	}
	if !s.DryRun {
		// The load has committed, so a failure to look changes nothing about it.
		if after, err := j.Get(ctx, s.Filter); err == nil && after.GetPaused() {
			warnf("%s is paused (%s): it answers \"maybe\" until 'bloomery resume'", s.Filter, after.GetPauseReason())
		}
	}
	return s
}

func (s *loadSummary) print(out *output) error {
	outcome := "done"
	if s.DryRun {
		outcome = "dry run: nothing was changed"
	}
	rows := [][]string{{s.title(), s.Filter + ", " + outcome}}
	rows = append(rows, exportRows(&s.Summary)...)
	rows = append(rows, []string{"keys read", number(s.KeysRead)})
	if s.Kind != "import" {
		rows = append(rows, []string{"carried over", number(s.KeysCarried)})
	}
	if s.Kind != "first_load" || s.Before.Keys > 0 {
		rows = append(rows, []string{"before", s.Before.String()})
	}
	rows = append(rows, []string{"after", s.After.String()}, []string{"took", s.took().String()})
	if err := out.table(s, rows); err != nil {
		return err
	}
	err := out.Flush()
	for _, warning := range s.Warnings {
		warn("%s", warning)
	}
	return err
}
