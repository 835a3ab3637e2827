package remote

import (
	"cmp"
	"context"
	"fmt"
	"io"
)

const (
	// MaxObjectBytes bounds an answer or a watch event. etcd stores no object over 1.5 MiB.
	MaxObjectBytes = 4 << 20

	// Decoding "[{},{},…]" takes a hundred times its size, so the number of values is bounded too.
	// Real objects average over 40 bytes a value, and come nowhere near the size limit.
	bytesPerValue = 32

	// Few documents may be larger than this at once, so that many spokes with endless answers
	// take little more memory than one. A real document is smaller, and never waits.
	largeBytes = 1 << 20
)

var largeSlots = make(chan struct{}, 4)

// limiter fails a read once one JSON document grows past its limits.
type limiter struct {
	ctx      context.Context
	source   io.Reader
	maxBytes int

	bytes, values     int
	inString, escaped bool
	holdsSlot         bool
}

func newLimiter(ctx context.Context, source io.Reader, maxBytes int) *limiter {
	return &limiter{ctx: ctx, source: source, maxBytes: cmp.Or(maxBytes, MaxObjectBytes)}
}

func (l *limiter) Read(buffer []byte) (int, error) {
	if l.bytes >= largeBytes && !l.holdsSlot {
		select {
		case largeSlots <- struct{}{}:
			l.holdsSlot = true
		case <-l.ctx.Done():
			return 0, l.ctx.Err()
		}
	}
	// Short reads keep the checks close to the limits, however large the caller's buffer has grown.
	n, err := l.source.Read(buffer[:min(len(buffer), 64<<10)])
	l.count(buffer[:n])
	switch maxValues := l.maxBytes / bytesPerValue; {
	case l.bytes > l.maxBytes:
		return 0, &Failure{Reason: TooLarge, Detail: fmt.Sprintf("over %d MiB", l.maxBytes>>20)}
	case l.values > maxValues:
		return 0, &Failure{Reason: TooLarge, Detail: fmt.Sprintf("over %d JSON values", maxValues)}
	}
	return n, err
}

func (l *limiter) count(data []byte) {
	l.bytes += len(data)
	for _, b := range data {
		switch {
		case l.escaped:
			l.escaped = false
		case b == '"':
			l.inString = !l.inString
		case b == '\\':
			l.escaped = l.inString
		case b == ',' && !l.inString:
			l.values++
		}
	}
}

// reset starts the count of the next document.
func (l *limiter) reset() {
	if l.holdsSlot {
		<-largeSlots
	}
	*l = limiter{ctx: l.ctx, source: l.source, maxBytes: l.maxBytes}
}
