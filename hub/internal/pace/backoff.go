package pace

import (
	"math/rand/v2"
	"time"
)

const (
	// HubTimeout bounds a request to the hub. It is longer than the 10 s that an admission webhook has by default.
	HubTimeout = 15 * time.Second
	// MaxHubBackoff bounds the wait for a hub that is down or busy.
	MaxHubBackoff = 30 * time.Second
)

// Backoff is the wait after so many failures in a row: about a second, doubling up to limit.
// It is drawn from the top two fifths of that, so that clusters that failed together drift apart.
func Backoff(failures int, limit time.Duration) time.Duration {
	ceiling := min(1250*time.Millisecond<<min(max(failures-1, 0), 20), limit)
	return ceiling - rand.N(ceiling*2/5+1)
}
