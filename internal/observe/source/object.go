package source

import (
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/text"
)

// maxConditions is well above what any real object has.
const maxConditions = 32

// MaxMessageBytes has room for OLM to name several operators that cap the version.
const MaxMessageBytes = 2 * text.MaxLineBytes

// metadata is the part of any object's metadata that is read.
type metadata struct {
	Name              string      `json:"name"`
	Namespace         string      `json:"namespace"`
	CreationTimestamp metav1.Time `json:"creationTimestamp"`
}

// condition is the part of any object's condition that is read.
type condition struct {
	Type               string                 `json:"type"`
	Status             metav1.ConditionStatus `json:"status"`
	Reason             string                 `json:"reason"`
	Message            string                 `json:"message"`
	LastTransitionTime metav1.Time            `json:"lastTransitionTime"`
}

// Condition is what is kept of one.
type Condition struct {
	Type   string
	Status metav1.ConditionStatus
	Reason string
	Since  time.Time
	// Message is kept only for Upgradeable, where it says what to do. Most others hold counts and times.
	Message string
}

// Conditions are those of one object.
type Conditions []Condition

// Find returns nil unless the condition is there with that status.
func (all Conditions) Find(kind string, status metav1.ConditionStatus) *Condition {
	if i := slices.IndexFunc(all, func(c Condition) bool { return c.Type == kind && c.Status == status }); i >= 0 {
		return &all[i]
	}
	return nil
}

func keepConditions(all []condition, wanted func(condition) bool) (kept Conditions) {
	for _, c := range all {
		if wanted(c) && len(kept) < maxConditions {
			if c.Type != "Upgradeable" {
				c.Message = ""
			}
			kept = append(kept, Condition{
				text.Name(c.Type), metav1.ConditionStatus(text.Name(string(c.Status))), text.Name(c.Reason), text.Time(c.LastTransitionTime.Time),
				text.Line(c.Message, MaxMessageBytes),
			})
		}
	}
	return kept
}
