package remote

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"
)

func TestAGoAwayBreaksTheConnectionAndSparesItsWatches(t *testing.T) {
	sendEvent := make(chan struct{})
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/goaway":
			w.Header().Set("Connection", "close") // This is how the API server asks for a GOAWAY.
			_, _ = io.WriteString(w, "{}")
		case "/watch":
			if r.FormValue("allowWatchBookmarks") != "true" {
				t.Error("the watch asked for no bookmarks")
			}
			w.(http.Flusher).Flush()
			select {
			case <-sendEvent:
				_, _ = io.WriteString(w, added("a"))
			case <-r.Context().Done():
			}
		default:
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	server.EnableHTTP2 = true
	server.StartTLS()
	defer server.Close()
	ctx := t.Context()
	conn, failure := (&Endpoint{server: &url.URL{Scheme: "https", Host: server.Listener.Addr().String()}, insecure: true}).Dial(ctx)
	if failure != nil {
		t.Fatal(failure)
	}
	defer conn.Close()
	if conn.Answered() || conn.Broken() {
		t.Error("a new connection is answered or broken")
	}
	if _, failure := Get[named](ctx, conn, Request{Path: "/other"}); reasonOf(failure) != Forbidden || !conn.Answered() || conn.Broken() {
		t.Errorf("after %v, answered is %t and broken is %t", failure, conn.Answered(), conn.Broken())
	}

	stream, failure := Watch(ctx, conn, Request{Path: "/watch"}, "1")
	if failure != nil {
		t.Fatal(failure)
	}
	defer stream.Close()
	if _, failure := Get[named](ctx, conn, Request{Path: "/goaway"}); failure != nil {
		t.Fatal(failure)
	}
	for deadline := time.Now().Add(time.Minute); !conn.Broken(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the GOAWAY did not break the connection")
		}
	}
	// A request that waited would end as TimedOut.
	if _, failure := Get[named](ctx, conn, Request{Path: "/other"}); reasonOf(failure) != ConnectionLost {
		t.Errorf("a request after the GOAWAY ended with %v", failure)
	}
	close(sendEvent)
	if event, failure := Next[named](stream); failure != nil || event.Object.Name != "a" {
		t.Errorf("the open watch ended with %v", failure)
	}
}
