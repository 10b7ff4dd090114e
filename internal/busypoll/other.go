//go:build !linux

package busypoll

import "net"

func newSpinner() (func(more func() bool), error) { return nil, nil }

// Socket is a plain connection on this system.
type Socket struct{ *net.TCPConn }

// Watch returns conn as it is.
func (*Poller) Watch(conn *net.TCPConn) (*Socket, error) { return &Socket{conn}, nil }
