// Package report defines the spokewatch.io/report annotation: a cluster's state, its last known
// facts, and the reasoning behind each label. The labels follow from the report.
package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/spokewatch/spokewatch/internal/text"
	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/readiness"
	"github.com/spokewatch/spokewatch/pkg/replace"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/pkg/zone"
)

// Schema is the version of the format. New fields do not change it.
const Schema = 1

// State is the value of the state label. Only Current vouches for every other label.
type State string

// The states.
const (
	Current       State = "current"       // Every source is read and being followed.
	Partial       State = "partial"       // The spoke answers, but a source cannot be read.
	Unreachable   State = "unreachable"   // The spoke gives no usable answer.
	Unauthorized  State = "unauthorized"  // The spoke refuses the credentials.
	Misconfigured State = "misconfigured" // The hub holds no usable kubeconfig for the spoke.
	Hibernating   State = "hibernating"   // The spoke's machines are off, or on their way.
	Paused        State = "paused"        // Hive's pause annotation is set.
	Fake          State = "fake"          // Hive's fake-cluster annotation is set.
	Installing    State = "installing"    // The spoke is not installed yet.
	Stale         State = "stale"         // Nobody vouches for the facts, as when no agent covers the cluster.
	Deleting      State = "deleting"      // The ClusterDeployment is being deleted.
)

// States lists every state.
func States() []State {
	return []State{Current, Partial, Unreachable, Unauthorized, Misconfigured, Hibernating, Paused, Fake, Installing, Stale, Deleting}
}

// Report is the content of the annotation. A family is nil until it has been read once, and
// afterwards holds the last known facts whatever the State.
type Report struct {
	Schema int   `json:"schema"`
	State  State `json:"state"`
	// Reason is one CamelCase word for the cause of State, and Message adds what to do.
	Reason  string `json:"reason"`
	Message string `json:"message"`
	// Since is when State last changed.
	Since time.Time `json:"since,omitzero"`
	// ClusterID is the spoke's own id, from its ClusterVersion. The facts are those of that cluster.
	ClusterID string `json:"clusterID,omitempty"`
	// CredentialsExpire is set only once the end of the agent's token or certificate is near, so that
	// a rotation in good time costs no write.
	CredentialsExpire time.Time `json:"credentialsExpire,omitzero"`

	Upgrade *upgrade.Status `json:"upgrade,omitempty"`
	Zones   *zone.Status    `json:"zones,omitempty"`
	Etcd    *etcd.Status    `json:"etcd,omitempty"`
	// Readiness says whether the cluster is ready to update, and how an update is going.
	Readiness *readiness.Status `json:"readiness,omitempty"`
	// Replace says whether an etcd node can be taken out, and how each is doing.
	Replace *replace.Status `json:"replace,omitempty"`
	// History has the last few changes, oldest first.
	History []Change `json:"history,omitempty"`

	// CarriedPinRequest is the value of a pin-zone annotation that was lost together with the last report.
	CarriedPinRequest string `json:"carriedPinRequest,omitempty"`
	// Inherited names the families whose labels were found on the object and not read by the agent.
	// Those labels are left as they are until the family is read.
	Inherited []Family `json:"inherited,omitempty"`
}

// Parse reads the annotation's value. It ignores fields that it does not know.
func Parse(annotation string) (Report, error) {
	if len(annotation) > MaxBytes {
		return Report{}, fmt.Errorf("the report is larger than the limit of %d KiB", MaxBytes>>10)
	}
	var report Report
	if err := json.Unmarshal([]byte(annotation), &report); err != nil {
		return Report{}, fmt.Errorf("the report is not valid: %w", err)
	}
	if report.Schema != Schema {
		return Report{}, fmt.Errorf("the report has schema %d, and this release reads schema %d", report.Schema, Schema)
	}
	if report.State == "" {
		return Report{}, errors.New("the report has no state")
	}
	return report, nil
}

// CutClusterID returns an id as a report holds it. A real one is a UUID, and is never cut.
func CutClusterID(id string) string { return text.Cut(id, 64) }
