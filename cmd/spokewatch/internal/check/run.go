package check

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/resync"
	"github.com/spokewatch/spokewatch/pkg/report"
)

// Run forces a read of the cluster, and answers from it. The error is for trouble in asking or listening.
//
// A cluster has room for one request. If someone else's takes the place of this one, Run lets theirs
// be answered and asks again, since only the echo of its own token proves when the read began.
func Run(ctx context.Context, hub *inventory.Hub, object inventory.Object, question Question, timeout time.Duration) (Result, error) {
	deleted := question.result(object.Ref, object.Meta(), No, beingDeleted)
	if deleted.State = report.Deleting; object.Deleting {
		// No agent would answer.
		return deleted, nil
	}
	silence := "Check that a hub agent is running, and that its --namespace, --selector and --shard include this cluster."
	options := resync.Options{Selection: inventory.Selection{Names: []inventory.Ref{object.Ref}}, WriteQPS: 1}
	for deadline := time.Now().Add(timeout); time.Now().Before(deadline); {
		options.Timeout = time.Until(deadline)
		outcomes, err := resync.Run(ctx, hub, []inventory.Object{object}, options)
		switch outcome := outcomes[0]; {
		case errors.Is(outcome.Err, resync.ErrDeleting), errors.Is(outcome.Err, inventory.ErrGone):
			return deleted, nil
		case err != nil:
			return Result{}, err
		case outcome.OwnEcho:
			return question.judge(*outcome.Answer), nil
		case outcome.Answer != nil:
			silence = "Other requests for a resync took the place of this one."
		}
	}
	return question.result(object.Ref, object.Meta(), Unknown, fmt.Sprintf("No answer came within %s. %s", timeout, silence)), nil
}
