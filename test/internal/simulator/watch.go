package simulator

import (
	"fmt"
	"net/http"
	"strconv"
	"time"
)

func (s *Spoke) serveWatch(c call, number int, interrupted <-chan struct{}) {
	seen, err := strconv.Atoi(c.FormValue("resourceVersion"))
	if err != nil || c.FormValue("sendInitialEvents") != "" {
		// As on a server without streaming lists; client-go then lists first.
		c.fail(http.StatusUnprocessableEntity)
		return
	}
	var timeout, bookmarks <-chan time.Time
	if seconds, _ := strconv.Atoi(c.FormValue("timeoutSeconds")); seconds > 0 {
		timeout = time.After(time.Duration(seconds) * time.Second)
	}
	if c.FormValue("allowWatchBookmarks") == "true" {
		bookmarks = time.Tick(s.bookmarkPeriod)
	}
	first := true
	for bookmarkDue := false; c.send(nil); {
		view, version := s.store.view(c.resource)
		if number > view.mutedUpTo {
			if seen < view.forgotten {
				c.send(c.goneEvent())
				return
			}
			for _, e := range view.history {
				if e.version > seen && c.selects(e.stored) {
					c.send(append(c.appendAlone(fmt.Appendf(nil, `{"type":%q,"object":`, e.kind), e.stored, first), "}\n"...))
					first = false
				}
				seen = max(seen, e.version)
			}
			if bookmarkDue {
				c.send(c.bookmarkEvent(version))
			}
		}
		bookmarkDue = false
		select {
		case <-view.changed:
		case <-bookmarks:
			bookmarkDue = true
		case <-interrupted:
			return
		case <-timeout:
			return
		case <-c.Context().Done():
			return
		}
	}
}

func (c call) bookmarkEvent(version int) []byte {
	kind := c.kind()
	return fmt.Appendf(nil, `{"type":"BOOKMARK","object":{"kind":%q,"apiVersion":%q,"metadata":{"resourceVersion":"%d"}}}`+"\n", kind.Kind, kind.GroupVersion(), version)
}

func (c call) goneEvent() []byte {
	return fmt.Appendf(nil, `{"type":"ERROR","object":%s}`+"\n", c.status(http.StatusGone))
}
