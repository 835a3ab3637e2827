package cli_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// populate creates labelled clusters without an agent, one in five of them blocked.
func populate(t testing.TB, namespace string, count int) {
	t.Helper()
	var reports []report.Report
	for _, objects := range []*fixture.Spoke{
		fixture.ThreeZone(), fixture.ThreeZone(), fixture.SingleZone(fixture.ZoneA), fixture.SingleNode(fixture.ZoneB),
		fixture.ThreeZone().Blocked("AdminAckRequired", strings.Repeat("Read the release notes. ", 20), "cloud-credential"),
	} {
		spoke, err := simulator.Start(simulator.Encode(objects))
		must(t, err)
		defer spoke.Stop()
		reports = append(reports, decode[inspection](runWith(t, writeFile(t, spoke.Kubeconfig()), "inspect", "-o", "json").exits(0)).Report)
	}
	must(t, hub.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}}))
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(8)
	for i := range count {
		group.Go(func() error {
			return createLabelled(ctx, namespace, fmt.Sprintf("cluster-%04d", i), reports[i%len(reports)])
		})
	}
	must(t, group.Wait())
}

func createLabelled(ctx context.Context, namespace, name string, r report.Report) error {
	encoded, err := r.Encode()
	if err != nil {
		return err
	}
	cd := fixture.ClusterDeployment(namespace, name)
	cd.Labels, cd.Annotations[wellknown.AnnotationReport] = r.Labels(), encoded
	return hub.Client.Create(ctx, cd)
}

func TestAFleetLargerThanOnePage(t *testing.T) {
	wait.Slow(t, "makes load")
	t.Parallel()
	n := hub.NewScene(t).Namespace
	populate(t, n, 505)
	run(t, "blockers", "-n", n).exits(0).prints("and 96 more", "505 clusters: 404 upgradeable, 101 blocked")
}

// BenchmarkCommands times whole runs of the binary, from its start to its exit.
func BenchmarkCommands(b *testing.B) {
	populate(b, "fleet", 5000)
	for _, line := range []string{
		"status -A", "status -A -o json", "status -A -o yaml", "status cluster-0042 -A", "upgrades -A", "updates -A", "blockers -A", "zone us-east-1a -A", "cleanup -A --dry-run",
		"releases -A", "upgrades -A --at-least 4.18.20,4.19.2", "upgrades -A --ready --cover spokewatch.io/topology", "upgrades -A --proven-by spokewatch.io/topology=SingleReplica",
	} {
		b.Run(line, func(b *testing.B) {
			for b.Loop() {
				must(b, command(b, binary, hub.Kubeconfig, strings.Fields(line)...).Run())
			}
		})
	}
}
