package main

import (
	"context"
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
	mu        sync.Mutex
	current   map[string]bool
	awaited   map[string]change
	latencies []time.Duration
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
	o := &observer{current: map[string]bool{}, awaited: map[string]change{}}
	informer := metadatainformer.NewFilteredMetadataInformer(client, hivev1.SchemeGroupVersion.WithResource("clusterdeployments"), "", 0, nil, nil).Informer()
	_, err = informer.AddEventHandler(cache.ResourceEventHandlerFuncs{UpdateFunc: func(_, object any) { o.see(object.(*metav1.PartialObjectMetadata)) }})
	if err != nil {
		return nil, err
	}
	go informer.RunWithContext(ctx)
	return o, poll(ctx, func() (bool, error) { return informer.HasSynced(), nil })
}

func (o *observer) see(cd *metav1.PartialObjectMetadata) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if cd.Labels[wellknown.LabelState] == "current" {
		o.current[cd.Name] = true
	} else {
		delete(o.current, cd.Name)
	}
	if want, found := o.awaited[cd.Name]; found && cd.Labels[wellknown.LabelUpgradeable] == want.upgradeable {
		o.latencies = append(o.latencies, time.Since(want.at))
		delete(o.awaited, cd.Name)
	}
}

// flip blocks or unblocks a cluster and starts its clock, unless its last change is still awaited.
func (o *observer) flip(c *cluster) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, busy := o.awaited[c.name]; !busy {
		c.blocked = !c.blocked
		o.awaited[c.name] = change{strconv.FormatBool(!c.blocked), time.Now()}
		c.spoke.SetContent(c.shape.content[c.blocked])
	}
}

func (o *observer) counts() (current, awaited int) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.current), len(o.awaited)
}

func (o *observer) sortedLatencies() []time.Duration {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.Sorted(slices.Values(o.latencies))
}
