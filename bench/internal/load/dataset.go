package load

import (
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// Dataset describes loaded filters. Filter f holds the keys from f*Keys up to (f+1)*Keys.
type Dataset struct {
	Form     Form
	Filters  int
	Keys     int // in each filter
	Capacity int // of each filter
	Rate     float64
	Counting bool
}

// Full is one standard filter at 1%, filled to its capacity with short keys.
func Full(keys int) Dataset {
	keys = max(keys, 1)
	return Dataset{Form: Short, Filters: 1, Keys: keys, Capacity: keys, Rate: 0.01}
}

// Count spells a number as in 10k or 100M.
func Count(n int) string {
	value, prefix := humanize.ComputeSI(float64(n))
	return humanize.FtoaWithDigits(value, 3) + strings.Replace(prefix, "G", "B", 1)
}

// Name differs between datasets that differ.
func (d Dataset) Name() string {
	return fmt.Sprintf("%s_%dx%dof%d_%g_%t", d.Form.Name, d.Filters, d.Keys, d.Capacity, d.Rate, d.Counting)
}

// Prefix begins the name of every filter.
const Prefix = "blmbench:"

// Prefix begins the names of the dataset's filters. It is the same for both kinds of filter.
func (d Dataset) Prefix() string {
	d.Counting = false
	return Prefix + strconv.FormatUint(uint64(crc32.ChecksumIEEE([]byte(d.Name()))), 36) + ":"
}

// Filter returns the name of filter f, which is the same on every side.
func (d Dataset) Filter(f int) string { return d.Prefix() + strconv.Itoa(f) }

// String describes the dataset to a reader.
func (d Dataset) String() string {
	text := fmt.Sprintf("%s %s keys at %.3g%%", Count(d.Keys), d.Form.Name, 100*d.Rate)
	if d.Capacity != d.Keys {
		text += ", capacity " + Count(d.Capacity)
	}
	if d.Counting {
		text += ", counting"
	}
	if d.Filters > 1 {
		text = Count(d.Filters) + " filters of " + text
	}
	return text
}

// Pool holds ready-made calls. Its keys share one string, which the garbage
// collector need not scan.
type Pool struct {
	Dataset
	// Batch is the number of keys in each call.
	Batch int

	text      string
	starts    []uint32 // of each key, and the end of the last
	member    []bool   // of each key
	filter    []int32  // of each call
	names     []string
	strangers int
}

// mixKeys is twice the number of cache lines in a filter of 100M keys.
const mixKeys = 4 << 20

// Mix returns calls in which the given share of the keys are members, drawn
// from all of them, and the rest distinct strangers.
func (d Dataset) Mix(batch int, members float64) *Pool {
	random := rand.New(rand.NewPCG(1, 2))
	keys := min(mixKeys, max(4*d.Keys*d.Filters, 1<<18))
	return d.pool(batch, keys/batch, func() int { return random.IntN(d.Filters) }, func(f, i int) int {
		if random.Float64() < members {
			return f*d.Keys + random.IntN(d.Keys)
		}
		return FirstStranger + i
	})
}

// Sequence returns calls to the first filter with the keys from the number first on.
func (d Dataset) Sequence(batch, first, calls int) *Pool {
	return d.pool(batch, calls, func() int { return 0 }, func(_, i int) int { return first + i })
}

func (d Dataset) pool(batch, calls int, pickFilter func() int, pickKey func(filter, i int) int) *Pool {
	keys := calls * batch
	p := &Pool{Dataset: d, Batch: batch, starts: make([]uint32, keys+1), member: make([]bool, keys), filter: make([]int32, calls)}
	for f := range d.Filters {
		p.names = append(p.names, d.Filter(f))
	}
	var text strings.Builder
	key := d.Form.Append(nil, FirstStranger)
	text.Grow(keys * len(key))
	for call := range calls {
		f := pickFilter()
		p.filter[call] = int32(f)
		for i := call * batch; i < (call+1)*batch; i++ {
			number := pickKey(f, i)
			if p.member[i] = number < FirstStranger; !p.member[i] {
				p.strangers++
			}
			key = d.Form.Append(key[:0], number)
			text.Write(key)
			p.starts[i+1] = uint32(text.Len())
		}
	}
	p.text = text.String()
	return p
}

// Calls returns the number of calls in the pool.
func (p *Pool) Calls() int { return len(p.filter) }

// call fills in the keys of a call, and returns its filter and which keys are members.
func (p *Pool) call(call int, keys []string) (filter string, member []bool) {
	first := call * p.Batch
	for i := range keys {
		keys[i] = p.text[p.starts[first+i]:p.starts[first+i+1]]
	}
	return p.names[p.filter[call]], p.member[first:][:p.Batch]
}
