package filter

import "errors"

// The limits of every filter.
const (
	MinErrorRate = 1e-9
	MaxErrorRate = 0.5
	MaxCapacity  = 1_000_000_000_000
	MaxKeyBytes  = 64 << 10
)

// Errors about input wrap one of these. None of them quotes a key.
var (
	ErrCapacity      = errors.New("capacity out of range")
	ErrErrorRate     = errors.New("error rate out of range")
	ErrKeyTooLong    = errors.New("key too long")
	ErrKeyUnreadable = errors.New("key does not fit the filter's key type")
)
