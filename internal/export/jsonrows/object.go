package jsonrows

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"
)

// match says how well a field's name agrees with --column.
type match uint8

const (
	notFound match = iota
	loose          // but for letter case
	exact
)

// path is what is left of a key part's dotted path.
type path struct {
	rest  string
	part  int
	match match
}

// object is a place in the records where parts of the key are, or are below.
type object struct {
	paths      []path
	positional bool
	// fields remembers the last object here. The next one nearly always has the same
	// names in the same order, which then need neither parsing nor matching.
	fields []field
}

type field struct {
	name     string
	resolved bool
	head     []byte // as written, from the comma or brace before the name up to the value; nil if unknown
	parts    []path // those that end here
	below    *object
}

// maxRemembered bounds the fields that an object remembers, and the size of their heads.
const maxRemembered = 256

// resolve works out what a field with the given name holds.
func (o *object) resolve(name string) (f field) {
	for _, p := range o.paths {
		if len(p.rest) < len(name) || !strings.EqualFold(p.rest[:len(name)], name) {
			continue
		}
		if p.rest[:len(name)] != name {
			p.match = loose
		}
		if p.rest = p.rest[len(name):]; p.rest == "" {
			f.parts = append(f.parts, p)
		} else if p.rest[0] == '.' {
			if f.below == nil {
				f.below = &object{}
			}
			p.rest = p.rest[1:]
			f.below.paths = append(f.below.paths, p)
		}
	}
	return f
}

// object reads an object from its opening brace.
func (r *reader) object(o *object) {
	in := r.in
	buf, marks, pos := in.Buf, in.Marks(), in.Pos
	for i := 0; ; i++ {
		var f *field
		if i < len(o.fields) {
			f = &o.fields[i]
		}
		if f != nil && len(f.head) > 0 && len(buf)-pos > len(f.head) && string(buf[pos:pos+len(f.head)]) == string(f.head) {
			pos += len(f.head)
			// Most values are skipped, and are a number or a string without escapes.
			if c, skipped := buf[pos], f.parts == nil && f.below == nil; skipped && c == '"' {
				end := marks.Next(pos + 1)
				for end < len(buf) && (buf[end] == ',' || buf[end]|0x20 == '}') {
					end = marks.Next(end + 1)
				}
				if end < len(buf) && buf[end] == '"' {
					pos = end + 1
					continue
				}
			} else if end := marks.Next(pos); skipped && startsBare[c] && end < len(buf) {
				pos = end
				continue
			}
			in.Pos = pos
		} else if in.Pos = pos; i > 0 && pos < len(buf) && buf[pos] == '}' {
			in.Pos++
			return
		} else if f = r.newField(o, i); f == nil {
			return
		}
		if r.value(f); r.err != nil {
			return
		}
		buf, pos = in.Buf, in.Pos
	}
}

// newField reads up to the value of an object's field i, and returns nil if the object has ended.
func (r *reader) newField(o *object, i int) *field {
	in := r.in
	ahead := in.Peek(maxRemembered)
	start, line, window := in.Offset(), in.Line, in.Offset()-int64(in.Pos)
	if i == 0 && !r.open('}') || i > 0 && !r.separator('}') {
		return nil
	}
	if r.fieldName(&r.name); r.err != nil {
		return nil
	}
	r.space()
	if i = min(i, maxRemembered); i >= len(o.fields) {
		o.fields = append(o.fields, field{})
	}
	f := &o.fields[i]
	if f.name != string(r.name.Text) || !f.resolved {
		head := f.head
		*f = o.resolve(string(r.name.Text))
		f.name, f.resolved, f.head = string(r.name.Text), true, head
	}
	f.head = f.head[:0]
	if size := in.Offset() - start; size <= int64(len(ahead)) && in.Line == line && window == in.Offset()-int64(in.Pos) {
		f.head = append(f.head, ahead[:size]...)
	}
	return f
}

// array reads a record that is an array.
func (r *reader) array(o *object) {
	i := 0
	for more := r.open(']'); more; more = r.separator(']') {
		f := o.resolve(strconv.Itoa(i + 1))
		r.value(&f)
		i++
	}
	if r.err == nil && i != len(r.first) {
		r.fail(fmt.Errorf("the rows are ragged: this one has %d values and the first has %d; export the file again", i, len(r.first)))
	}
}

// value reads the value of f.
func (r *reader) value(f *field) {
	switch c := r.space(); {
	case f.parts != nil:
		first := f.parts[0]
		if r.found[first.part] > first.match {
			r.skip(0)
			return
		}
		r.keyValue(first.part, first.match)
		for _, p := range f.parts[1:] {
			from := r.cells[first.part]
			r.cells[p.part].Text, r.cells[p.part].Kind = bytes.Clone(from.Text), from.Kind
			r.found[p.part], r.seen[p.part] = p.match, true
		}
	case f.below != nil && c == '{':
		r.object(f.below)
	case f.below != nil && c == '[':
		r.fail(errList)
	default:
		r.skip(0)
	}
}
