package publish

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
)

const (
	fieldManager = "spokewatch"
	// After losing this many races in a row to a busy writer, a gate does not wait for a quiet moment to close.
	maxLostRaces = 3
)

var errNotLeader = errors.New("the agent's Lease has run out")

var errUndone = errors.New("the hub accepted the patch and changed nothing; a mutating admission webhook may be undoing it")

// metadataPatch is a change with its preconditions.
type metadataPatch struct {
	// The UID keeps the patch off a new object of the same name. A merge patch never creates one.
	UID             types.UID `json:"uid,omitempty"`
	ResourceVersion string    `json:"resourceVersion,omitempty"`
	cluster.Change
}

func (p metadataPatch) encode() []byte {
	body, _ := json.Marshal(map[string]metadataPatch{"metadata": p}) // Strings always encode.
	return body
}

// guard gives a change its preconditions. The resource version keeps a patch that was built from an old copy,
// or held up on its way, from opening a gate or moving a pin. Only bad news may go without it, and the
// rest is then left for the next patch.
func guard(to *Destination, job Job) (patch metadataPatch, whole bool) {
	if to.LosesRaces() && job.closes() {
		return metadataPatch{UID: job.Object.UID, Change: job.Change.BadNews()}, false
	}
	return metadataPatch{UID: job.Object.UID, ResourceVersion: job.Object.ResourceVersion, Change: job.Change}, true
}

func (w *Writer) patch(ctx context.Context, job Job, patch metadataPatch) error {
	timeout := pace.HubTimeout
	if w.options.HeldUntil != nil {
		if timeout = min(timeout, time.Until(w.options.HeldUntil())); timeout <= 0 {
			return errNotLeader
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	object := cluster.Metadata(job.Object.Kind)
	object.Namespace, object.Name = job.Object.Key.Namespace, job.Object.Key.Name
	if err := w.hub.Patch(ctx, object, client.RawPatch(types.MergePatchType, patch.encode()), client.FieldOwner(fieldManager)); err != nil {
		return err
	}
	if object.ResourceVersion == job.Object.ResourceVersion {
		return errUndone
	}
	return nil
}

// isRefusal tells the hub's judgement of this one object from trouble with the hub itself.
func isRefusal(err error) bool {
	var status apierrors.APIStatus
	if !errors.As(err, &status) {
		return errors.Is(err, errUndone)
	}
	code := status.Status().Code
	return code/100 == 4 && code != http.StatusTooManyRequests && code != http.StatusUnauthorized
}
