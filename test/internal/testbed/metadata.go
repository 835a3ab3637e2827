package testbed

import (
	hivev1 "github.com/openshift/hive/apis/hive/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// ClusterDeploymentMetadata is for reading or patching an object that Hive's own type cannot decode.
func ClusterDeploymentMetadata(key client.ObjectKey) *metav1.PartialObjectMetadata {
	object := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	object.SetGroupVersionKind(hivev1.SchemeGroupVersion.WithKind("ClusterDeployment"))
	return object
}

// MakeUndecodable sets a duration that the CRD accepts and Go cannot parse. The handle is of no use afterwards.
func (c *Cluster) MakeUndecodable() {
	c.t.Helper()
	patch := client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"hibernateAfter":"9999999h"}}`))
	Must(c.t, c.hub.Client.Patch(c.t.Context(), ClusterDeploymentMetadata(c.Key), patch))
}
