package readiness

import "time"

// UpdateState is the value of the update-state label.
type UpdateState string

// The states of an update. The first that fits holds.
const (
	Stalled      UpdateState = "stalled"       // An update is under way, and failing or making no progress.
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
	// Nodes are the few that it has waited on for longest. One that is in good time may be left out.
	Nodes []WaitedNode `json:"nodes,omitempty"`
	// StalledAt is set while nothing has progressed for too long.
	StalledAt *Progress `json:"stalledAt,omitempty"`
}

// Progress is how far an update has come.
type Progress struct {
	OperatorsDone int `json:"operatorsDone"`
	MachinesLeft  int `json:"machinesLeft"`
}

// WaitedNode is a node that a rollout waits on.
type WaitedNode struct {
	Name  string   `json:"name"`
	Pool  string   `json:"pool,omitempty"`
	Doing Activity `json:"doing"`
	// Since is when it went out of service. Where the spoke gives no time, it is when that was first seen.
	Since time.Time `json:"since,omitzero"`
	// Detail is one line on why it does not go on.
	Detail string `json:"detail,omitempty"`
	// Holdup is set for a drain that waits on a pod.
	Holdup
}

// Holdup is the pod that a drain waits on.
type Holdup struct {
	// Pod and Budget are NAMESPACE/NAME. Budget is empty if it is no budget that holds the pod.
	Pod    string `json:"pod,omitempty"`
	Budget string `json:"budget,omitempty"`
	Why    string `json:"why,omitempty"`
}

// String is as in "worker-3 (draining since 2027-01-31T09:00:00Z)".
func (n WaitedNode) String() string {
	line := n.Name + " (" + string(n.Doing)
	if !n.Since.IsZero() {
		line += " since " + n.Since.Format(time.RFC3339)
	}
	switch {
	case n.Pod != "":
		line += ", on pod " + n.Pod + ": " + n.Why
	case n.Detail != "":
		line += ": " + n.Detail
	}
	return line + ")"
}

// Activity is what a node that is out of service is doing.
type Activity string

// The steps of a node's update.
const (
	Draining  Activity = "draining"
	Applying  Activity = "updating"
	Rebooting Activity = "rebooting"
	Degraded  Activity = "degraded"
)

// What keeps a node from being updated. The last three are named after its conditions.
const (
	Cordoned           Activity = "cordoned"
	Down               Activity = "NotReady"
	DiskPressure       Activity = "DiskPressure"
	NetworkUnavailable Activity = "NetworkUnavailable"
)

// IsUpdate reports whether it is a step of the node's update.
func (a Activity) IsUpdate() bool {
	return a == Draining || a == Applying || a == Rebooting || a == Degraded
}
