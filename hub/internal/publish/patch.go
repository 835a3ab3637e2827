package publish

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"net/http"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/hub/internal/cluster"
	"github.com/spokewatch/spokewatch/hub/internal/pace"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

const (
	fieldManager = "spokewatch"
	// After losing this many races in a row to a busy writer, a patch that depends on nothing
	// shared and opens no gate is guarded by the UID alone.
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

// touchesShared reports whether the change sets a key that a person or Hive may set too.
func touchesShared(change cluster.Change) bool {
	_, pin := change.Labels[wellknown.LabelPinnedZone]
	_, message := change.Annotations[wellknown.HiveMinorUpgradeUnavailable]
	return pin || message
}

// guard gives a change its preconditions. whole is false if a part has been left for the next patch.
func guard(to *Destination, job Job) (patch metadataPatch, whole bool) {
	patch, whole = metadataPatch{UID: job.Object.UID, Change: job.Change}, true
	if _, message := patch.Annotations[wellknown.HiveMinorUpgradeUnavailable]; message && to.LosesRaces() && job.closes() {
		// A gate does not wait for a quiet moment in which to write Hive's annotation.
		patch.Annotations, whole = maps.Clone(patch.Annotations), false
		delete(patch.Annotations, wellknown.HiveMinorUpgradeUnavailable)
	}
	// The version also keeps a patch that was held up on its way from undoing a newer leader's.
	if !to.LosesRaces() || touchesShared(patch.Change) || !job.closes() && job.Change.Opens(job.Object.Labels) {
		patch.ResourceVersion = job.Object.ResourceVersion
	}
	return patch, whole
}

func (w *Writer) patch(ctx context.Context, job Job, patch metadataPatch) error {
	defer w.waves.yieldTo(job)()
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
