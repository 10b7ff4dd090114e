package export_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/bloomery-dev/bloomery/internal/export"
	"github.com/bloomery-dev/bloomery/internal/export/exporttest"
)

func TestDeclaredComesFirstForEachSource(t *testing.T) {
	var calls []string
	r, err := export.Open([]string{
		writeFile(t, "list", "id\n1\n"),
		writeFile(t, "empty", ""),
		writeFile(t, "dump", "-- MySQL dump 1\nCREATE TABLE t (sku text COLLATE utf8mb4_general_ci);\nINSERT INTO t VALUES ('a');\n-- Dump completed\n"),
	}, export.Options{
		AllowEmpty: true,
		Declared:   func(d export.Declaration) error { calls = append(calls, "declared: "+d.Why); return nil },
		Readable:   func([]byte) bool { calls = append(calls, "readable"); return true },
	})
	must(t, err)
	_, err = r.Read(t.Context(), func([][]byte) error { calls = append(calls, "emit"); return nil })
	must(t, err)
	if want := []string{"declared: ", "readable", "emit", "declared: column sku has the collation utf8mb4_general_ci", "emit"}; !slices.Equal(calls, want) {
		t.Errorf("the calls were %q, want %q", calls, want)
	}
}

func TestDeclaredEndsTheRead(t *testing.T) {
	refusal := errors.New("no such key type")
	for _, f := range exporttest.Formats() {
		for _, rows := range []int{3, 5000} {
			path, err := f.Create(t.TempDir(), rows)
			must(t, err)
			r, err := export.Open([]string{path}, export.Options{Table: f.Table, Columns: f.Columns, Declared: func(export.Declaration) error { return refusal }})
			must(t, err)
			_, err = r.Read(t.Context(), func([][]byte) error { return errors.New("a key was emitted") })
			if !errors.Is(err, refusal) || strings.TrimPrefix(err.Error(), path+": ") != refusal.Error() {
				t.Errorf("%s, %d rows: got %v", f.Name, rows, err)
			}
		}
	}
}
