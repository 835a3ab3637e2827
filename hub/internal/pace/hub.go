package pace

import "time"

const (
	// HubTimeout bounds a request to the hub. It is longer than the 10 s that an admission webhook has by default.
	HubTimeout = 15 * time.Second
	// MaxHubBackoff bounds the wait for a hub that is down or busy.
	MaxHubBackoff = 30 * time.Second
)
