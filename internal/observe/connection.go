package observe

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/spokewatch/spokewatch/internal/checks"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/internal/timing"
)

// connection has one reader for each source. It ends only when the whole cluster fails, so a source
// that fails alone is retried while the others stay watched. The record's lock guards its state.
type connection struct {
	*Link
	conn *remote.Conn
	// readers is in the order of source.All.
	readers []*reader
	// wake tells the schedule that a reader has been poked.
	wake   chan struct{}
	cancel context.CancelFunc
	// failure is why it has ended, or nil.
	failure *remote.Failure
	// readSince is when its first reading landed, or zero.
	readSince time.Time

	// idTried is closed once ClusterVersion has answered or failed, and idConfirmed once it has shown
	// that this is the cluster on record.
	idTried, idConfirmed chan struct{}
}

func newConnection(l *Link) *connection {
	c := &connection{Link: l, wake: make(chan struct{}, 1), idTried: make(chan struct{}), idConfirmed: make(chan struct{})}
	for _, s := range source.All {
		c.readers = append(c.readers, &reader{connection: c, source: s})
	}
	return c
}

// run returns why the connection ended, which is nil if ctx did.
func (c *connection) run(ctx context.Context) *remote.Failure {
	dialled := time.Now()
	c.update(func(r *Record, now time.Time) {
		r.dialledAt = now
		for _, s := range source.All {
			r.unfollow(s, now)
			r.state(s).failedOnDial = r.state(s).failedOnDial && r.resync
		}
		if r.Last.ClusterID == "" {
			c.confirmID()
		}
	})
	// The record's deadlines have moved.
	c.Notify(false)
	reading, cancel := context.WithCancel(ctx)
	defer cancel()
	c.cancel = cancel

	var failure *remote.Failure
	if c.conn, failure = c.Dial(ctx); failure != nil {
		if ctx.Err() == nil {
			c.update(func(r *Record, now time.Time) { c.end(r, failure, dialled, now) })
			c.Notify(false)
		}
		return failure
	}
	defer c.conn.Close()
	c.schedule(reading)
	if !c.readSince.IsZero() {
		c.Connected(false)
	}
	return c.failure
}

// update changes the record, unless the connection has ended.
func (c *connection) update(change func(r *Record, now time.Time)) {
	c.Link.update(func(r *Record, now time.Time) {
		if c.failure == nil {
			change(r, now)
		}
	})
}

// end gives its failure to each source that has none of its own.
func (c *connection) end(r *Record, failure *remote.Failure, sent, now time.Time) {
	c.failure = failure
	c.cancel()
	for _, rd := range c.readers {
		if !rd.failing || failure.Reason == remote.WrongCluster {
			r.fail(rd.source, failure, sent, now)
		}
	}
}

// fail notes a reader's failure, and ends the connection if it shows that the whole cluster is failing.
func (c *connection) fail(r *Record, failed *reader, failure *remote.Failure, sent, now time.Time) {
	if c.conn.Broken() {
		// The source is not at fault. An API server also ends the connection on which it has refused the credentials.
		if c.conn.Answered() && failure.Reason != remote.Unauthorized {
			failure, sent = &remote.Failure{Reason: remote.ConnectionLost}, now
		}
		c.end(r, failure, sent, now)
		return
	}
	r.fail(failed.source, failure, sent, now)
	fresh := !failed.failing
	failed.failing = true
	if failed.source == source.ClusterVersion {
		closeOnce(c.idTried)
	}
	if !failed.source.Required || !r.needs(failed.source) {
		return
	}
	var watched, reread []*reader
	for _, rd := range c.readers {
		switch {
		case rd.failing || !slices.Contains(r.required(), rd.source):
		case rd.source.Watch != nil:
			watched = append(watched, rd)
		default:
			reread = append(reread, rd)
		}
	}
	// An open watch proves nothing once new requests have begun to fail: it is never authenticated
	// again, and stays open while etcd is dead. A new connection will tell what is wrong.
	requestsFail := len(reread) == 0 && (len(watched) == 0 || fresh && failed.succeeded && failed.source.Watch == nil)
	if requestsFail || failure.Reason == remote.Unauthorized {
		c.end(r, failure, now, now)
	} else if fresh {
		// Their answers tell whether this source has failed alone.
		for _, rd := range reread {
			rd.poke()
		}
	}
}

