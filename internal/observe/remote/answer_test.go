package remote

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// script writes a body at its own pace. The body ends when it returns.
type script func(send func(text string, pause time.Duration) bool)

const forever = 24 * time.Hour

func (s script) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { writer.CloseWithError(ctx.Err()) })
	go func() {
		s(func(text string, pause time.Duration) bool {
			_, err := io.WriteString(writer, text)
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
			return err == nil && ctx.Err() == nil
		})
		writer.CloseWithError(ctx.Err())
	}()
	return &http.Response{StatusCode: http.StatusOK, Body: reader}, nil
}

func (s script) conn() *Conn { return &Conn{base: &url.URL{}, next: s} }

// paced sends so many bytes each second, and then stays silent for a while.
func paced(body string, perSecond int, silence time.Duration) script {
	return func(send func(string, time.Duration) bool) {
		rest := body
		for ; len(rest) > perSecond; rest = rest[perSecond:] {
			if !send(rest[:perSecond], time.Second) {
				return
			}
		}
		send(rest, silence)
	}
}

// readers are the ways to read one ClusterVersion, each with the text that goes around the object.
var readers = map[string]struct {
	before, after string
	read          func(context.Context, *Conn) *Failure
}{
	"Get": {"", "", func(ctx context.Context, c *Conn) *Failure {
		_, failure := Get[configv1.ClusterVersion](ctx, c, Request{})
		return failure
	}},
	"Typed": {"", "", func(ctx context.Context, c *Conn) *Failure {
		_, failure := Typed(ctx, c, configclient.NewForConfigAndClient, func(ctx context.Context, client *configclient.ConfigV1Client) (*configv1.ClusterVersion, error) {
			return client.ClusterVersions().Get(ctx, "version", metav1.GetOptions{})
		})
		return failure
	}},
	"List": {`{"kind":"List","items":[`, "]}", func(ctx context.Context, c *Conn) *Failure {
		_, failure := List(ctx, c, Request{MaxBytes: 16 << 20}, func(*configv1.ClusterVersion) *Failure { return nil })
		return failure
	}},
	"Next": {`{"type":"ADDED","object":`, "}", func(ctx context.Context, c *Conn) *Failure {
		stream, _ := Watch(ctx, c, Request{}, "1")
		defer stream.Close()
		_, failure := Next[configv1.ClusterVersion](stream)
		return failure
	}},
}

func objectOfSize(bytes int) string {
	return `{"spec":{"channel":"` + strings.Repeat("x", bytes) + `"}}`
}

func TestLimitsOnSize(t *testing.T) {
	empties := func(count int) string { return "[" + strings.Repeat("{},", count) + "{}]" }
	for name, test := range map[string]struct {
		object string
		want   Reason
	}{
		"large":                  {objectOfSize(3 << 20), ""},
		"too large":              {objectOfSize(4 << 20), TooLarge},
		"a long history":         {`{"status":{"history":` + empties(5000) + `}}`, ""},
		"too long a history":     {`{"status":{"history":` + empties(30_000) + `}}`, TooLarge},
		"too many nulls":         {`{"status":{"conditions":[` + strings.Repeat("null,", 60_000) + `null]}}`, TooLarge},
		"too many, spread about": {`{"status":{"conditionalUpdates":[` + strings.Repeat(`{"risks":`+empties(200)+`},`, 200) + `{}]}}`, TooLarge},
		"too many managers":      {`{"metadata":{"managedFields":` + empties(30_000) + `}}`, TooLarge},
		"too deep":               {`{"status":` + strings.Repeat("[", 60_000), TooLarge},
	} {
		for way, reader := range readers {
			got := reasonOf(reader.read(t.Context(), connTo(strings.NewReader(reader.before+test.object+reader.after))))
			if got != test.want || largeBuffers.used != 0 || len(heavyDecodes) != 0 {
				t.Errorf("%s, by %s: got %q, want %q; %d bytes and %d slots are still held", name, way, got, test.want, largeBuffers.used, len(heavyDecodes))
			}
		}
	}
}

func TestLimitsOnAList(t *testing.T) {
	for item, want := range map[string]string{"{},": "over 50000 JSON values", objectOfSize(1000) + ",": "over 4 MiB"} {
		body := strings.NewReader(`{"items":[` + strings.Repeat(item, 5<<20/len(item)))
		if _, failure := List(t.Context(), connTo(body), Request{}, func(*named) *Failure { return nil }); failure == nil || failure.Detail != want {
			t.Errorf("got %v, want %s", failure, want)
		}
	}
}

