package remote

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"
)

// cutOff answers /first after a second, or fails it if the status is zero. Any other request fails at once.
type cutOff int

func (status cutOff) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path == "/first" {
		if time.Sleep(time.Second); status != 0 {
			return &http.Response{StatusCode: int(status), Body: http.NoBody}, nil
		}
	}
	return nil, io.ErrUnexpectedEOF
}

func TestARequestThatARefusalCutsOffIsRefusedToo(t *testing.T) {
	for first, want := range map[cutOff]Reason{http.StatusUnauthorized: Unauthorized, http.StatusOK: ConnectionLost, 0: ConnectionLost} {
		synctest.Test(t, func(t *testing.T) {
			conn := &Conn{base: httptest.NewRequest(http.MethodGet, "/", nil).URL, next: shareRefusal(first)}
			go func() { _, _ = conn.open(t.Context(), Request{Path: "/first"}) }()
			synctest.Wait()
			if _, failure := conn.open(t.Context(), Request{Path: "/second"}); failure == nil || failure.Reason != want {
				t.Errorf("beside a %d: got %v, want %s", first, failure, want)
			}
		})
	}
}
