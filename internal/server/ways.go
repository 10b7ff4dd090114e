package server

import (
	"context"
	"net"

	"github.com/bloomery-dev/bloomery/api/resp"
	"github.com/bloomery-dev/bloomery/api/web"
)

// protocol serves clients on a port, also while the node is loading. No call is
// in flight once Shutdown has returned, which needs no Serve before it.
type protocol interface {
	Serve(net.Listener) error
	Shutdown(context.Context)
}

// way is a way in for clients.
type way struct {
	protocol
	listener net.Listener
}

// openWays takes the ports for clients, and serves none yet.
func (s *Server) openWays(config Config) (err error) {
	if s.addr, err = s.openWay(s.api, config.Listen, "--listen"); err != nil {
		return err
	}
	if config.HTTP != "" {
		site, err := web.NewServer(s.api, s.gate, config.Node.Logger)
		if err != nil {
			return err
		}
		if s.httpAddr, err = s.openWay(site, config.HTTP, "--http"); err != nil {
			return err
		}
	}
	if config.RESP != "" {
		s.respAddr, err = s.openWay(resp.NewServer(s.node, config.Node.Logger, config.RESPCompat), config.RESP, "--resp")
	}
	return err
}

func (s *Server) openWay(p protocol, address, flag string) (bound string, err error) {
	listener, err := s.listen(address, flag)
	if err != nil {
		return "", err
	}
	s.ways = append(s.ways, way{p, listener})
	return listener.Addr().String(), nil
}
