package remote

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

// cannedBody answers every request with one body.
type cannedBody struct{ io.Reader }

func (b cannedBody) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(b.Reader)}, nil
}

func connTo(body io.Reader) *Conn { return &Conn{base: &url.URL{}, next: cannedBody{body}} }

type named struct {
	Name string `json:"name"`
}

func readAll(ctx context.Context, body io.Reader) (names []string, end Reason) {
	stream, _ := Watch(ctx, connTo(body), Request{}, "1")
	defer stream.Close()
	for {
		event, failure := Next[named](stream)
		if failure != nil {
			return names, failure.Reason
		}
		names = append(names, event.Object.Name)
	}
}

func added(name string) string {
	encoded, _ := json.Marshal(Event[named]{Type: "ADDED", Object: &named{name}})
	return string(encoded) + "\n"
}

func TestHowAStreamEnds(t *testing.T) {
	large := strings.Repeat(",", 3<<20)
	for name, test := range map[string]struct {
		body  string
		count int
		end   Reason
	}{
		"in good order":       {added("a") + `{"type":"BOOKMARK","object":{}} ` + added("b"), 2, WatchBroken},
		"with an error event": {added("a") + `{"type":"ERROR","object":{"name":410}}` + added("b"), 1, WatchBroken},
		"an odd bookmark":     {`{"object":{"name":{}},"type":"BOOKMARK"}` + added("a"), 1, WatchBroken},
		"an odd object":       {`{"type":"ADDED","object":{"name":{}}}`, 0, Garbled},
		"not an object":       {"][", 0, Garbled},
		"endless blanks":      {strings.Repeat(" ", 5<<20), 0, TooLarge},
		"cut short":           {added("a") + added("b")[:20], 1, ConnectionLost},
		"unknown type":        {`{"type":"EXPLODED","object":{}}`, 0, Garbled},
		"no object":           {`{"type":"ADDED"}`, 0, Garbled},
		"large events":        {strings.Repeat(added(large), 5), 5, WatchBroken},
		"too large an event":  {added("a") + added(large+large), 1, TooLarge},
		"too many values":     {`{"type":"ADDED","object":{"x":[` + strings.Repeat("0,", 200_000), 0, TooLarge},
	} {
		if names, end := readAll(t.Context(), strings.NewReader(test.body)); len(names) != test.count || end != test.end || largeBuffers.used > 0 {
			t.Errorf("%s: %d events and %s, with %d bytes held; want %d and %s", name, len(names), end, largeBuffers.used, test.count, test.end)
		}
	}
}

func FuzzWatchStream(f *testing.F) {
	f.Add(added("a") + added(`quote " and \ and , inside`))
	f.Add(added(strings.Repeat("x", 2000)) + added("b") + "\n\n{")
	f.Add(`{"type":"ERROR"}[`)
	f.Fuzz(func(t *testing.T, body string) {
		whole, _ := readAll(t.Context(), strings.NewReader(body))
		bytewise, _ := readAll(t.Context(), iotest.OneByteReader(strings.NewReader(body)))
		if !slices.Equal(whole, bytewise) {
			t.Errorf("how the bytes arrive changed the events: %q, then %q", whole, bytewise)
		}
	})
}
