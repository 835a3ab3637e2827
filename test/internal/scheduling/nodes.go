package scheduling

import (
	"context"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// CSIZoneKey is the label by which a storage driver names the zone of the nodes that NewNode makes.
const CSIZoneKey = "topology.ebs.csi.aws.com/zone"

// NewNode returns a Ready worker. An empty zone means none.
func NewNode(name, zone string) *corev1.Node {
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{corev1.LabelHostname: name, corev1.LabelOSStable: "linux"}},
		Status: corev1.NodeStatus{
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
			Capacity: corev1.ResourceList{
				corev1.ResourceCPU:    resource.MustParse("256"),
				corev1.ResourceMemory: resource.MustParse("1Ti"),
				corev1.ResourcePods:   resource.MustParse("1000"),
			},
		},
	}
	if zone != "" {
		node.Labels[corev1.LabelTopologyZone], node.Labels[CSIZoneKey] = zone, zone
	}
	return node
}

// Workers returns two nodes for each zone, named like zone-a-1 and zone-a-2.
func Workers(zones ...string) []*corev1.Node {
	var nodes []*corev1.Node
	for _, zone := range zones {
		nodes = append(nodes, NewNode(zone+"-1", zone), NewNode(zone+"-2", zone))
	}
	return nodes
}

// ZoneOf returns the zone in the name of a node that Workers made.
func ZoneOf(nodeName string) string { return nodeName[:max(0, strings.LastIndex(nodeName, "-"))] }

// SetNodes replaces all nodes, and returns once the scheduler and every webhook replica know.
func (c *Cluster) SetNodes(ctx context.Context, nodes ...*corev1.Node) error {
	if err := c.Client.DeleteAllOf(ctx, &corev1.Node{}); err != nil {
		return err
	}
	// Watches deliver in order, so whoever has seen this last node has seen the others.
	marker := NewNode("marker-"+rand.String(8), "")
	marker.Spec.Taints = []corev1.Taint{{Key: "marker", Effect: corev1.TaintEffectNoSchedule}}
	for _, node := range append(nodes[:len(nodes):len(nodes)], marker) {
		if err := c.Client.Create(ctx, node.DeepCopy()); err != nil {
			return err
		}
	}
	if err := c.waitForScheduler(ctx, marker); err != nil {
		return fmt.Errorf("waiting for the scheduler: %w", err)
	}
	if err := c.waitForWebhooks(ctx, marker.Name, true); err != nil {
		return err
	}
	if err := c.Client.Delete(ctx, marker); err != nil {
		return err
	}
	return c.waitForWebhooks(ctx, marker.Name, false)
}

func (c *Cluster) waitForScheduler(ctx context.Context, marker *corev1.Node) error {
	pod := NewPod(metav1.NamespaceDefault)
	pod.Spec.NodeSelector = marker.Labels
	pod.Spec.Tolerations = []corev1.Toleration{{Operator: corev1.TolerationOpExists}}
	if err := c.Client.Create(ctx, pod); err != nil {
		return err
	}
	if err := c.WaitUntilScheduled(ctx, pod); err != nil {
		return err
	}
	return c.Client.Delete(ctx, pod, client.GracePeriodSeconds(0))
}

// waitForWebhooks relies on a pinned pod being refused just when it names a known node in no zone.
func (c *Cluster) waitForWebhooks(ctx context.Context, nodeName string, known bool) error {
	pod := NewPod(probeNamespace)
	pod.Spec.NodeName = nodeName
	for _, replica := range c.Webhook.Replicas {
		if err := poll(ctx, func() error {
			response, err := replica.Review(ctx, pod)
			if err == nil && response.Allowed == known {
				err = fmt.Errorf("a webhook replica has not seen the change to node %s", nodeName)
			}
			return err
		}); err != nil {
			return err
		}
	}
	return nil
}

// probeNamespace is pinned, so that a pod in it shows whether the webhook is at work.
const probeNamespace = "webhook-probe"

func (c *Cluster) createProbeNamespace(ctx context.Context) error {
	return c.CreateNamespace(ctx, probeNamespace, map[string]string{wellknown.LabelEnforceZone: "probe"})
}
