package client

import (
	"context"
	"crypto/tls"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/keepalive"

	"github.com/bloomery-dev/bloomery/proto/wire"
)

// Option changes a default of [New].
type Option func(*config)

type config struct {
	token         string
	tls           *tls.Config
	checkTimeout  time.Duration
	writeTimeout  time.Duration
	reconnectWait time.Duration
	extra         []grpc.DialOption
}

var defaults = config{
	checkTimeout:  250 * time.Millisecond,
	writeTimeout:  30 * time.Second,
	reconnectWait: 5 * time.Second,
}

// WithToken sends a bearer token with every call.
func WithToken(token string) Option { return func(c *config) { c.token = token } }

// WithTLS connects with TLS. Without it, or with nil, connections are not encrypted.
func WithTLS(tls *tls.Config) Option { return func(c *config) { c.tls = tls } }

// WithCheckTimeout bounds a check whose context has no deadline. The default is 250 ms.
func WithCheckTimeout(d time.Duration) Option { return func(c *config) { c.checkTimeout = d } }

// WithWriteTimeout bounds every other call whose context has no deadline, except
// loads, snapshots and backups that have begun. The default is 30 s.
func WithWriteTimeout(d time.Duration) Option { return func(c *config) { c.writeTimeout = d } }

// WithReconnectWait sets how long a call keeps trying while no address accepts a
// connection. The default, 5 s, covers a restart. Checks never wait for one.
func WithReconnectWait(d time.Duration) Option { return func(c *config) { c.reconnectWait = d } }

// WithDialOptions adds gRPC options, which take precedence over the client's own.
func WithDialOptions(options ...grpc.DialOption) Option {
	return func(c *config) { c.extra = append(c.extra, options...) }
}

func (c *config) validate() error {
	if c.checkTimeout <= 0 || c.writeTimeout <= 0 {
		return invalid("a timeout must be more than zero")
	}
	if strings.ContainsFunc(c.token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return invalid("the token has a space, a line break or a character outside ASCII: copy it again")
	}
	return nil
}

// window is the flow-control window of streams and connections. A static one
// spares the pings with which gRPC would measure the link.
const window = 16 << 20

func (c *config) dialOptions() []grpc.DialOption {
	transport := insecure.NewCredentials()
	if c.tls != nil {
		transport = credentials.NewTLS(c.tls)
	}
	options := []grpc.DialOption{
		grpc.WithTransportCredentials(transport),
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(wire.Codec{}), grpc.MaxCallRecvMsgSize(wire.MaxMessageBytes)),
		grpc.WithStaticStreamWindowSize(window),
		grpc.WithStaticConnWindowSize(window),
		grpc.WithWriteBufferSize(256 << 10),
		grpc.WithIdleTimeout(0),
		grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 15 * time.Second, Timeout: 10 * time.Second}),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 10 * time.Millisecond, Multiplier: 1.6, Jitter: 0.2, MaxDelay: 200 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		}),
	}
	if c.token != "" {
		options = append(options, grpc.WithPerRPCCredentials(bearer(c.token)))
	}
	return append(options, c.extra...)
}

type bearer string

func (b bearer) GetRequestMetadata(context.Context, ...string) (map[string]string, error) {
	return map[string]string{"authorization": "Bearer " + string(b)}, nil
}

// RequireTransportSecurity is false because a server on loopback takes tokens without TLS.
func (bearer) RequireTransportSecurity() bool { return false }
