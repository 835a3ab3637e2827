package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

func (f *fleet) tour(ctx context.Context) error {
	threeZone, singleZone, twoNode, needsAck := f.spokes[0], f.spokes[1], f.spokes[3], f.spokes[4]
	if err := f.showAlert(ctx, f.spokes[5]); err != nil {
		return err
	}
	if err := f.becomeReady(ctx, needsAck); err != nil {
		return err
	}
	if err := f.stall(ctx, needsAck); err != nil {
		return err
	}

	if err := f.acceptOne(ctx, singleZone); err != nil {
		return err
	}

	step("All the labels of " + singleZone.name)
	var cd hivev1.ClusterDeployment
	if err := f.hub.Client.Get(ctx, client.ObjectKey{Namespace: namespace, Name: singleZone.name}, &cd); err != nil {
		return err
	}
	printChanges(nil, cd.Labels)

	step("The etcd namespace changes on " + twoNode.name + ". It is not watched, so force a resync")
	if err := fixture.Put(ctx, twoNode.server.Client, twoNode.objects.Delayed().Namespace); err != nil {
		return err
	}
	fmt.Printf("\n$ kubectl annotate clusterdeployment -n %s %s %s=demo\n", namespace, twoNode.name, wellknown.AnnotationResync)
	patch := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"demo"}}}`, wellknown.AnnotationResync))
	err := f.follow(ctx, twoNode.name, "the annotation was set",
		func() error {
			return f.hub.Client.Patch(ctx, fixture.ClusterDeployment(namespace, twoNode.name), patch)
		},
		func(cd *hivev1.ClusterDeployment) bool { return cd.Annotations[wellknown.AnnotationResynced] == "demo" })
	if err != nil {
		return err
	}

	step("The fleet, with its pins and etcd strategies")
	if err := f.spokewatch(ctx, "status", "-A"); err != nil {
		return err
	}
	return f.loseZone(ctx, threeZone, singleZone)
}

// follow makes a change, and times it from before it is sent until a watch on the hub shows it done.
func (f *fleet) follow(ctx context.Context, name, what string, change func() error, done func(*hivev1.ClusterDeployment) bool) error {
	ctx, cancel := context.WithTimeout(ctx, wait.Patience)
	defer cancel()
	watcher, err := f.hub.Client.Watch(ctx, &hivev1.ClusterDeploymentList{}, client.InNamespace(namespace), client.MatchingFields{"metadata.name": name})
	if err != nil {
		return err
	}
	defer watcher.Stop()
	var before map[string]string
	var start time.Time
	for event := range watcher.ResultChan() {
		cd, ok := event.Object.(*hivev1.ClusterDeployment)
		switch {
		case !ok:
		case event.Type == watch.Added:
			before, start = cd.Labels, time.Now()
			if err := change(); err != nil {
				return err
			}
		case done(cd):
			elapsed := time.Since(start)
			printChanges(before, cd.Labels)
			fmt.Printf("\n  On the hub %d ms after %s.\n", elapsed.Milliseconds(), what)
			return nil
		}
	}
	return errors.New("the labels did not follow:\n" + f.agent.Output())
}

func printChanges(before, after map[string]string) {
	fmt.Println()
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if old, found := before[key]; !found {
			fmt.Printf("  %s=%s\n", key, after[key])
		} else if old != after[key] {
			fmt.Printf("  %s=%s (was %s)\n", key, after[key], old)
		}
	}
}
