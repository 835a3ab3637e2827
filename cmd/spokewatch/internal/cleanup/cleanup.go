// Package cleanup removes what the hub agent wrote.
package cleanup

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Options shape a cleanup.
type Options struct {
	// Pins removes the pinned-zone label too. It is the only record of a pin, and volumes depend on it.
	Pins     bool
	DryRun   bool
	WriteQPS float64
}

type removal struct {
	kind   inventory.Kind
	object inventory.Object
	change inventory.Change
}

func (r removal) String() string { return strings.ToLower(r.kind.Name) + " " + r.object.Display(true) }

func (r removal) keys() []string {
	return append(slices.Sorted(maps.Keys(r.change.Labels)), slices.Sorted(maps.Keys(r.change.Annotations))...)
}

// Run cleans the objects, and prints a line for each.
func Run(ctx context.Context, hub *inventory.Hub, clusters, managed []inventory.Object, options Options, out *terminal.Printer) error {
	// ManagedClusters go first: after an interruption, a selector on our labels still finds what is left.
	removals := append(plan(inventory.ManagedCluster, managed, options.Pins), plan(inventory.ClusterDeployment, clusters, options.Pins)...)
	if options.DryRun {
		for _, r := range removals {
			out.Linef("%s would lose %s", r, strings.Join(r.keys(), ", "))
		}
		out.Linef("Dry run: %s would be cleaned.%s", terminal.Count(len(removals), "object"), keptPins(clusters, managed, options))
		return nil
	}
	if err := remove(ctx, hub, removals, options.WriteQPS, out); err != nil {
		return err
	}
	out.Linef("Cleaned %s.%s", terminal.Count(len(removals), "object"), keptPins(clusters, managed, options))
	return nil
}

func plan(kind inventory.Kind, objects []inventory.Object, pins bool) []removal {
	var removals []removal
	for _, object := range objects {
		change := inventory.Change{Labels: map[string]*string{}, Annotations: map[string]*string{}}
		for key := range object.Labels {
			if pins || key != wellknown.LabelPinnedZone {
				change.Labels[key] = nil
			}
		}
		for _, key := range []string{wellknown.AnnotationReport, wellknown.AnnotationResynced} {
			if _, found := object.Annotations[key]; found {
				change.Annotations[key] = nil
			}
		}
		if len(change.Labels)+len(change.Annotations) > 0 {
			removals = append(removals, removal{kind, object, change})
		}
	}
	return removals
}

func remove(ctx context.Context, hub *inventory.Hub, removals []removal, qps float64, out *terminal.Printer) error {
	var mu sync.Mutex
	var failures []error
	cleaned := 0
	err := inventory.Paced(ctx, removals, qps, func(r removal) error {
		_, err := hub.Patch(ctx, r.kind, r.object, r.change)
		mu.Lock()
		defer mu.Unlock()
		if err != nil && !errors.Is(err, inventory.ErrGone) {
			failures = append(failures, err)
			out.Linef("%s failed", r)
			return err
		}
		cleaned++
		out.Linef("%s cleaned (%d/%d)", r, cleaned, len(removals))
		return nil
	})
	if err == nil && len(failures) > 0 {
		err = failures[0]
	}
	if err != nil {
		return fmt.Errorf("%d of %s left to clean: %w", len(removals)-cleaned, terminal.Count(len(removals), "object"), err)
	}
	return nil
}

// keptPins counts a ClusterDeployment and its ManagedCluster as one cluster.
func keptPins(clusters, managed []inventory.Object, options Options) string {
	pinned := sets.New[types.NamespacedName]()
	for _, c := range clusters {
		if _, found := c.Labels[wellknown.LabelPinnedZone]; found {
			pinned.Insert(c.Key())
		}
	}
	for _, m := range managed {
		if _, found := m.Labels[wellknown.LabelPinnedZone]; found {
			pinned.Insert(pairing.ClusterDeploymentOf(m.Name))
		}
	}
	if options.Pins || len(pinned) == 0 {
		return ""
	}
	return fmt.Sprintf(" Kept %s; --pins removes those too.", terminal.Count(len(pinned), "pin"))
}
