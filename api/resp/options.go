package resp

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
)

// RedisBloom's bounds and defaults.
const (
	highestErrorRate = 0.25
	maxCapacity      = 1 << 30
	maxExpansion     = 32768
	defaultExpansion = 2
)

// sizing is what a command says about a filter to create.
type sizing struct {
	capacity  int64
	errorRate float64
}

var (
	defaultSizing = sizing{capacity: 100, errorRate: 0.01}
	noCreation    = sizing{}
)

// refusal is a reply in RedisBloom's own words.
type refusal string

func (r refusal) Error() string { return string(r) }

// parseInteger takes only the plain spelling, as Redis does.
func parseInteger(arg []byte) (int64, bool) {
	n, err := strconv.ParseInt(string(arg), 10, 64)
	return n, err == nil && strconv.FormatInt(n, 10) == string(arg)
}

func parseRate(arg []byte) (rate float64, number, inRange bool) {
	rate, err := strconv.ParseFloat(string(arg), 64)
	number = err == nil && !math.IsNaN(rate) && !bytes.ContainsRune(arg, '_')
	return min(rate, highestErrorRate), number, number && rate > 0 && rate < 1
}

// parseReserve reads what follows the filter in BF.RESERVE. EXPANSION and
// NONSCALING are checked and have no effect: a filter never refuses a key.
func parseReserve(args [][]byte) (size sizing, err error) {
	var number, inRange bool
	if size.errorRate, number, inRange = parseRate(args[0]); !number {
		return size, errors.New("ERR bad error rate")
	} else if !inRange {
		return size, errors.New("ERR error rate must be in the range (0.000000, 1.000000)")
	}
	if size.capacity, number = parseInteger(args[1]); !number {
		return size, errors.New("ERR bad capacity")
	} else if size.capacity < 1 || size.capacity > maxCapacity {
		return size, fmt.Errorf("ERR capacity must be in the range [1, %d]", maxCapacity)
	}
	find := func(option string) int {
		return slices.IndexFunc(args, func(arg []byte) bool { return bytes.EqualFold(arg, []byte(option)) })
	}
	at := find("expansion")
	if at < 0 {
		return size, nil
	} else if at+1 == len(args) {
		return size, errors.New("ERR no expansion")
	}
	switch expansion, number := parseInteger(args[at+1]); {
	case !number:
		return size, errors.New("ERR bad expansion")
	case expansion != 0 && find("nonscaling") >= 0:
		return size, refusal("Nonscaling filters cannot expand")
	case expansion < 0 || expansion > maxExpansion:
		return size, fmt.Errorf("ERR expansion must be in the range [0, %d]", maxExpansion)
	}
	return size, nil
}

// parseInsert reads what follows the filter in BF.INSERT. Like RedisBloom, it
// tells the options by their first letters.
func parseInsert(args [][]byte) (size sizing, keys [][]byte, err error) {
	size, create := defaultSizing, true
	for len(args) > 1 {
		option, value := word(args[0])+"   ", args[1]
		used := 2
		var ok bool
		switch {
		case option[0] == 'i' && create:
			return size, args[1:], nil
		case option[0] == 'i':
			return noCreation, args[1:], nil
		case option[0] == 'n':
			used, create = 1, create && option[2] != 'c'
		case option[:2] == "er":
			if size.errorRate, _, ok = parseRate(value); !ok {
				return size, nil, refusal("Bad error rate")
			}
		case option[0] == 'e':
			if expansion, ok := parseInteger(value); !ok || expansion < 0 || expansion > maxExpansion {
				return size, nil, refusal("Bad expansion")
			}
		case option[0] == 'c':
			if size.capacity, ok = parseInteger(value); !ok || size.capacity < 1 || size.capacity > maxCapacity {
				return size, nil, refusal("Bad capacity")
			}
		default:
			return size, nil, errUnknownOption
		}
		args = args[used:]
	}
	if len(args) == 1 && bytes.IndexAny(args[0], "iInNeEcC") != 0 {
		return size, nil, errUnknownOption
	}
	return size, nil, refusal(wrongArity("bf.insert"))
}

const errUnknownOption = refusal("Unknown argument received")
