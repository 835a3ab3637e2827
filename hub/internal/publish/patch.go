package publish

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"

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
	// shared is guarded by the UID alone.
	maxLostRaces = 3
)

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

func (w *Writer) patch(ctx context.Context, to *Destination, job Job) error {
	patch := metadataPatch{UID: job.Object.UID, Change: job.Change}
	if to.lostRaces < maxLostRaces || touchesShared(job.Change) {
		patch.ResourceVersion = job.Object.ResourceVersion
	}
	if job.Lane == pace.Bulk {
		defer w.bulk.Take(ctx)()
	}
	ctx, cancel := context.WithTimeout(ctx, pace.HubTimeout)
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
