// Package filter provides Bloom filters that are sized from a capacity and a
// target error rate: a [Standard] one that grows, and a [Counting] one that
// can remove keys.
//
// A filter answers "maybe" for every key that was added, and "absent" for all
// but the target share of the others. Each key is hashed once, by a [Hasher];
// the methods that take hashes are the fast ones, the more so in batches.
//
// Like a map, a filter allows many readers or one writer at a time, and does
// no locking of its own. Hashes and bit positions are the same on every
// supported platform and in every release; docs/filters.md specifies them.
package filter
