// Package sink turns the cells that a format's parser finds into keys: it spells
// them, refuses damaged ones, counts them and hands them on in batches.
package sink

import (
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"
)

const (
	// MaxKey is the length in bytes of the longest key.
	MaxKey = 64 << 10
	// maxCell leaves room for the longest spelling of a key: bytea's octal escapes.
	maxCell = 2*MaxKey + 4

	BatchKeys  = 2048
	batchBytes = 256 << 10
	sampleKeys = 3
)

// Request is what the user asked of every format. The fields are those of export.Options.
type Request struct {
	Table                  string
	Columns                []string
	Trim, Binary, Verbatim bool
	Readable               func(key []byte) bool
}

// KeyError refuses one key of a batch.
type KeyError struct {
	Index int
	Err   error
}

func (e KeyError) Error() string { return e.Err.Error() }
func (e KeyError) Unwrap() error { return e.Err }

// Sink takes the rows of one source.
type Sink struct {
	Request
	// Unit is what errors call a position: "line" unless the parser says "row".
	Unit string
	// Decoded says that the text was converted from another encoding.
	Decoded bool

	// What was read. The parser names the format and the table.
	Format, TableRead string
	ColumnsRead       []string
	Keys, Nulls       uint64
	Samples           []string

	emit        func([][]byte) error
	batch       [BatchKeys][]byte
	places      [BatchKeys]uint64
	n           int
	arena       []byte
	maybeHeader bool
	declared    Kind
	looks       []looks
	vetted      int
	settled     bool
	fits        fit
}

// New returns a Sink that passes its batches to emit.
func New(req Request, emit func([][]byte) error) *Sink {
	return &Sink{Request: req, Unit: "line", emit: emit, arena: make([]byte, 0, batchBytes), fits: fitInteger | fitUUID}
}

// Errorf returns an error that starts with the line or row.
func (s *Sink) Errorf(at uint64, format string, args ...any) error {
	return fmt.Errorf("%s %d: %w", s.Unit, at, fmt.Errorf(format, args...))
}

// TooLong is the refusal of a key past MaxKey.
func (s *Sink) TooLong(at uint64) error {
	return s.Errorf(at, "the key is longer than the limit of 64 KiB; check that --column and --format name the right column and format")
}

// MaybeHeader says that the first row could be a header. It is then a key unless the filter cannot read it.
func (s *Sink) MaybeHeader() { s.maybeHeader = true }

// Row takes the key cells of one row, in the key's order. It keeps no reference to them.
func (s *Sink) Row(at uint64, cells []Cell) error {
	start := len(s.arena)
	if len(cells) == 1 && s.settled && cells[0].plain() {
		s.arena = append(s.arena, cells[0].Text...)
	} else if keep, err := s.compose(at, cells); !keep {
		s.arena = s.arena[:start]
		return err
	}
	if len(s.arena)-start > MaxKey {
		return s.TooLong(at)
	}
	if s.Push(at, s.arena[start:]) || len(s.arena) > batchBytes-MaxKey {
		return s.Flush()
	}
	return nil
}

// compose appends the key of cells to the arena, and reports whether it is one.
func (s *Sink) compose(at uint64, cells []Cell) (keep bool, err error) {
	for i := range cells {
		if cells[i].Kind == Null {
			s.Nulls++
			return false, nil
		}
	}
	start, header := len(s.arena), s.maybeHeader
	s.maybeHeader = false
	if len(s.looks) < len(cells) {
		s.looks = make([]looks, len(cells))
	}
	for i, c := range cells {
		if len(c.Text) > maxCell {
			return false, s.TooLong(at)
		}
		if i > 0 {
			s.arena = append(s.arena, ':')
		}
		if len(cells) > 1 && s.settled && c.plain() {
			s.arena = append(s.arena, c.Text...)
			continue
		}
		if c, err = s.vet(at, c, &s.looks[i], header); err != nil {
			return false, err
		}
		if s.arena, err = c.spell(s.arena); err != nil {
			return false, s.Errorf(at, "%w", err)
		}
	}
	key := s.arena[start:]
	null := len(cells) == 1 && cells[0].Kind == Untyped && couldBeNull(cells[0].Text)
	switch {
	case (header || null) && s.Readable != nil && !s.Readable(key):
		if null {
			s.Nulls++
		}
		return false, nil
	case header || null:
		return true, nil
	}
	if s.vetted++; s.vetted <= vetKeys {
		s.fits &= fitOf(key)
	}
	if s.vetted == vetKeys {
		s.settled = !s.Trim && !s.Binary && !s.Decoded
		err = s.judgeLooks()
	}
	return err == nil, err
}

// Settled reports whether a key that is not Suspect, and is UTF-8, may go straight to Push.
func (s *Sink) Settled() bool { return s.settled }

// Push adds a finished key, which must stay unchanged until the next Flush.
// It reports whether the batch is full, and must be flushed now.
func (s *Sink) Push(at uint64, key []byte) (full bool) {
	i := s.n & (BatchKeys - 1)
	s.batch[i], s.places[i] = key, at
	s.n++
	return s.n == BatchKeys
}

// Flush emits the keys that have gathered.
func (s *Sink) Flush() error {
	keys := s.batch[:s.n]
	if !s.Verbatim && !utf8.Valid(s.arena) {
		i := slices.IndexFunc(keys, func(key []byte) bool { return !utf8.Valid(key) })
		return s.notUTF8(s.places[i], keys[i])
	}
	s.n, s.arena = 0, s.arena[:0]
	return s.pass(keys, func(i int) uint64 { return s.places[i] })
}

// Run is Push and Flush for the keys of consecutive lines, of which the first is at.
func (s *Sink) Run(at uint64, keys [][]byte) error {
	if err := s.Flush(); err != nil {
		return err
	}
	return s.pass(keys, func(i int) uint64 { return at + uint64(i) })
}

// pass counts a batch and emits it. place tells the line or row of a key.
func (s *Sink) pass(keys [][]byte, place func(i int) uint64) error {
	if len(keys) == 0 {
		return nil
	}
	for _, key := range keys[:min(len(keys), sampleKeys-len(s.Samples))] {
		s.Samples = append(s.Samples, string(key))
	}
	for i := 63; i < len(keys) && s.fits != 0; i += 64 {
		if fits := s.fits & fitOf(keys[i]); fits != s.fits && !couldBeNull(keys[i]) {
			s.fits = fits
		}
	}
	s.Keys += uint64(len(keys))
	err := s.emit(keys)
	if refused, ok := errors.AsType[KeyError](err); ok && refused.Index >= 0 && refused.Index < len(keys) {
		return s.Errorf(place(refused.Index), "%w", err)
	}
	return err
}

// Finish emits the last keys of a source that was read to its end.
func (s *Sink) Finish() error {
	if s.vetted < vetKeys {
		if err := s.judgeLooks(); err != nil {
			return err
		}
	}
	return s.Flush()
}
