package integration

import (
	"fmt"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

func TestResyncEchoesItsTokenInTheSamePatchAsTheOutcome(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	scene.DefaultAgent(nil)
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())
	before := cluster.SettledWrites()

	// The namespace is not watched, so only a fresh read can see this.
	spoke.set(t, fixture.ThreeZone().Delayed())
	_, err := hub.Kubectl(t.Context(), "annotate", "-n", scene.Namespace, "clusterdeployment", "c", wellknown.AnnotationResync+"=first")
	must(t, err)
	_, err = hub.Kubectl(t.Context(), "wait", "-n", scene.Namespace, "clusterdeployment/c", "--timeout=60s",
		`--for=jsonpath={.metadata.annotations.spokewatch\.io/resynced}=first`)
	must(t, err)
	must(t, cluster.Labels().Check(labels{"etcd-scaling-strategy": "DelayedHAScalingStrategy"}))
	if writes := cluster.SettledWrites() - before; writes != 1 {
		t.Errorf("%d writes, want 1", writes)
	}

	cluster.SetPower(hivev1.ClusterPowerStateHibernating)
	must(t, testbed.LabelsOf(cluster.Resync().Labels).Check(labels{"state": "hibernating"}))
}

func TestOtherAnnotationsForceAReadAndTheAgentsDoNot(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	agent := scene.Agent()
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())
	spoke.set(t, fixture.ThreeZone().Delayed())

	cluster.Edit(func(cd *hivev1.ClusterDeployment) {
		cd.Annotations[hiveKey], cd.Annotations[wellknown.AnnotationReport], cd.Annotations[wellknown.AnnotationResynced] = "x", "y", "z"
		cd.Labels["team"] = "blue"
	})
	cluster.Await(func(cd *hivev1.ClusterDeployment) error {
		if _, invented := cd.Annotations[wellknown.AnnotationResynced]; invented || cd.Annotations[wellknown.AnnotationReport] == "y" {
			return fmt.Errorf("the annotations are not put right: %v", cd.Annotations)
		}
		return nil
	})
	if reads := scene.Metrics(agent)["spokewatch_resyncs_total"]; reads != 0 {
		t.Fatalf("%v forced reads, want none", reads)
	}

	cluster.Annotate("example.com/dummy", "1")
	cd := cluster.Expect(labels{"etcd-scaling-strategy": "DelayedHAScalingStrategy"})
	if echo, found := cd.Annotations[wellknown.AnnotationResynced]; found {
		t.Errorf("a dummy annotation was echoed as %q", echo)
	}
}

func TestResyncsAreRationedAndTheLastIsNotLost(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	agent := scene.DefaultAgent(nil)
	cluster := scene.Add("c", spoke.AdminKubeconfig())
	cluster.ExpectExactly(testbed.ThreeZoneLabels())

	start := time.Now()
	for i := range 30 {
		cluster.Annotate(wellknown.AnnotationResync, fmt.Sprint(i))
		time.Sleep(100 * time.Millisecond)
	}
	cluster.ExpectAnnotation(wellknown.AnnotationResynced, "29")
	reads := scene.Metrics(agent)["spokewatch_resyncs_total"]
	if allowed := 3 + time.Since(start).Seconds()/10; reads > allowed {
		t.Errorf("%v forced reads, want at most %.1f", reads, allowed)
	}
}

func TestResyncRequestedWhileTheAgentWasAwayIsAnswered(t *testing.T) {
	scene, spoke := setUp(t, fixture.ThreeZone())
	cluster := scene.Add("c", spoke.AdminKubeconfig(), func(cd *hivev1.ClusterDeployment) {
		cd.Annotations[wellknown.AnnotationResync], cd.Annotations[wellknown.AnnotationResynced] = "new", "old"
	})
	scene.Agent()
	must(t, testbed.LabelsOf(cluster.ExpectAnnotation(wellknown.AnnotationResynced, "new").Labels).Check(testbed.ThreeZoneLabels()))
}
