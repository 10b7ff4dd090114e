package rig

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// RESP makes RedisBloom's calls through go-redis.
type RESP struct {
	client *redis.Client
	target load.Target
}

func redisClient(addr string, connections int) *redis.Client {
	return redis.NewClient(&redis.Options{Addr: addr, PoolSize: connections, MaxRetries: -1, ReadTimeout: patience, PoolTimeout: patience})
}

// NewRESP connects to a server with a connection for each caller. Its targets are like the given one.
func NewRESP(t *harness.T, addr string, callers int, like load.Target) RESP {
	r := RESP{redisClient(addr, callers), like}
	t.Cleanup(func() { harness.Check(r.client.Close()) })
	return r
}

func (r RESP) with(mute bool, call load.Call) load.Target {
	r.target.Mute, r.target.Call = mute, call
	return r.target
}

func arguments(command, filter string, keys []string) []any {
	return appendKeys(append(make([]any, 0, 2+len(keys)), command, filter), keys)
}

// appendKeys passes keys by pointer, which spares an allocation for each.
func appendKeys(args []any, keys []string) []any {
	for i := range keys {
		args = append(args, &keys[i])
	}
	return args
}

func (r RESP) batch(single, many string) load.Call {
	return func(ctx context.Context, filter string, keys []string, answers []bool) error {
		if len(keys) == 1 {
			cmd := redis.NewBoolCmd(ctx, arguments(single, filter, keys)...)
			err := r.client.Process(ctx, cmd)
			answers[0] = cmd.Val()
			return err
		}
		cmd := redis.NewBoolSliceCmd(ctx, arguments(many, filter, keys)...)
		err := r.client.Process(ctx, cmd)
		if err == nil && copy(answers, cmd.Val()) != len(keys) {
			err = fmt.Errorf("%d answers to %d keys", len(cmd.Val()), len(keys))
		}
		return err
	}
}

// Checks is BF.EXISTS or BF.MEXISTS.
func (r RESP) Checks() load.Target { return r.with(false, r.batch("BF.EXISTS", "BF.MEXISTS")) }

// Adds is BF.ADD or BF.MADD.
func (r RESP) Adds() load.Target { return r.with(true, r.batch("BF.ADD", "BF.MADD")) }

// Pipelined sends a command for each key, all at once. Each must answer 1 for a member.
func (r RESP) Pipelined(command string) load.Target {
	return r.with(false, func(ctx context.Context, filter string, keys []string, answers []bool) error {
		var name, key any = command, filter
		pipe, cmds := r.client.Pipeline(), make([]*redis.BoolCmd, len(keys))
		for i := range keys {
			cmds[i] = redis.NewBoolCmd(ctx, name, key, &keys[i])
			_ = pipe.Process(ctx, cmds[i]) // Exec reports errors.
		}
		_, err := pipe.Exec(ctx)
		for i, cmd := range cmds {
			answers[i] = cmd.Val()
		}
		return err
	})
}
