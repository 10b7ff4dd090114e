package rig

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log"
	"net"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/bloomery-dev/bloomery/bench/internal/harness"
	"github.com/bloomery-dev/bloomery/bench/internal/load"
)

// PeerConfig says where the peer is, and what may be done to it.
type PeerConfig struct {
	Addr string
	// Disposable allows changing its settings, and stopping it.
	Disposable bool
	// Restart is a shell command that starts it again in the background.
	Restart string
}

// Peer is a server that speaks RedisBloom's commands. Only keys with [load.Prefix] are used on it.
type Peer struct {
	PeerConfig
	// Version names the server and its modules.
	Version string

	client *redis.Client
	core   int
	pid    int // 0 if the process is not to be found on this machine
	unpin  func(pid int) error
	// loads has the figures of each dataset's loads in this run.
	loads map[string][]harness.Figures
}

func connectPeer(ctx context.Context, config PeerConfig, core int) (*Peer, error) {
	p := &Peer{PeerConfig: config, client: redisClient(config.Addr, loaders), core: core, loads: map[string][]harness.Figures{}}
	err := p.client.BFExists(ctx, load.Prefix, "").Err()
	if err = cmp.Or(err, p.identify(ctx)); err != nil {
		return nil, fmt.Errorf("--redis %s must be a server with the BF.* commands: %w", config.Addr, errors.Join(err, p.client.Close()))
	}
	if p.pid == 0 {
		log.Print("the peer's process was not found on this machine: it is not pinned, and has no CPU figures")
	} else if core >= 0 {
		if p.unpin, err = pin(p.pid, core); err != nil {
			return nil, fmt.Errorf("cannot pin the peer (%w): run it as this user, or pass --server-core -1", err)
		}
	}
	return p, nil
}

func (p *Peer) identify(ctx context.Context) error {
	info, err := p.client.Info(ctx).Result()
	if err != nil {
		return err
	}
	p.Version, p.pid = "Redis "+infoField(info, "redis_version"), 0
	// The module gives its version as a number: 80403 is 8.4.3.
	var v int
	if _, module, ok := strings.Cut(info, "module:name=bf,ver="); ok {
		if _, err := fmt.Sscanf(module, "%d", &v); err == nil {
			p.Version += fmt.Sprintf(" with module bf %d.%d.%d", v/10000, v/100%100, v%100)
		}
	}
	// A process id from another machine or a container means something else
	// here. Redis puts its port in its title, which tells the two apart.
	host, port, _ := net.SplitHostPort(p.Addr)
	pid, _ := strconv.Atoi(infoField(info, "process_id"))
	title, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", pid))
	if (host == "localhost" || net.ParseIP(host).IsLoopback()) && strings.Contains(string(title), ":"+port) {
		p.pid = pid
	}
	return nil
}

func infoField(info, name string) string {
	_, rest, _ := strings.Cut(info, "\n"+name+":")
	value, _, _ := strings.Cut(rest, "\r")
	return value
}

func (p *Peer) cpu() time.Duration { return cpuTime(p.pid) }

func (p *Peer) close(kept ...load.Dataset) error {
	err := p.delete(load.Prefix, kept...)
	if p.unpin != nil && p.pid != 0 {
		err = errors.Join(err, p.unpin(p.pid))
	}
	return errors.Join(err, p.client.Close())
}

// delete removes the keys with a prefix, except those of the kept datasets. It works after an interrupt too.
func (p *Peer) delete(prefix string, kept ...load.Dataset) error {
	ctx, pipe := context.Background(), p.client.Pipeline()
	keys := p.client.Scan(ctx, 0, prefix+"*", 10_000).Iterator()
	for key := range keys.Vals(ctx) {
		if !slices.ContainsFunc(kept, func(d load.Dataset) bool { return strings.HasPrefix(key, d.Prefix()) }) {
			pipe.Del(ctx, key)
		}
	}
	_, err := pipe.Exec(ctx)
	return errors.Join(keys.Err(), err)
}

// Durable makes the peer sync each write before it answers, until the cell ends. It must be disposable.
func (p *Peer) Durable(t *harness.T) {
	for _, setting := range [][2]string{{"appendfsync", "always"}, {"appendonly", "yes"}} {
		name := setting[0]
		before := harness.Must(p.client.ConfigGet(t, name).Result())[name]
		t.Cleanup(func() { harness.Check(p.client.ConfigSet(context.Background(), name, before).Err()) })
		harness.Check(p.client.ConfigSet(t, name, setting[1]).Err())
	}
	// Writes are not synced until the first file is whole.
	Await(t, func() error {
		info := harness.Must(p.client.Info(t, "persistence").Result())
		if infoField(info, "aof_rewrite_in_progress") != "0" || infoField(info, "aof_rewrite_scheduled") != "0" {
			return errors.New("the peer is still writing its append-only file")
		}
		return nil
	})
}

// Reboot saves and stops the peer, and times it from its start until it has loaded its data.
func (p *Peer) Reboot(t *harness.T) harness.Figures {
	// An interrupt must not leave the peer stopped.
	ctx := context.WithoutCancel(t)
	harness.Check(p.client.ShutdownSave(ctx).Err())
	Await(ctx, func() error {
		if dial(p.Addr) == nil {
			return errors.New("the peer has not stopped")
		}
		return nil
	})
	harness.Check(p.client.Close())
	p.client = redisClient(p.Addr, loaders)
	start := exec.Command("sh", "-c", p.Restart)
	start.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	figures := harness.Timed(0, func() {
		if err := onCore(p.core, start.Start); cmp.Or(err, start.Wait()) != nil {
			harness.Failf("--redis-restart failed, and the peer is stopped: %v, %v", err, start.ProcessState)
		}
		Await(ctx, func() error { return dial(p.Addr) })
		Await(ctx, func() error { return p.client.Exists(ctx, load.Prefix).Err() })
	})
	harness.Check(p.identify(ctx))
	if p.unpin != nil && p.pid != 0 {
		harness.Must(pin(p.pid, p.core))
	}
	return figures
}
