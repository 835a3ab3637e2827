package integration

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/spokewatch/spokewatch/internal/observe"
	"github.com/spokewatch/spokewatch/test/internal/controlplane"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/wait"
)

const (
	tableType    = "application/json;as=Table;g=meta.k8s.io;v=v1"
	protobufType = "application/vnd.kubernetes.protobuf"
)

// askForNodes returns the body of a list or a watch.
func askForNodes(t testing.TB, config *rest.Config, accept, query string) *bufio.Reader {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), wait.Patience)
	t.Cleanup(cancel)
	httpClient, err := rest.HTTPClientFor(config)
	must(t, err)
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(config.Host, "/")+"/api/v1/nodes?"+query, nil)
	must(t, err)
	request.Header.Set("Accept", accept)
	response, err := httpClient.Do(request)
	must(t, err)
	t.Cleanup(func() { _ = response.Body.Close() })
	return bufio.NewReader(response.Body)
}

func TestSimulatorServesNodesAsARealAPIServerDoes(t *testing.T) {
	scene, server := setUp(t, fixture.SingleZone(zoneA))
	simulated := scene.Simulate(fixture.SingleZone(zoneA))
	t.Run("real", func(t *testing.T) {
		checkNodeTables(t, server.AdminKubeconfig(), func(objects *fixture.Spoke) { server.set(t, objects) })
	})
	t.Run("simulated", func(t *testing.T) { checkNodeTables(t, simulated.Kubeconfig(), simulated.Set) })
}

