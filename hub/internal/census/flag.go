package census

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Flag is a gauge of the clusters of which something is true that no label shows.
type Flag struct {
	prometheus.Collector

	mu     sync.Mutex
	raised sets.Set[types.NamespacedName]
}

// NewFlag returns a Flag that no cluster has raised.
func NewFlag(opts prometheus.GaugeOpts) *Flag {
	f := &Flag{raised: sets.New[types.NamespacedName]()}
	f.Collector = prometheus.NewGaugeFunc(opts, func() float64 {
		f.mu.Lock()
		defer f.mu.Unlock()
		return float64(f.raised.Len())
	})
	return f
}

// Set raises or lowers one cluster's flag.
func (f *Flag) Set(name types.NamespacedName, raised bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.raised.Delete(name); raised {
		f.raised.Insert(name)
	}
}
