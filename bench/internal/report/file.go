// Package report saves a benchmark's results, and shows them as text, Markdown and a chart.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
)

// Run says when, where and how a cell was measured.
type Run struct {
	Date     string `json:"date"`
	Hardware string `json:"hardware"`
	Bloomery string `json:"bloomery"`
	Go       string `json:"go"`
	// Peer is empty if there was none.
	Peer   string `json:"peer,omitempty"`
	Method string `json:"method"`
}

// String gives the run as a sentence.
func (r Run) String() string {
	peer := "alone, with no peer"
	if r.Peer != "" {
		peer = "beside " + r.Peer
	}
	return fmt.Sprintf("%s on %s: %s (%s) %s; %s.", r.Date, r.Hardware, r.Bloomery, r.Go, peer, r.Method)
}

// Entry is the latest result of a cell.
type Entry struct {
	harness.Result
	Run Run `json:"run"`
}

// Read returns the entries of a file.
func Read(path string) (entries []Entry, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(text, &entries); err != nil {
		return nil, fmt.Errorf("%s is not a file of benchmark figures: %w", path, err)
	}
	return entries, nil
}

// Merge saves entries in a file, which need not exist, in place of earlier ones of the same cells.
func Merge(path string, fresh ...Entry) error {
	entries, err := Read(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for _, entry := range fresh {
		if i := slices.IndexFunc(entries, func(e Entry) bool { return e.Name == entry.Name }); i >= 0 {
			entries[i] = entry
		} else {
			entries = append(entries, entry)
		}
	}
	text, err := json.MarshalIndent(entries, "", " ")
	if err != nil {
		return err
	}
	if err := os.WriteFile(path+".new", append(text, '\n'), 0o644); err != nil {
		return err
	}
	return os.Rename(path+".new", path)
}