func checkNodeTables(t *testing.T, kubeconfig []byte, set func(*fixture.Spoke)) {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	must(t, err)
	var got []string
	describe := func(what string, table metav1.Table) {
		for _, row := range table.Rows {
			var node metav1.PartialObjectMetadata
			must(t, json.Unmarshal(row.Object.Raw, &node))
			got = append(got, fmt.Sprint(what, " ", table.Kind, " of ", len(table.ColumnDefinitions), " columns: ", row.Cells[:3], " ", node.Kind, " in ", node.Labels[corev1.LabelTopologyZone]))
		}
	}
	var page metav1.Table
	must(t, json.NewDecoder(askForNodes(t, config, tableType, "limit=1")).Decode(&page))
	describe(fmt.Sprint("continued:", page.Continue != ""), page)

	events := json.NewDecoder(askForNodes(t, config, tableType, "watch=true&resourceVersion="+page.ResourceVersion))
	objects, since := fixture.SingleZone(zoneA), time.Date(2026, time.March, 1, 0, 0, 0, 0, time.UTC)
	for _, change := range []func(){
		func() { objects.Cordoned("master-1") },
		func() { objects.NotReady(since, "master-1") },
		func() { objects.Joining("new", zoneB) },
		func() { objects.Nodes[0].Status.Conditions = nil },
		func() { objects.Nodes = objects.Nodes[1:] },
	} {
		change()
		set(objects)
		var event struct {
			Type   string
			Object metav1.Table
		}
		must(t, events.Decode(&event))
		describe(event.Type, event.Object)
	}

	var whole corev1.NodeList
	must(t, json.NewDecoder(askForNodes(t, config, "application/json", "fieldSelector=metadata.name%3Dmaster-1&resourceVersion=0&limit=100")).Decode(&whole))
	for _, node := range whole.Items {
		got = append(got, fmt.Sprint("whole ", node.Name, " ", node.Status.Conditions[0].LastTransitionTime.Time.Equal(since)))
	}
	want := []string{
		"continued:true Table of 10 columns: [master-0 Ready control-plane,master] PartialObjectMetadata in " + zoneA,
		"MODIFIED Table of 10 columns: [master-1 Ready,SchedulingDisabled control-plane,master] PartialObjectMetadata in " + zoneA,
		"MODIFIED Table of 0 columns: [master-1 NotReady,SchedulingDisabled control-plane,master] PartialObjectMetadata in " + zoneA,
		"ADDED Table of 0 columns: [new NotReady worker] PartialObjectMetadata in " + zoneB,
		"MODIFIED Table of 0 columns: [master-0 Unknown control-plane,master] PartialObjectMetadata in " + zoneA,
		"DELETED Table of 0 columns: [master-0 Unknown control-plane,master] PartialObjectMetadata in " + zoneA,
		"whole master-1 true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

// BenchmarkNodeHeartbeat compares the forms in which a node can be watched. The bytes are those of
// one heartbeat from a real API server. The time is that of decoding the node in it: by the agent's
// own code for JSON, and by the generated code for protobuf.
func BenchmarkNodeHeartbeat(b *testing.B) {
	server, err := controlplane.Start(controlplane.Options{})
	must(b, err)
	b.Cleanup(func() { must(b, server.Stop()) })
	node := &fixture.ThreeZone().RealSized(0).Nodes[3]
	must(b, server.Client.Create(b.Context(), node))
	heartbeat := func(b *testing.B, accept string, read func(*bufio.Reader) []byte) (event []byte) {
		events := askForNodes(b, server.Config, accept, "watch=true&resourceVersion="+node.ResourceVersion)
		for range 2 { // The first event of a Table also describes its columns.
			node.Status.Conditions[0].LastHeartbeatTime = metav1.NewTime(node.Status.Conditions[1].LastHeartbeatTime.Add(time.Minute))
			node.Status.Conditions[1].LastHeartbeatTime = node.Status.Conditions[0].LastHeartbeatTime
			must(b, server.Client.Status().Update(b.Context(), node))
			event = read(events)
		}
		return event
	}

	for _, form := range [][2]string{
		{"metadata-without-readiness", "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"},
		{"table", tableType},
		{"whole-narrow-decode", "application/json"},
	} {
		b.Run(form[0], func(b *testing.B) {
			event := heartbeat(b, form[1], func(events *bufio.Reader) []byte {
				line, err := events.ReadBytes('\n')
				must(b, err)
				return line
			})
			config := &rest.Config{Host: "https://spoke.invalid", Transport: pageOf(b, event)}
			for b.Loop() {
				_, err := observe.Inspect(b.Context(), config)
				must(b, err)
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*copies), "ns/op")
			b.ReportMetric(float64(len(event)), "wire-bytes")
		})
	}
	b.Run("whole-protobuf", func(b *testing.B) {
		frame := heartbeat(b, protobufType, func(events *bufio.Reader) []byte {
			var length uint32
			must(b, binary.Read(events, binary.BigEndian, &length))
			frame := make([]byte, length)
			_, err := io.ReadFull(events, frame)
			must(b, err)
			return frame
		})
		for b.Loop() {
			var event metav1.WatchEvent
			must(b, event.Unmarshal(frame))
			_, _, err := scheme.Codecs.UniversalDeserializer().Decode(event.Object.Raw, nil, nil)
			must(b, err)
		}
		b.ReportMetric(float64(len(frame)), "wire-bytes")
	})
}

// copies is enough for the rest of a reading to cost nothing beside its nodes.
const copies = 500

// nodePage is a spoke that has nothing but this list of nodes.
type nodePage []byte

func pageOf(b *testing.B, event []byte) nodePage {
	var whole struct{ Object json.RawMessage }
	var table struct {
		Object struct{ Rows []json.RawMessage }
	}
	must(b, json.Unmarshal(event, &whole))
	must(b, json.Unmarshal(event, &table))
	item := append(table.Object.Rows, whole.Object)[0]
	return fmt.Appendf(nil, `{"kind":"NodeList","items":[%s%s]}`, strings.Repeat(string(item)+",", copies-1), item)
}

func (p nodePage) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Path != "/api/v1/nodes" {
		return &http.Response{StatusCode: http.StatusNotFound, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(p))}, nil
}
