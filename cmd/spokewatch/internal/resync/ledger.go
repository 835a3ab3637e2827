package resync

import (
	"errors"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// ErrDeleting ends the resync of a cluster that no agent will answer for.
var ErrDeleting = errors.New("it is being deleted, so the agent no longer follows it")

// Outcome is how one cluster's resync ended. It has an Answer, an Err, or neither if it never ended.
type Outcome struct {
	// Object is the cluster before the request.
	inventory.Object
	// Answer is the cluster as it was when its echo was seen.
	Answer *inventory.Cluster
	// OwnEcho is true if that was the echo of this very request, and not of a later one that replaced it.
	OwnEcho bool
	Err     error

	// asked is the object just after the request, and seen is the latest news of it. Either may come first.
	asked, seen *inventory.Object
}

func (o *Outcome) ended() bool { return o.Answer != nil || o.Err != nil }

// ledger matches requests with echoes.
type ledger struct {
	outcomes []Outcome
	byUID    map[types.UID]*Outcome
	// requested and open count the clusters that have been asked, and those that have not ended.
	requested, open int
}

func newLedger(objects []inventory.Object) *ledger {
	l := &ledger{outcomes: make([]Outcome, len(objects)), byUID: map[types.UID]*Outcome{}, open: len(objects)}
	for i, object := range objects {
		l.outcomes[i].Object, l.byUID[object.UID] = object, &l.outcomes[i]
	}
	return l
}

func (l *ledger) fail(uid types.UID, err error) {
	if outcome := l.byUID[uid]; outcome != nil && !outcome.ended() {
		outcome.Err = err
		l.open--
	}
}

func (l *ledger) ask(object inventory.Object) {
	l.requested++
	l.byUID[object.UID].asked = &object
	l.judge(object.UID)
}

func (l *ledger) learn(news inventory.News) {
	switch {
	case news.Changed != nil:
		l.see(*news.Changed)
	case news.Deleted != nil:
		l.fail(news.Deleted.UID, inventory.ErrGone)
	case news.Listed:
		present := map[types.UID]bool{}
		for _, object := range news.All {
			present[object.UID] = true
			l.see(object)
		}
		for uid, outcome := range l.byUID {
			if !present[uid] && news.Feed.Holds(outcome.Object) {
				l.fail(uid, inventory.ErrGone)
			}
		}
	}
}

func (l *ledger) see(object inventory.Object) {
	if outcome := l.byUID[object.UID]; outcome != nil {
		outcome.seen = &object
		l.judge(object.UID)
	}
}

func (l *ledger) judge(uid types.UID) {
	switch outcome := l.byUID[uid]; {
	case outcome.ended() || outcome.seen == nil:
	case outcome.asked != nil && answers(outcome.Object, *outcome.asked, *outcome.seen):
		outcome.Answer = new(outcome.seen.Cluster())
		outcome.OwnEcho = outcome.seen.Annotations[wellknown.AnnotationResynced] == outcome.asked.Annotations[wellknown.AnnotationResync]
		l.open--
	case outcome.seen.Deleting:
		l.fail(uid, ErrDeleting)
	}
}

// answers reports whether seen holds the outcome of a read that began after the request.
func answers(before, asked, seen inventory.Object) bool {
	echo := seen.Annotations[wellknown.AnnotationResynced]
	if echo == asked.Annotations[wellknown.AnnotationResync] {
		return true
	}
	// Someone else's token may have replaced ours. Its read is just as fresh, provided that it came later.
	// The token that ours replaced may come back, as when a manifest is applied again, and its read may be older.
	order, err := resourceversion.CompareResourceVersion(seen.ResourceVersion, asked.ResourceVersion)
	return err == nil && order > 0 && echo != "" &&
		echo == seen.Annotations[wellknown.AnnotationResync] && echo != asked.Annotations[wellknown.AnnotationResynced] &&
		echo != before.Annotations[wellknown.AnnotationResync]
}
