package jsonrows

import (
	"bytes"
	"fmt"
	"math/bits"
	"strconv"

	"github.com/bloomery-dev/bloomery/internal/export/scan"
)

// object reads an object from its opening brace.
func (r *reader) object(o *object) {
	in := r.in
	for i := 0; r.err == nil; i++ {
		var atValue bool
		i, in.Pos, atValue = skipKnown(in.Buf, in.Marks(), in.Pos, o.fields, i)
		if atValue {
			if f := &o.fields[i]; len(f.parts) != 1 || !r.simpleKey(&f.parts[0]) {
				r.value(f)
			}
			continue
		}
		if i < len(o.fields) {
			if head := o.fields[i].head; len(head) > shortHead && bytes.HasPrefix(in.Buf[in.Pos:], head) {
				in.Pos += len(head)
				r.value(&o.fields[i])
				continue
			}
		}
		if i > 0 && in.Pos < len(in.Buf) && in.Buf[in.Pos] == '}' {
			in.Pos++
			return
		}
		f := r.newField(o, i)
		if f == nil {
			return
		}
		r.value(f)
	}
}

// skipKnown passes fields, from the one numbered i, while they have the remembered heads,
// hold no part of the key, and are numbers or strings without escapes, as most are. It returns
// the field and the position at which it stopped, and whether that is past the field's head.
func skipKnown(buf []byte, marks scan.Marks, pos int, fields []field, i int) (int, int, bool) {
	if i >= len(fields) || pos+shortHead >= len(buf) || !fields[i].short.starts((*[shortHead]byte)(buf[pos:])) {
		return i, pos, false
	}
	if pos += len(fields[i].head); fields[i].wanted {
		return i, pos, true
	}
	first := buf[pos]
	for base := pos; ; base += scan.Span {
		for word := marks.From(base); word != 0; word &= word - 1 {
			end := base + bits.TrailingZeros64(word)
			if end <= pos || end+shortHead >= len(buf) {
				return i, pos, true
			}
			ahead := (*[shortHead]byte)(buf[end:])
			// With no backslash before it, a second quote closes the string.
			if last := buf[end-1]; first != '"' {
				if !startsBare[first] {
					return i, pos, true
				}
			} else if last != '"' || end == pos+1 {
				if ahead[0] != ',' || last <= ' ' {
					return i, pos, true
				}
				continue
			}
			if uint(i+1) >= uint(len(fields)) {
				if ahead[0] == '}' {
					return i + 1, end, false
				}
				return i, pos, true
			}
			next := &fields[i+1]
			if !next.short.starts(ahead) {
				return i, pos, true
			}
			if i, pos = i+1, end+len(next.head); next.wanted {
				return i, pos, true
			}
			first = buf[pos]
		}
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
	f.short, f.wanted = newPrefix(f.head), f.parts != nil || f.below != nil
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