// land takes in a reading, and reports whether it was believed. Until ClusterVersion has confirmed the
// cluster's id on this connection, nobody knows whose facts it brings, so they can only close gates.
func (c *connection) land(ctx context.Context, rd *reader, apply func(*source.Facts), news bool) (landed bool) {
	if rd.source != source.ClusterVersion {
		select {
		case <-c.idTried:
		case <-ctx.Done():
		}
	}
	notify := true
	c.Link.update(func(r *Record, now time.Time) {
		if rd.source == source.ClusterVersion {
			c.identify(r, apply, now)
		}
		switch wrong := c.failure != nil && c.failure.Reason == remote.WrongCluster; {
		case wrong:
		case !isClosed(c.idConfirmed):
			c.suspect(r, rd, apply, now)
		default:
			// A reading counts even if the connection has ended meanwhile.
			r.land(rd.source, apply, now)
			// Only a new cause is worth a look before the reader tells whether the source is being followed.
			if landed, notify = true, r.state(rd.source).followed || news || r.Findings.Unwritten(); news {
				r.NewsAt = timing.Earliest(r.NewsAt, now)
			}
			if c.readSince.IsZero() {
				c.readSince = now
				c.Connected(true)
			}
			// A trigger's first value is no change, so it is not taken from a ClusterVersion that has yet to be read.
			if r.has(source.ClusterVersion) && (rd.source == source.ClusterVersion || rd.source == source.Etcd || rd.source == source.Nodes) {
				c.followTriggers(r)
			}
			c.wakeSpared(r)
		}
	})
	if notify {
		c.Notify(news)
	}
	return landed
}

// identify holds a reading of ClusterVersion to the id on record.
func (c *connection) identify(r *Record, apply func(*source.Facts), now time.Time) {
	var shown source.Facts
	apply(&shown)
	switch id := shown.Version.ClusterID; {
	case id == r.Last.ClusterID || r.Last.ClusterID == "":
	case !c.AcceptsID(id):
		c.end(r, &remote.Failure{Reason: remote.WrongCluster, Detail: strconv.Quote(id)}, now, now)
		return
	default:
		r.startAfresh(now)
		if isClosed(c.idConfirmed) {
			// What the other readers have brought is forgotten, so they must start again too.
			c.end(r, &remote.Failure{Reason: remote.ConnectionLost}, now, now)
		}
	}
	r.Last.ClusterID = shown.Version.ClusterID
	c.confirmID()
}

func (c *connection) confirmID() {
	closeOnce(c.idConfirmed)
	closeOnce(c.idTried)
}

// suspect looks for causes in a reading that may be another cluster's, and keeps none of its facts.
// A new cause ends ClusterVersion's grace, which closes every gate.
func (c *connection) suspect(r *Record, rd *reader, apply func(*source.Facts), now time.Time) {
	facts := r.facts
	apply(&facts)
	none, this := func(*source.Source) bool { return false }, func(s *source.Source) bool { return s == rd.source }
	r.Findings.Note(checks.Reading{Facts: &facts, Has: none, Now: now}, this)
	if version := r.state(source.ClusterVersion); r.Findings.Unwritten() && version.failure != nil {
		version.count()
	}
	if state := r.state(rd.source); c.failure == nil {
		// It has answered as well as it can, and the trouble to report is ClusterVersion's.
		*state, rd.failing = sourceState{readAt: state.readAt, goodUntil: state.goodUntil, failedOnDial: true}, false
	}
}

// followTriggers wakes each reader whose source new facts have put out of date.
func (c *connection) followTriggers(r *Record) {
	for _, rd := range c.readers {
		if rd.source.Trigger == nil {
			continue
		}
		trigger := rd.source.Trigger(&r.facts)
		if rd.trigger != nil && *rd.trigger != trigger {
			rd.poke()
		}
		rd.trigger = &trigger
	}
}

// wakeSpared wakes each reader whose source the cluster has proved to need after all.
func (c *connection) wakeSpared(r *Record) {
	for _, rd := range c.readers {
		if rd.spared && r.needs(rd.source) {
			rd.spared = false
			rd.poke()
		}
	}
}

func isClosed(signal chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}

func closeOnce(signal chan struct{}) {
	if !isClosed(signal) {
		close(signal)
	}
}
