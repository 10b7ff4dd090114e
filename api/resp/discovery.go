package resp

import (
	"fmt"
	"slices"
	"strings"
)

// This file answers what clients ask about a server when they connect.

// serverInfo has the fields that clients wait for, or route by.
func (c *conn) serverInfo(args [][]byte) {
	loading := 1
	if c.node.Ready() {
		loading = 0
	}
	var sections []string
	for _, section := range [][2]string{
		{"Server", "server_name:bloomery\r\nredis_version:" + redisVersion + "\r\nredis_mode:standalone"},
		{"Clients", fmt.Sprintf("connected_clients:%d\r\nmaxclients:%d", c.clients.Load(), c.limits.clients)},
		{"Persistence", fmt.Sprintf("loading:%d", loading)},
		{"Replication", "role:master"},
		{"Cluster", "cluster_enabled:0"},
	} {
		names := []string{strings.ToLower(section[0]), "all", "default", "everything"}
		if len(args) == 1 || slices.ContainsFunc(args[1:], func(arg []byte) bool { return slices.Contains(names, word(arg)) }) {
			sections = append(sections, "# "+section[0]+"\r\n"+section[1]+"\r\n")
		}
	}
	c.out.text(strings.Join(sections, "\r\n"))
}

// command lists nothing. Clients then go by their own tables, as redis-cli does when COMMAND DOCS fails.
func (c *conn) command(args [][]byte) {
	switch {
	case len(args) == 1:
		c.out.array(0)
	case word(args[1]) == "count":
		c.out.integer(0)
	default:
		c.out.error(unknownSubcommand(args))
	}
}

// config has no settings to show.
func (c *conn) config(args [][]byte) {
	if word(args[1]) == "get" {
		c.out.pairs(0)
	} else {
		c.out.error(unknownSubcommand(args))
	}
}
