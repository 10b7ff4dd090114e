package export

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
)

// maxZstdWindow covers every level and --long, as the zstd tool's own limit does. The decoder holds one window.
const maxZstdWindow = 128 << 20

// unpack returns the contents of a gzip or zstd stream, or nil if src is neither.
func unpack(src *bufio.Reader) (io.ReadCloser, error) {
	magic, _ := src.Peek(4) // an error comes again with the next read
	switch {
	case bytes.HasPrefix(magic, []byte("\x1f\x8b")):
		z, err := gzip.NewReader(src)
		if err != nil {
			return nil, archiveError("gzip", err)
		}
		return archive{z, "gzip"}, nil
	case string(magic) == "\x28\xb5\x2f\xfd" || len(magic) == 4 && magic[0]>>4 == 5 && string(magic[1:]) == "\x2a\x4d\x18":
		z, err := zstd.NewReader(src, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(false),
			zstd.WithDecoderMaxWindow(maxZstdWindow), zstd.WithDecoderMaxMemory(maxZstdWindow))
		if err != nil {
			return nil, archiveError("zstd", err)
		}
		return archive{z.IOReadCloser(), "zstd"}, nil
	}
	return nil, nil
}

// archive explains a decompressor's errors.
type archive struct {
	io.ReadCloser
	format string
}

func (a archive) Read(p []byte) (int, error) {
	n, err := a.ReadCloser.Read(p)
	if err != nil && !errors.Is(err, io.EOF) {
		err = archiveError(a.format, err)
	}
	return n, err
}

func archiveError(format string, err error) error {
	switch {
	case errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded):
		return fmt.Errorf("the zstd window is over the limit of %d MiB; pipe `zstd -dc --long=31 FILE` into the source -", maxZstdWindow>>20)
	case errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF):
		return fmt.Errorf("the %s data is cut off (truncated); copy or export the file again", format)
	}
	return fmt.Errorf("the %s data is damaged (%w); copy or export the file again", format, err)
}

// foreign lists formats that are not read, by the bytes at an offset, each with what to do instead.
var foreign = []struct {
	offset      int
	magic, hint string
}{
	{0, "PGDMP\x01", "a pg_dump custom archive (-Fc); pipe `pg_restore -t TABLE -f - FILE` into the source - (leave out -t for a partitioned table)"},
	{0, "toc.dat\x00", "a pg_dump tar archive (-Ft); pipe `pg_restore -t TABLE -f - FILE` into the source - (leave out -t for a partitioned table)"},
	{0, "PGCOPY\n\xff", "PostgreSQL's binary COPY format; export with FORMAT csv"},
	{0, "SQLite format 3\x00", "a SQLite database; pipe `sqlite3 FILE .dump` into the source -"},
	{0, "PK\x03\x04", "a zip archive or a workbook; unpack it, or save the sheet as CSV"},
	{0, "\xd0\xcf\x11\xe0", "an Excel workbook; save the sheet as CSV"},
	{0, "\xfd7zXZ\x00", "compressed with xz; pipe `xz -dc FILE` into the source -"},
	{4, "1AY&SY", "compressed with bzip2; pipe `bzip2 -dc FILE` into the source -"},
	{0, "\x04\x22\x4d\x18", "compressed with lz4; pipe `lz4 -dc FILE` into the source -"},
	{0, "7z\xbc\xaf", "a 7z archive; unpack it"},
	{0, "ARROW1\x00", "an Arrow file; export it as Parquet or CSV"},
	{0, "Obj\x01", "an Avro file; export it as Parquet or CSV"},
	{257, "ustar\x00", "a tar archive; unpack it"},
	{257, "ustar  \x00", "a tar archive; unpack it"},
}

func refuseForeign(start []byte) error {
	for _, f := range foreign {
		if len(start) > f.offset && bytes.HasPrefix(start[f.offset:], []byte(f.magic)) {
			return errors.New("this is " + f.hint)
		}
	}
	return nil
}
