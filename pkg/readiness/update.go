package readiness

import "time"

// UpdateState is the value of the update-state label.
type UpdateState string

// The states of an update. The first that fits holds.
const (
	Stalled      UpdateState = "stalled"       // An update is under way, and failing or unusually slow.
	ControlPlane UpdateState = "control-plane" // The control plane is being updated.
	NodesRolling UpdateState = "nodes"         // A pool's nodes are.
	Rejected     UpdateState = "rejected"      // The cluster refuses the release that was asked for.
	Idle         UpdateState = "idle"
)

// UpdateStates lists every state of an update.
func UpdateStates() []UpdateState {
	return []UpdateState{Stalled, ControlPlane, NodesRolling, Rejected, Idle}
}

// UnderWay reports whether an update has begun and not ended.
func (s UpdateState) UnderWay() bool { return s == Stalled || s == ControlPlane || s == NodesRolling }

// Update describes an update that is under way, stalled or rejected.
type Update struct {
	// From and To are both empty while pools roll out a configuration that is no part of an update.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Since is when it began, or when it was rejected.
	Since time.Time `json:"since,omitzero"`
	// WaitingOn is one line that says what it waits for.
	WaitingOn string `json:"waitingOn,omitempty"`
}
