package delimited

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/bloomery-dev/bloomery/internal/export/scan"
)

// The values of --format that this package reads.
const (
	CSV          = "csv"
	TSV          = "tsv"
	Raw          = "raw"
	PGCopy       = "pg-copy"
	MySQLBatch   = "mysql-batch"
	MySQLOutfile = "mysql-outfile"
)

// Hints is what is known of a file before it is read.
type Hints struct {
	Format    string // one of the formats above, or empty
	Separator byte   // or 0
	NamedCSV  bool   // the file's name ends in .csv
}

// urls matches a list of URLs, whose commas are their own unless every line has as many.
var urls = regexp.MustCompile(`^\w+://`)

// choose returns the best reading of the sample. One that does not fit is
// returned too, so that reading the file reports the line at fault.
func (s *sample) choose(h Hints) (*trial, error) {
	eol := scan.LineEnd(s.text)
	if h.Separator == 0 && (h.Format == TSV || h.Format == MySQLBatch) {
		h.Separator = '\t'
	}
	if h.Separator != 0 {
		return s.withSeparator(h, h.Separator, eol), nil
	}
	var fitting, near []*trial
	for _, sep := range []byte("\t,;|") {
		if bytes.IndexByte(s.text, sep) < 0 {
			continue
		}
		switch t := s.withSeparator(h, sep, eol); {
		case t.width > 1 && t.fits() && (t.header >= 0 || !s.req.ByName()):
			fitting = append(fitting, t)
		case t.width > 1 && t.header >= 0 || t.nearlyFits() && (len(s.req.Columns) > 0 || !urls.Match(s.text)):
			near = append(near, t)
		}
	}
	// A separator that splits quoted cells is not the file's.
	if clean := slices.DeleteFunc(slices.Clone(fitting), func(t *trial) bool { return t.strayQuote }); len(clean) > 0 && clean[0].quoting > 0 {
		fitting = clean
	}
	if len(fitting) > 1 && fitting[0].sep != '\t' && len(s.req.Columns) > 0 {
		a, b := fitting[0].sep, fitting[1].sep
		return nil, fmt.Errorf("line 1: both %q and %q split every row evenly; give --separator '%c' or --separator '%c'", a, b, a, b)
	}
	if len(fitting) > 0 && fitting[0].sep != '\t' && fitting[0].quoting == 0 && (h.Format == PGCopy || h.Format == MySQLOutfile) &&
		(len(s.req.Columns) == 0 || slices.Equal(s.req.Columns, []string{"1"})) {
		return nil, fmt.Errorf("line 1: %q is in every row, and may be data; give --separator '%[1]c' if it is the separator, or else --separator tab", fitting[0].sep)
	}
	if len(fitting) > 0 {
		return fitting[0], nil
	}
	sep := eol
	if h.Format == CSV || h.Format == "" && h.NamedCSV {
		sep = ','
	}
	single := s.withSeparator(h, sep, eol)
	if len(near) == 0 || single.header >= 0 && !slices.ContainsFunc(near, func(t *trial) bool { return t.header >= 0 && t.width > 1 }) {
		return single, nil
	}
	return slices.MaxFunc(near, func(a, b *trial) int {
		if (a.header < 0) != (b.header < 0) {
			return a.header - b.header
		}
		return max(a.regular, a.tail) - max(b.regular, b.tail)
	}), nil
}

// withSeparator decides on quotes and escapes for one separator.
func (s *sample) withSeparator(h Hints, sep, eol byte) *trial {
	spaced := s.req.Trim && sep != ' '
	try := func(quotes, escapes answer) *trial {
		t := s.try(dialect{sep: sep, eol: eol, quotes: quotes, escapes: escapes, spaced: spaced})
		if !spaced && sep != '\t' && t.spacedHeader() {
			t.spaced = true
			return s.try(t.dialect)
		}
		return t
	}
	switch h.Format {
	case CSV:
		return try(yes, no)
	case Raw:
		return try(no, no)
	case PGCopy, MySQLBatch:
		return try(no, yes)
	case MySQLOutfile:
		if t := try(yes, yes); enclosed(t) || t.fits() && !t.strayQuote && (sep == ',' || sep == ';') {
			return t
		}
		return try(no, yes)
	}

	commas := sep == ',' || sep == ';'
	csv := try(likely, unsure)
	if commas && csv.fits() {
		// MySQL writes a header only if the query makes one, and then quotes it like any text.
		if csv.header >= 0 && !csv.names().quoted && (csv.quoting > 0 || !csv.nullMark) {
			csv.escapes = no
		}
		return csv
	}
	raw := try(no, unsure)
	csvLike := csv.fits() && !csv.strayQuote &&
		(!raw.fits() || csv.doubledQuote || csv.quoting > 1 && csv.quoting == csv.rows || csv.names().quoted && csv.header >= 0 || sep == eol && csv.neededQuote)
	if raw.goodEscape || raw.nullMark || csv.goodEscape {
		if t := try(likely, likely); enclosed(t) && !t.badEscape && !t.doubledQuote && (t.nullMark || !csv.fits()) {
			return t
		}
		if t := try(no, likely); t.fits() && !t.badEscape && !csvLike && (t.nullMark || !raw.fits()) && (!commas || csv.quoting == 0) {
			return t
		}
	}
	if csvLike || commas || !raw.fits() && !csv.broken && !csv.strayQuote && csv.quoting > 0 {
		return csv
	}
	raw.quotes = unsure
	raw.strayQuote = csv.strayQuote || csv.broken || raw.fits() && !csv.fits()
	return raw
}

// enclosed reports whether the rows are as MySQL's ENCLOSED BY writes them.
func enclosed(t *trial) bool {
	return t.fits() && !t.strayQuote && t.quoting > 0 && (t.nullMark && 2*t.quoting > t.rows || t.quoting == t.rows)
}

// formatName names the reading for the summary.
func (d dialect) formatName() string {
	switch {
	case d.escapes >= likely:
		return "escaped-text"
	case d.sep == '\t':
		return TSV
	case d.quotes >= likely:
		return CSV
	}
	return Raw
}
