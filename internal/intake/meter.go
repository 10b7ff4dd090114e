package intake

import (
	"bufio"
	"encoding/binary"
	"net"
	"sync"

	"golang.org/x/net/http2"
)

const (
	readBufferBytes = 64 << 10
	// maxFrameBytes is the most that gRPC takes in a frame. It hangs up on a longer one.
	maxFrameBytes = 16 << 10
	// What gRPC keeps for a stream and for a frame, beside their bytes.
	streamCost = 16 << 10
	frameCost  = 64
	// prefixBytes come before each gRPC message.
	prefixBytes = 5
)

// meter counts what gRPC buffers for a connection, which gRPC itself neither tells
// nor bounds in total. It follows the headers of the HTTP/2 frames that pass.
type meter struct {
	net.Conn
	conn *Conn
	// reader stands in for gRPC's own buffer. So gRPC reads frame by frame, and
	// when it opens a stream, that stream's id is in opened.
	reader  *bufio.Reader
	opened  uint32
	in, out frames

	mu      sync.Mutex
	streams map[uint32]*stream
}

// stream is the account of one call. Its numbers are guarded by the meter's mu.
type stream struct {
	meter *meter
	// fixed lasts to the stream's end, received and overhead until their message
	// has been handled, and unsent until the client has made room for it.
	fixed, received, overhead, unsent int64
	ended                             bool
}

func newMeter(conn net.Conn, counted *Conn) *meter {
	m := &meter{Conn: conn, conn: counted, reader: bufio.NewReaderSize(conn, readBufferBytes), streams: map[uint32]*stream{}}
	m.in.skip = len(http2.ClientPreface)
	return m
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	m.in.scan(p[:n], m.arriving)
	return n, err
}

func (m *meter) Write(p []byte) (int, error) {
	m.out.scan(p, m.leaving)
	return m.Conn.Write(p)
}

func (m *meter) arriving(frame http2.FrameHeader) {
	switch frame.Type {
	case http2.FrameHeaders:
		m.opened = frame.StreamID
	case http2.FrameRSTStream:
		m.end(frame.StreamID)
	case http2.FrameData:
		m.mu.Lock()
		if s := m.streams[frame.StreamID]; s != nil {
			size := int64(min(frame.Length, maxFrameBytes))
			s.received, s.overhead = s.received+size, s.overhead+frameCost
			m.conn.Hold(size + frameCost)
		}
		m.mu.Unlock()
	}
}

func (m *meter) leaving(frame http2.FrameHeader) {
	switch {
	case frame.Type == http2.FrameRSTStream, frame.Type == http2.FrameHeaders && frame.Flags.Has(http2.FlagHeadersEndStream):
		m.end(frame.StreamID)
	case frame.Type == http2.FrameData:
		m.mu.Lock()
		if s := m.streams[frame.StreamID]; s != nil {
			m.conn.Release(take(&s.unsent, int64(frame.Length)))
		}
		m.mu.Unlock()
	}
}

// open starts the account of the stream that gRPC is opening.
func (m *meter) open(s *stream, headerBytes int) {
	s.meter, s.fixed = m, streamCost+int64(headerBytes)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.streams[m.opened] = s
	m.conn.Hold(s.fixed)
}

func (m *meter) end(id uint32) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.streams[id]; s != nil {
		delete(m.streams, id)
		s.ended = true
		m.conn.Release(s.fixed + s.received + s.overhead + s.unsent)
	}
}

// handled gives back a message that was received.
func (s *stream) handled(size int) {
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	if !s.ended {
		s.meter.conn.Release(take(&s.received, int64(prefixBytes+size)) + take(&s.overhead, s.overhead))
	}
}

// queued holds a message that is to be sent.
func (s *stream) queued(size int) {
	s.meter.mu.Lock()
	defer s.meter.mu.Unlock()
	if bytes := int64(prefixBytes + size); !s.ended {
		s.unsent += bytes
		s.meter.conn.Hold(bytes)
	}
}

func take(from *int64, most int64) int64 {
	taken := min(*from, most)
	*from -= taken
	return taken
}

// frames finds the frame headers in one direction of a connection, however it is cut up.
type frames struct {
	skip, have int
	header     [9]byte
}

func (f *frames) scan(data []byte, found func(http2.FrameHeader)) {
	for len(data) > f.skip {
		n := copy(f.header[f.have:], data[f.skip:])
		data, f.skip, f.have = data[f.skip+n:], 0, f.have+n
		if f.have == len(f.header) {
			frame := http2.FrameHeader{
				Length:   binary.BigEndian.Uint32(f.header[:]) >> 8,
				Type:     http2.FrameType(f.header[3]),
				Flags:    http2.Flags(f.header[4]),
				StreamID: binary.BigEndian.Uint32(f.header[5:]) &^ (1 << 31),
			}
			f.skip, f.have = int(frame.Length), 0
			found(frame)
		}
	}
	f.skip -= len(data)
}
