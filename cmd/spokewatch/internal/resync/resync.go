// Package resync asks the hub agent to read clusters afresh, and waits for its answers.
package resync

import (
	"context"
	"crypto/rand"
	"errors"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/listing"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Options shape a resync.
type Options struct {
	Selection inventory.Selection
	WriteQPS  float64
	// Timeout is counted from the last request, so that it need not grow with the fleet.
	Timeout  time.Duration
	Progress *terminal.Progress
}

type request struct {
	uid     types.UID
	patched inventory.Object
	err     error
}

// Run returns an outcome for each object, also with an error. The error is for trouble in asking
// or listening, and not for what the agent answered, nor for its silence.
func Run(ctx context.Context, hub *inventory.Hub, objects []inventory.Object, options Options) ([]Outcome, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// The answer may change the very label that a cluster was selected by.
	news := hub.Follow(ctx, feedsOf(options.Selection, objects))
	requests, sent := make(chan request), make(chan error, 1)
	go func() { sent <- ask(ctx, hub, objects, options.WriteQPS, requests) }()

	ledger := newLedger(objects)
	var timeout <-chan time.Time
	var askErr, listErr error
	for ledger.open > 0 {
		select {
		case r := <-requests:
			if r.err == nil {
				ledger.ask(r.patched)
				break
			}
			ledger.fail(r.uid, r.err)
			if askErr == nil && !errors.Is(r.err, inventory.ErrGone) {
				askErr = r.err
			}
		case item := <-news:
			ledger.learn(item)
			listErr = item.Err
		case err := <-sent:
			if err != nil {
				return ledger.outcomes, err
			}
			timeout = time.After(options.Timeout)
		case <-timeout:
			return ledger.outcomes, errors.Join(askErr, listErr)
		case <-ctx.Done():
			return ledger.outcomes, ctx.Err()
		}
		if len(objects) > 1 {
			options.Progress.Linef("%d of %d asked, %d done", ledger.requested, len(objects), len(objects)-ledger.open)
		}
	}
	return ledger.outcomes, askErr
}

// feedsOf leaves out the feeds with nothing to wait for, which the user may not be allowed to read.
func feedsOf(selection inventory.Selection, objects []inventory.Object) []inventory.Feed {
	feeds := append(selection.Feeds(inventory.ClusterDeployment), selection.Feeds(inventory.ManagedCluster)...)
	return slices.DeleteFunc(feeds, func(feed inventory.Feed) bool { return !slices.ContainsFunc(objects, feed.Holds) })
}

func ask(ctx context.Context, hub *inventory.Hub, objects []inventory.Object, qps float64, requests chan<- request) error {
	change := inventory.Change{Annotations: map[string]*string{wellknown.AnnotationResync: new(rand.Text())}}
	return inventory.Paced(ctx, objects, qps, func(object inventory.Object) error {
		if object.Deleting {
			return nil // The ledger hears of that from the listing.
		}
		patched, err := hub.Patch(ctx, object.Kind, object, change)
		select {
		case requests <- request{object.UID, patched, err}:
		case <-ctx.Done():
		}
		if errors.Is(err, inventory.ErrGone) {
			return nil
		}
		return err
	})
}

// Item is an outcome as it is shown.
type Item struct {
	inventory.Ref
	inventory.Meta
	// State is the cluster's, or says in angle brackets why none was learnt.
	State   string `json:"state"`
	Message string `json:"message,omitempty"`
}

// Items has an item for each outcome.
func Items(outcomes []Outcome) []Item {
	items := make([]Item, len(outcomes))
	for i, outcome := range outcomes {
		item := Item{Ref: outcome.Ref, Meta: outcome.Meta()}
		switch answer := outcome.Answer; {
		case outcome.Err != nil:
			item.State, item.Message = "<failed>", outcome.Err.Error()
		case outcome.asked == nil:
			item.State = "<not asked>"
		case answer == nil:
			item.State, item.Message = "<no answer>", "The request stands until an agent sees it."
		default:
			if item.Meta, item.State, item.Message = answer.Meta, string(answer.State), answer.ReportProblem; answer.Report != nil {
				item.Message = strings.TrimSpace(answer.Report.Message)
			}
		}
		items[i] = item
	}
	return items
}

// Columns are those of the table.
func Columns() []listing.Column[Item] {
	return []listing.Column[Item]{
		{Header: "STATE", Cell: func(i Item) string { return i.State }},
		{Header: "MESSAGE", Cell: func(i Item) string { return i.Message }},
	}
}

// Count returns how many outcomes are current, and how many never ended.
func Count(outcomes []Outcome) (current, unanswered int) {
	for _, outcome := range outcomes {
		if !outcome.ended() {
			unanswered++
		} else if outcome.Answer != nil && outcome.Answer.State == report.Current {
			current++
		}
	}
	return current, unanswered
}

// AnyAsked reports whether any request reached the hub.
func AnyAsked(outcomes []Outcome) bool {
	return slices.ContainsFunc(outcomes, func(o Outcome) bool { return o.asked != nil })
}
