package integration

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	configv1 "github.com/openshift/api/config/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

// The same script runs against both, with client-go as an independent client, so the simulator
// cannot drift from what the agent meets in life.
func TestSimulatorConformsToARealAPIServer(t *testing.T) {
	scene, server := setUp(t, fixture.ThreeZone())
	simulated := scene.Simulate(fixture.ThreeZone(), simulator.BookmarkEvery(500*time.Millisecond))
	t.Run("real", func(t *testing.T) {
		checkProtocol(t, server.AdminKubeconfig(), func(objects *fixture.Spoke) { server.set(t, objects) })
	})
	t.Run("simulated", func(t *testing.T) { checkProtocol(t, simulated.Kubeconfig(), simulated.Set) })
}

func checkProtocol(t *testing.T, kubeconfig []byte, set func(*fixture.Spoke)) {
	ctx := t.Context()
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	config.QPS = -1
	openshift, nodes := configclient.NewForConfigOrDie(config), metadata.NewForConfigOrDie(config).Resource(corev1.SchemeGroupVersion.WithResource("nodes"))
	expect := func(what string, got, want string) {
		t.Helper()
		if got != want {
			t.Errorf("%s: got %s, want %s", what, got, want)
		}
	}

	httpClient, err := rest.HTTPClientFor(config)
	must(t, err)
	response, err := httpClient.Get(config.Host + "/api/v1/namespaces/openshift-etcd")
	must(t, err)
	must(t, response.Body.Close())
	expect("protocol", fmt.Sprint(response.Proto, response.StatusCode, response.Header["Content-Type"]), "HTTP/2.0200 [application/json]")

	_, err = openshift.Infrastructures().Get(ctx, "missing", metav1.GetOptions{})
	expect("a missing object", string(apierrors.ReasonForError(err)), "NotFound")
	stranger := rest.AnonymousClientConfig(config)
	stranger.BearerToken = "wrong"
	_, err = configclient.NewForConfigOrDie(stranger).Infrastructures().Get(ctx, "cluster", metav1.GetOptions{})
	expect("wrong credentials", string(apierrors.ReasonForError(err)), "Unauthorized")

	var pages [][]string
	var nodesVersion string
	for options := (metav1.ListOptions{Limit: 4}); len(pages) == 0 || options.Continue != ""; {
		page, err := nodes.List(ctx, options)
		must(t, err)
		var names []string
		for _, node := range page.Items {
			names = append(names, node.Name)
		}
		pages, options.Continue, nodesVersion = append(pages, names), page.Continue, page.ResourceVersion
	}
	expect("pages", fmt.Sprint(pages), "[[master-0 master-1 master-2 worker-3] [worker-4 worker-5]]")

	none, err := openshift.ClusterVersions().List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=other"})
	must(t, err)
	one, err := openshift.ClusterVersions().List(ctx, metav1.ListOptions{FieldSelector: "metadata.name=version"})
	must(t, err)
	expect("field selectors", fmt.Sprint(len(none.Items), len(one.Items)), "0 1")

	// A watch replays what happened after its version, before it was opened.
	changed := fixture.ThreeZone().Blocked("Conforms", "text").WithWorkers(zoneA)
	changed.Nodes[1].Labels[corev1.LabelTopologyZone] = zoneC
	set(changed)
	changed.Nodes = changed.Nodes[1:]
	set(changed)
	nodeWatch, err := nodes.Watch(ctx, metav1.ListOptions{ResourceVersion: nodesVersion, TimeoutSeconds: new(int64(2))})
	must(t, err)
	var events []string
	for _, event := range drain(t, nodeWatch) {
		node, err := meta.Accessor(event.Object)
		must(t, err)
		events = append(events, fmt.Sprint(event.Type, " ", node.GetName(), " ", node.GetLabels()[corev1.LabelTopologyZone]))
	}
	if diff := cmp.Diff([]string{"MODIFIED master-1 " + zoneC, "ADDED worker-6 " + zoneA, "DELETED master-0 " + zoneA}, events); diff != "" {
		t.Errorf("node events (-want +got):\n%s", diff)
	}
	versionWatch, err := openshift.ClusterVersions().Watch(ctx, metav1.ListOptions{FieldSelector: "metadata.name=version", ResourceVersion: one.ResourceVersion, TimeoutSeconds: new(int64(2))})
	must(t, err)
	events = nil
	for _, event := range drain(t, versionWatch) {
		events = append(events, fmt.Sprint(event.Type, " ", event.Object.(*configv1.ClusterVersion).Status.Conditions[1].Reason))
	}
	expect("ClusterVersion events", fmt.Sprint(events), "[MODIFIED Conforms]")

	// The watches above asked for no bookmark, and got none. A real server sends one each minute, and
	// also tries to 2 s before a watch's timeout, which a busy machine may miss. It sends none until its
	// version has moved past that of the watch's start, so a node is changed each time.
	wait.Eventually(t, func() error {
		bookmarked, err := nodes.Watch(ctx, metav1.ListOptions{ResourceVersion: nodesVersion, AllowWatchBookmarks: true, TimeoutSeconds: new(int64(4))})
		must(t, err)
		defer bookmarked.Stop()
		changed.Nodes[0].Labels["attempt"] += "x"
		set(changed)
		latest := nodesVersion
		for event := range bookmarked.ResultChan() {
			node := event.Object.(*metav1.PartialObjectMetadata)
			if event.Type == watch.Bookmark {
				order, err := resourceversion.CompareResourceVersion(node.ResourceVersion, latest)
				must(t, err)
				expect("a bookmark's name, and whether it is behind the events", fmt.Sprintf("%q %t", node.Name, order < 0), `"" false`)
				return nil
			}
			latest = node.ResourceVersion
		}
		return errors.New("the watch ended with no bookmark")
	})

	set(fixture.ThreeZone())
	report, err := observe.Inspect(ctx, config)
	must(t, err)
	if diff := cmp.Diff(testbed.ThreeZoneLabels(), testbed.LabelsOf(report.Labels())); diff != "" {
		t.Errorf("the agent's reading (-want +got):\n%s", diff)
	}
}

// drain returns once the server has ended the watch.
func drain(t *testing.T, watcher watch.Interface) (events []watch.Event) {
	defer watcher.Stop()
	deadline := time.After(wait.Patience)
	for {
		select {
		case event, open := <-watcher.ResultChan():
			if !open {
				return events
			}
			events = append(events, event)
		case <-deadline:
			t.Fatal("the watch outlived its timeoutSeconds")
		}
	}
}
