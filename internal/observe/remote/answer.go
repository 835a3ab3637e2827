package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// A request, or a watch event once begun, may take this long if it never pauses for Timeout.
const slowTimeout = 30 * time.Second

// errEnded is the orderly end of a body. What it means depends on where it comes.
var errEnded = errors.New("the body has ended")

var errGarbled = errors.New("the body is not the expected JSON")

// asKubernetes makes the decoder, which mirrors encoding/json/v2, accept what Kubernetes' own does.
// That one is far slower, and decoding is most of the work of a start.
var asKubernetes = json.JoinOptions(jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))

// answer reads the body of a response one JSON value at a time, within the limits on time and size.
type answer struct {
	ctx    context.Context
	cancel context.CancelFunc
	body   io.ReadCloser

	// timer cancels the request. Each read puts it off, but never past due.
	timer *time.Timer
	// due is zero between the events of a watch, when a read puts off nothing.
	due time.Time

	maxBytes, received int
	// ended is how the body ended, once it has.
	ended error

	// buffer[start:] has been received and not yet consumed. The buffer is nil while a watch is idle.
	buffer []byte
	start  int
	// first takes the bytes that end an idle time, so that waiting needs no buffer.
	first [16]byte
	// large is the share of largeBuffers, if the buffer needs one.
	large  *claim
	holder *holder
}

// ask sends a request. The caller must close the answer.
func (c *Conn) ask(ctx context.Context, request Request) (*answer, *Failure) {
	a := &answer{holder: &c.holder, maxBytes: cmp.Or(request.MaxBytes, MaxObjectBytes), due: time.Now().Add(slowTimeout)}
	a.ctx, a.cancel = context.WithCancel(ctx)
	a.timer = time.AfterFunc(Timeout, a.cancel)
	var failure *Failure
	if a.body, failure = c.open(a.ctx, request); failure != nil {
		a.close()
		return nil, failure
	}
	a.noteProgress()
	return a, nil
}

func (a *answer) noteProgress() {
	if !a.due.IsZero() {
		a.timer.Reset(min(Timeout, time.Until(a.due)))
	}
}

func (a *answer) close() {
	a.timer.Stop()
	a.cancel()
	if a.body != nil {
		_ = a.body.Close() // The spoke is only read, so nothing can be lost.
	}
	a.replaceBuffer(nil)
}

// failure describes an error from the other methods.
func (a *answer) failure(err error) *Failure {
	if errors.Is(err, errEnded) || errors.Is(err, errGarbled) {
		return &Failure{Reason: Garbled}
	}
	return classify(a.ctx, err)
}

// peek passes over white space, and returns the next byte without consuming it.
func (a *answer) peek() (byte, error) {
	for !a.skipSpace() {
		if err := a.fill(); err != nil {
			return 0, err
		}
	}
	return a.buffer[a.start], nil
}

// skipSpace reports whether more than white space has been received. It gives back a buffer that is
// no longer needed.
func (a *answer) skipSpace() bool {
	if a.large != nil && len(a.buffer)-a.start <= maxReadBytes {
		// The large value has been used.
		a.replaceBuffer(append(ordinaryBuffer(), a.buffer[a.start:]...))
	}
	for ; a.start < len(a.buffer); a.start++ {
		if b := a.buffer[a.start]; b != ' ' && b != '\n' && b != '\r' && b != '\t' {
			return true
		}
	}
	if a.due.IsZero() {
		a.replaceBuffer(nil)
	}
	return false
}

// take consumes the next byte if it is the given one.
func (a *answer) take(want byte) (bool, error) {
	next, err := a.peek()
	if err != nil || next != want {
		return false, err
	}
	a.start++
	return true, nil
}

func (a *answer) expect(want byte) error {
	if found, err := a.take(want); !found {
		return cmp.Or(err, errGarbled)
	}
	return nil
}

// expectEnd reads to the end of the body, which also lets an HTTP/1.1 connection be used again.
func (a *answer) expectEnd() error {
	if _, err := a.peek(); !errors.Is(err, errEnded) {
		return cmp.Or(err, errGarbled)
	}
	return nil
}

// value is the text of a JSON value, which is valid until the answer is read again.
type value struct {
	text []byte
	// heavy is true if decoding it may take much memory.
	heavy bool
}

func (a *answer) value() (value, error) {
	if _, err := a.peek(); err != nil {
		return value{}, err
	}
	var frame framer
	for length := 0; ; {
		n, ended := frame.scan(a.buffer[a.start+length:])
		switch length += n; {
		case frame.values > maxValues:
			return value{}, tooManyValues()
		case ended:
			a.start += length
			return value{a.buffer[a.start-length : a.start], length > ordinaryBytes || frame.values > ordinaryValues}, nil
		}
		if err := a.fill(); err != nil {
			return value{}, err
		}
	}
}

// object reads a value that must be a JSON object, and leaves out its managed fields.
func (a *answer) object() (value, error) {
	if next, err := a.peek(); next != '{' {
		return value{}, cmp.Or(err, errGarbled)
	}
	object, err := a.value()
	object.text = emptyManagedFields(object.text)
	return object, err
}

// wholeObject reads a body that is one object. It waits for the end of the body before anything is
// decoded, so that a spoke which stalls there holds only the memory that largeBuffers counts.
func (a *answer) wholeObject() (value, error) {
	if next, err := a.peek(); next != '{' {
		return value{}, cmp.Or(err, errGarbled)
	}
	object, err := a.value()
	if err != nil {
		return value{}, err
	}
	length := len(object.text)
	a.start -= length // This keeps the object in the buffer through the reads that follow.
	for err == nil {
		err = a.fill()
	}
	if !errors.Is(err, errEnded) {
		return value{}, err
	}
	body := a.buffer[a.start:]
	if len(bytes.TrimSpace(body[length:])) > 0 {
		return value{}, errGarbled
	}
	return value{emptyManagedFields(body[:length]), object.heavy}, nil
}

// admit waits until the value may be decoded. The caller must then call done.
func (a *answer) admit(v value) (done func(), err error) {
	if !v.heavy {
		return func() {}, nil
	}
	select {
	case heavyDecodes <- struct{}{}:
		return func() { <-heavyDecodes }, nil
	case <-a.ctx.Done():
		return nil, a.ctx.Err()
	}
}

func (a *answer) decode(v value, into any) error {
	done, err := a.admit(v)
	if err != nil {
		return err
	}
	defer done()
	if json.Unmarshal(v.text, into, asKubernetes) != nil {
		return errGarbled // The decoder's own error may quote the spoke.
	}
	return nil
}

// decodeNext decodes the value that one of the answer's methods reads.
func (a *answer) decodeNext(read func(*answer) (value, error), into any) error {
	v, err := read(a)
	if err != nil {
		return err
	}
	return a.decode(v, into)
}

func tooManyValues() *Failure {
	return &Failure{Reason: TooLarge, Detail: fmt.Sprintf("over %d JSON values", maxValues)}
}

func tooManyBytes(limit int) *Failure {
	return &Failure{Reason: TooLarge, Detail: fmt.Sprintf("over %d MiB", limit>>20)}
}
