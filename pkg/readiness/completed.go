package readiness

import "time"

// MaxCompleted is how many completed updates a report keeps.
const MaxCompleted = 3

// CompletedUpdate is an update that the control plane has finished. Its times are the spoke's.
type CompletedUpdate struct {
	// From is empty for the installation.
	From    string    `json:"from,omitempty"`
	To      string    `json:"to"`
	Started time.Time `json:"started,omitzero"`
	Ended   time.Time `json:"ended,omitzero"`
	// Left is when the next update began, or zero if none has.
	Left time.Time `json:"left,omitzero"`
}
