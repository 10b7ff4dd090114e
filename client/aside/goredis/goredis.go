// Package goredis keeps the entries of an aside.Reader in Redis, through go-redis.
package goredis

import (
	"context"
	"errors"
	"time"

	"github.com/redis/go-redis/v9"
)

// Cache is an aside.Cache in a single Redis, a cluster or a ring.
type Cache struct {
	client redis.Cmdable
	prefix string
}

// New returns a cache that stores each key under prefix, which nothing else may use.
func New(client redis.Cmdable, prefix string) *Cache { return &Cache{client: client, prefix: prefix} }

// Get implements aside.Cache.
func (c *Cache) Get(ctx context.Context, key string) ([]byte, error) {
	return within(ctx, func() ([]byte, error) { return c.client.Get(ctx, c.prefix+key).Bytes() })
}

// Set implements aside.Cache.
func (c *Cache) Set(ctx context.Context, key string, entry []byte, ttl time.Duration) error {
	_, err := within(ctx, func() ([]byte, error) { return nil, c.client.Set(ctx, c.prefix+key, entry, ttl).Err() })
	return err
}

var replace = redis.NewScript(`
if (redis.call('GET', KEYS[1]) or '') == ARGV[1] then
  redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
end`)

// Replace implements aside.Cache.
func (c *Cache) Replace(ctx context.Context, key string, old, entry []byte, ttl time.Duration) error {
	_, err := within(ctx, func() ([]byte, error) {
		return nil, replace.Run(ctx, c.client, []string{c.prefix + key}, old, entry, max(ttl.Milliseconds(), 1)).Err()
	})
	return err
}

// within stops waiting for a command when ctx ends, which go-redis by default does not
// once the command is sent. A nil reply is no error.
func within(ctx context.Context, command func() ([]byte, error)) ([]byte, error) {
	var reply []byte
	done := make(chan error, 1)
	go func() {
		var err error
		reply, err = command()
		done <- err
	}()
	select {
	case err := <-done:
		if errors.Is(err, redis.Nil) {
			return nil, nil
		}
		return reply, err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
