// Package lines reads a list with one key a line.
package lines

import (
	"bytes"
	"math/bits"
	"unicode/utf8"

	"github.com/bloomery-dev/bloomery/internal/export/scan"
	"github.com/bloomery-dev/bloomery/internal/export/sink"
)

// Format is the value of --format that this package reads.
const Format = "lines"

type reader struct {
	in     *scan.Scanner
	out    *sink.Sink
	eol    byte
	header bool // the next line that is not blank names the column
	doubts *doubts
	cell   [1]sink.Cell
}

// Read passes each line to out as a key, and counts blank lines as NULLs. Unless the
// user has stated the format, it refuses a list that reads like CSV or COPY text.
func Read(in *scan.Scanner, out *sink.Sink, stated bool) error {
	r := reader{in: in, out: out, eol: scan.LineEnd(in.Peek(sink.MaxKey)), header: out.ByName()}
	out.Format = Format
	if !stated {
		r.doubts = new(doubts)
	}
	if !r.header {
		if _, err := out.Find([]sink.Column{{Name: "1"}}); err != nil {
			return err
		}
		out.MaybeHeader()
	}
	in.Mark(scan.NewSet(string(r.eol)))
	for {
		if err := r.window(); err != nil {
			return err
		}
		if len(scan.TrimCR(in.Buf[in.Pos:])) > sink.MaxKey || len(in.Buf)-in.Pos == scan.Window {
			return out.TooLong(in.Line)
		}
		if !in.More() {
			break
		}
	}
	if last := in.Buf[in.Pos:]; len(last) > 0 && in.Err() == nil {
		r.doubts.see(last, in.Line, r.eol)
		if err := r.careful(scan.TrimCR(last), in.Line); err != nil {
			return err
		}
	}
	return r.doubts.verdict(out)
}

// window reads the whole lines that are in the window. Most keys point into it, uncopied.
func (r *reader) window() error {
	in, out := r.in, r.out
	start, line := in.Pos, in.Line
	buf := in.Buf[:start+bytes.LastIndexByte(in.Buf[start:], r.eol)+1]
	r.doubts.see(buf[start:], line, r.eol)
	valid := utf8.Valid(buf[start:])
	quick := valid && out.Settled()
	marks, base := in.Marks(), start
	for word := marks.From(base); start < len(buf); word &= word - 1 {
		for word == 0 {
			base += scan.Span
			word = marks.From(base)
		}
		end := base + bits.TrailingZeros64(word)
		key := scan.TrimCR(buf[start:end])
		if quick && uint(len(key)-1) < sink.MaxKey && !sink.Suspect(key) {
			if out.Push(line, key) {
				if err := out.Flush(); err != nil {
					return err
				}
			}
		} else {
			if err := r.careful(key, line); err != nil {
				return err
			}
			quick = valid && out.Settled()
		}
		start = end + 1
		line++
	}
	in.Pos, in.Line = start, line
	return out.Flush()
}

func (r *reader) careful(key []byte, line uint64) error {
	switch {
	case len(key) == 0:
		r.out.Nulls++
		return nil
	case r.header:
		r.header = false
		_, err := r.out.Choose([]sink.Column{{Name: string(key)}})
		return err
	}
	r.cell[0].Text = key
	return r.out.Row(line, r.cell[:])
}
