package main

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/metadata/metadatainformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// observer watches the hub as a tool that selects by label would.
type observer struct {
	mu      sync.Mutex
	current map[string]bool
	awaited map[string]change
	// open has the clusters whose labels say that they may upgrade.
	open map[string]bool
	// blocks are those of the changes that closed a gate.
	changes, blocks latencies
}

type change struct {
	upgradeable string
	at          time.Time
}

func observe(ctx context.Context, config *rest.Config) (*observer, error) {
	client, err := metadata.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	o := &observer{current: map[string]bool{}, open: map[string]bool{}, awaited: map[string]change{}}
	informer := metadatainformer.NewFilteredMetadataInformer(client, hivev1.SchemeGroupVersion.WithResource("clusterdeployments"), "", 0, nil, nil).Informer()
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) { o.see(object.(*metav1.PartialObjectMetadata)) }})
	if err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return o, ctx.Err()
}

func (o *observer) see(cd *metav1.PartialObjectMetadata) {
	o.mu.Lock()
	defer o.mu.Unlock()
	// With a verdict of unknown, some source has not been read.
	if cd.Labels[wellknown.LabelState] == "current" && cd.Labels[wellknown.LabelUpgradeReady] != "unknown" {
		o.current[cd.Name] = true
	} else {
		delete(o.current, cd.Name)
	}
	o.open[cd.Name] = o.current[cd.Name] && cd.Labels[wellknown.LabelUpgradeable] == "true"
	if want, found := o.awaited[cd.Name]; found && cd.Labels[wellknown.LabelUpgradeable] == want.upgradeable {
		if o.changes = append(o.changes, time.Since(want.at)); want.upgradeable == "false" {
			o.blocks = append(o.blocks, time.Since(want.at))
		}
		delete(o.awaited, cd.Name)
	}
}

// flip blocks or unblocks a cluster and starts its clock, unless its last change is still awaited.
func (o *observer) flip(c *cluster) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flipLocked(c)
}

// blockOne blocks the first of the clusters whose gate is open, if there is one.
func (o *observer) blockOne(candidates fleet) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if i := slices.IndexFunc(candidates, func(c *cluster) bool { return !c.blocked && o.open[c.name] }); i >= 0 {
		o.flipLocked(candidates[i])
	}
}

func (o *observer) flipLocked(c *cluster) {
	if _, busy := o.awaited[c.name]; !busy {
		c.blocked = !c.blocked
		o.awaited[c.name] = change{strconv.FormatBool(!c.blocked), time.Now()}
		c.spoke.SetContent(c.shape.content[c.blocked])
	}
}

// expect starts the clock of a change that the caller is about to make.
func (o *observer) expect(name string, blocked bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.awaited[name] = change{strconv.FormatBool(!blocked), time.Now()}
}

func (o *observer) counts() (current, awaited int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.current), len(o.awaited)
}

func (o *observer) takeLatencies() (changes, blocks latencies) {
	o.mu.Lock()
	defer o.mu.Unlock()
	changes, blocks, o.changes, o.blocks = o.changes, o.blocks, nil, nil
	return changes, blocks
}

// latencies are times from a change on a spoke to its label.
type latencies []time.Duration

// String gives p50, p90, p99, the worst and the count.
func (l latencies) String() string {
	if len(l) == 0 {
		return "-"
	}
	sorted := slices.Sorted(slices.Values(l))
	at := func(percent int) int64 { return sorted[(percent*len(l)+99)/100-1].Milliseconds() }
	return fmt.Sprintf("%d / %d / %d / %d ms, of %d", at(50), at(90), at(99), at(100), len(l))
}