func TestLimitsOnTime(t *testing.T) {
	for way, reader := range readers {
		body := reader.before + objectOfSize(170_000) + reader.after
		for name, test := range map[string]struct {
			script script
			want   Reason
			after  time.Duration
		}{
			"a slow link":     {paced(body, 16_000, 0), "", 10 * time.Second},
			"a slower one":    {paced(body, 6000, 0), "", 28 * time.Second},
			"too slow a link": {paced(body, 1000, 0), TimedOut, 30 * time.Second},
			"a stall":         {paced(body[:40_000], 16_000, forever), TimedOut, 12 * time.Second},
		} {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				if got := reasonOf(reader.read(t.Context(), test.script.conn())); got != test.want || time.Since(start) != test.after {
					t.Errorf("%s, by %s: got %q after %s, want %q after %s", name, way, got, time.Since(start), test.want, test.after)
				}
			})
		}
	}
}

func TestASilentWatchEnds(t *testing.T) {
	for name, test := range map[string]struct {
		eachMinute string
		alive      time.Duration
	}{
		"nothing":            {"", 0},
		"blank lines":        {"\n", 0},
		"bookmarks at first": {`{"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"2"}}}` + "\n", 4 * time.Minute},
		"events at first":    {added("a"), 4 * time.Minute},
	} {
		synctest.Test(t, func(t *testing.T) {
			conn := script(func(send func(string, time.Duration) bool) {
				for range 5 {
					send(test.eachMinute, time.Minute)
				}
				send("", forever)
			}).conn()
			start := time.Now()
			stream, failure := Watch(t.Context(), conn, Request{}, "1")
			defer stream.Close()
			for failure == nil {
				_, failure = Next[named](stream)
			}
			if silence := time.Since(start) - test.alive; failure.Reason != TimedOut || silence < 110*time.Second || silence > 130*time.Second {
				t.Errorf("%s: %s after %s of silence, want a timeout after 110 to 130 s", name, failure.Reason, silence)
			}
			if stream.answer.buffer != nil {
				t.Errorf("%s: an idle watch held a buffer", name)
			}
		})
	}
}

func TestStalledAnswersAreBoundedAndDelayNoOther(t *testing.T) {
	defer func(shared *budget) { largeBuffers = shared }(largeBuffers)
	for way, reader := range readers {
		// Stalled answers may be larger than the healthy one, or smaller.
		for _, stalledBytes := range []int{300 << 10, 3 << 20} {
			synctest.Test(t, func(t *testing.T) {
				largeBuffers = &budget{limit: 9 << 20}
				ended := make(chan Reason, 20)
				stalled := paced(reader.before+objectOfSize(stalledBytes)[:stalledBytes], 4<<20, forever)
				for range cap(ended) {
					go func() { ended <- reasonOf(reader.read(t.Context(), stalled.conn())) }()
					time.Sleep(100 * time.Millisecond)
				}
				if held := (cap(ended) - len(ended)) * stalledBytes; held > largeBuffers.limit {
					t.Errorf("%s: stalled answers hold %d bytes", way, held)
				}
				start := time.Now()
				failure := reader.read(t.Context(), paced(reader.before+objectOfSize(1200<<10)+reader.after, 4<<20, 0).conn())
				if failure != nil || time.Since(start) > 0 {
					t.Errorf("%s: a healthy answer took %s, and failed with %v", way, time.Since(start), failure)
				}
				for range cap(ended) {
					if reason := <-ended; reason != TimedOut {
						t.Errorf("%s: a stalled answer ended with %q", way, reason)
					}
				}
				if largeBuffers.used != 0 {
					t.Errorf("%s: %d bytes were not released", way, largeBuffers.used)
				}
			})
		}
	}
}

func TestAWatchThatTheSpokeNeverEndsIsGivenUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		conn := script(func(send func(string, time.Duration) bool) {
			for alive := true; alive; {
				alive = send(`{"type":"BOOKMARK","object":{}}`+"\n", time.Minute)
			}
		}).conn()
		start := time.Now()
		stream, _ := Watch(t.Context(), conn, Request{}, "1")
		defer stream.Close()
		_, failure := Next[named](stream)
		if age := time.Since(start); failure.Reason != TimedOut || age < watchLifetime || age > 2*watchLifetime+Timeout {
			t.Errorf("%s after %s", failure.Reason, age)
		}
	})
}
