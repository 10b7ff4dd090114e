package wire

import "io"

// Writer makes an io.Writer of a function that sends each write as a message.
type Writer func(data []byte) error

// Write implements io.Writer.
func (send Writer) Write(data []byte) (int, error) {
	if err := send(data); err != nil {
		return 0, err
	}
	return len(data), nil
}

// NewReader joins the data of a stream's messages. next returns io.EOF at the end.
func NewReader(next func() ([]byte, error)) io.Reader { return &reader{next: next} }

type reader struct {
	next func() ([]byte, error)
	rest []byte
}

func (r *reader) Read(p []byte) (n int, err error) {
	for len(r.rest) == 0 {
		if r.rest, err = r.next(); err != nil {
			return 0, err
		}
	}
	n = copy(p, r.rest)
	r.rest = r.rest[n:]
	return n, nil
}
