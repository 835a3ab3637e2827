package resync

import (
	"errors"
	"testing"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

func TestLedger(t *testing.T) {
	at := func(version, token, echo string) *inventory.Object {
		return &inventory.Object{UID: "uid", ResourceVersion: version, Annotations: map[string]string{wellknown.AnnotationResync: token, wellknown.AnnotationResynced: echo}}
	}
	before, asked := *at("8", "pending", "old"), *at("10", "ours", "old")
	for name, test := range map[string]struct {
		news     inventory.News
		answered bool
		err      error
	}{
		"our echo":                        {inventory.News{Changed: at("11", "ours", "ours")}, true, nil},
		"our echo, found by a listing":    {inventory.News{Listed: true, All: []inventory.Object{*at("11", "ours", "ours")}}, true, nil},
		"our echo, with a later request":  {inventory.News{Changed: at("12", "theirs", "ours")}, true, nil},
		"a later token's echo":            {inventory.News{Changed: at("12", "theirs", "theirs")}, true, nil},
		"a later token, not yet echoed":   {inventory.News{Changed: at("11", "theirs", "old")}, false, nil},
		"an earlier token's echo":         {inventory.News{Changed: at("9", "theirs", "theirs")}, false, nil},
		"an earlier token's echo is late": {inventory.News{Changed: at("11", "ours", "theirs")}, false, nil},
		"our token is reverted":           {inventory.News{Changed: at("11", "old", "old")}, false, nil},
		"the token before ours is back":   {inventory.News{Changed: at("12", "pending", "pending")}, false, nil},
		"another kind is listed":          {inventory.News{Feed: inventory.Feed{Kind: inventory.ManagedCluster}, Listed: true}, false, nil},
		"both annotations are removed":    {inventory.News{Changed: at("11", "", "")}, false, nil},
		"another cluster's news":          {inventory.News{Changed: &inventory.Object{UID: "other"}}, false, nil},
		"the hub cannot be listed":        {inventory.News{Err: errors.New("down")}, false, nil},
		"deleted":                         {inventory.News{Deleted: &asked}, false, inventory.ErrGone},
		"deleted between two watches":     {inventory.News{Listed: true}, false, inventory.ErrGone},
		"being deleted":                   {inventory.News{Changed: &inventory.Object{UID: "uid", Deleting: true}}, false, ErrDeleting},
	} {
		// The watch may be quicker than the patch's response.
		early, late := newLedger([]inventory.Object{before}), newLedger([]inventory.Object{before})
		early.learn(test.news)
		early.ask(asked)
		late.ask(asked)
		late.learn(test.news)
		for _, l := range []*ledger{early, late} {
			if got := l.outcomes[0]; (got.Answer != nil) != test.answered || !errors.Is(got.Err, test.err) || (l.open == 0) != got.ended() {
				t.Errorf("%s: answer %v, error %v, %d open", name, got.Answer, got.Err, l.open)
			}
		}
	}
}
