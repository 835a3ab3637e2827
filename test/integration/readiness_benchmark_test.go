package integration

import (
	"slices"
	"testing"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// BenchmarkACauseClosesTheVerdict times the way from the start of an operator's write on a real API
// server until a watch on the hub shows the label.
func BenchmarkACauseClosesTheVerdict(b *testing.B) {
	get := <-idleSpokes
	defer func() { idleSpokes <- get }()
	spoke, err := get()
	must(b, err)
	ctx, cd := b.Context(), fixture.ClusterDeployment("closing", "c")
	must(b, offeredBoth().Apply(ctx, spoke.Client))
	must(b, hub.Register(ctx, cd, spoke.AdminKubeconfig()))
	agent, err := hub.StartAgent([]string{"--namespace", cd.Namespace, "--settle=0", "--cluster-write-interval=0", "--write-qps=500"})
	must(b, err)
	defer agent.Kill()
	watcher, err := hub.Client.Watch(ctx, &hivev1.ClusterDeploymentList{}, client.InNamespace(cd.Namespace))
	must(b, err)
	defer watcher.Stop()
	await := func(verdict string) {
		for got := ""; got != verdict; {
			got = wait.Receive(b, watcher.ResultChan(), "the verdict").Object.(*hivev1.ClusterDeployment).Labels[wellknown.LabelUpgradeReady]
		}
	}
	operator := &offeredBoth().WithOperator("dns", "Degraded", "True", "NoPods").Operators[0]
	var times []time.Duration
	for b.Loop() {
		await("true")
		start := time.Now()
		must(b, fixture.Put(ctx, spoke.Client, operator))
		await("false")
		times = append(times, time.Since(start))
		must(b, spoke.Client.Delete(ctx, operator))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(times[len(times)/2].Milliseconds()), "median-ms")
	b.ReportMetric(float64(times[len(times)-1].Milliseconds()), "worst-ms")
}
