package remote

import (
	"cmp"
	"errors"
	"io"
)

// Short reads keep the checks close to the limits, however large the buffer has grown.
const maxReadBytes = 64 << 10

// fill reads once more from the body. It may move what has not been consumed.
func (a *answer) fill() error {
	if err := cmp.Or(a.ended, a.ctx.Err()); err != nil {
		return err
	}
	var n int
	if a.buffer == nil {
		n, a.ended = a.body.Read(a.first[:])
		a.buffer = append(ordinaryBuffer(), a.first[:n]...)
	} else {
		a.makeRoom()
		length := len(a.buffer)
		n, a.ended = a.body.Read(a.buffer[length:min(cap(a.buffer), length+maxReadBytes)])
		a.buffer = a.buffer[:length+n]
	}
	if errors.Is(a.ended, io.EOF) {
		a.ended = errEnded
	}
	if a.received += n; a.received > a.maxBytes {
		return tooManyBytes(a.maxBytes)
	}
	if len(a.buffer)-a.start > MaxObjectBytes {
		return tooManyBytes(MaxObjectBytes)
	}
	a.noteProgress()
	return nil
}

func (a *answer) makeRoom() {
	if a.start > 0 {
		a.buffer, a.start = append(a.buffer[:0], a.buffer[a.start:]...), 0
	}
	if len(a.buffer) < cap(a.buffer) {
		return
	}
	size := min(2*cap(a.buffer), ordinaryBytes)
	if cap(a.buffer) >= ordinaryBytes {
		// The one extra byte shows that a value is past the limit.
		size = min(2*cap(a.buffer), MaxObjectBytes) + 1
		if a.large == nil {
			a.large = &claim{holder: a.holder, cancel: a.cancel}
		}
		largeBuffers.set(a.large, size)
	}
	a.buffer = append(make([]byte, 0, size), a.buffer...)
}

func ordinaryBuffer() []byte { return *ordinaryBuffers.Get().(*[]byte) }

// replaceBuffer gives the present buffer back to where it came from.
func (a *answer) replaceBuffer(buffer []byte) {
	if a.large != nil {
		largeBuffers.release(a.large)
	} else if a.buffer != nil {
		ordinaryBuffers.Put(new(a.buffer[:0]))
	}
	a.buffer, a.start, a.large = buffer, 0, nil
}
