package inventory

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// ErrGone means that an object was deleted after it was listed.
var ErrGone = errors.New("it has been deleted")

// isGone knows that the server reports a patch with another object's UID as an attempt to change the UID.
func isGone(err error) bool {
	var status *apierrors.StatusError
	if !errors.As(err, &status) {
		return false
	}
	details := status.ErrStatus.Details
	return apierrors.IsNotFound(err) ||
		apierrors.IsConflict(err) && strings.Contains(err.Error(), "UID in precondition") ||
		details != nil && slices.ContainsFunc(details.Causes, func(cause metav1.StatusCause) bool { return cause.Field == "metadata.uid" })
}

func (h *Hub) errNoHub() error {
	return fmt.Errorf("the cluster at %s has no ClusterDeployment CRD, so it is not a Hive hub, and no ManagedCluster CRD either; choose another --context, or read this one with `spokewatch inspect`", h.host)
}

func (h *Hub) explain(err error, verb string, kind Kind, namespace string) error {
	var transport *url.Error
	switch {
	case err == nil, errors.Is(err, context.Canceled):
		return err
	case apierrors.IsUnauthorized(err):
		return fmt.Errorf("the hub at %s refused your credentials; log in again, or choose another --context", h.host)
	case apierrors.IsForbidden(err):
		where := "across the hub"
		if namespace != "" && kind != ManagedCluster {
			where = "in namespace " + namespace
		}
		// The server's words stay, since they name the user, or the admission policy that objected.
		return fmt.Errorf("you have no permission to %s %ss %s (%w)", verb, kind.Name, where, err)
	case errors.As(err, &transport):
		return fmt.Errorf("cannot connect to the hub at %s (%w); check --kubeconfig and --context", h.host, transport.Err)
	default:
		return fmt.Errorf("cannot %s %ss at %s: %w", verb, kind.Name, h.host, err)
	}
}
