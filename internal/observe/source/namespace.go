package source

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/quorum"
)

const etcdNamespace = "openshift-etcd"

// EtcdNamespace tells, by an annotation that is set at install time, whether the bootstrap was delayed.
var EtcdNamespace = &Source{
	Name:     "Namespace " + etcdNamespace,
	Required: true,
	Rights:   mayGet("", "namespaces", etcdNamespace),
	Needless: (*Facts).Hosted,
	Reread:   readEtcdNamespace,
}

func readEtcdNamespace(ctx context.Context, conn *remote.Conn) Reading {
	namespace, failure := remote.Typed(ctx, conn, coreclient.NewForConfigAndClient,
		func(ctx context.Context, client *coreclient.CoreV1Client) (*corev1.Namespace, error) {
			return client.Namespaces().Get(ctx, etcdNamespace, metav1.GetOptions{})
		})
	if failure != nil {
		return Reading{Failure: failure}
	}
	if namespace.Name != etcdNamespace {
		return failed(remote.Garbled, "")
	}
	delayed := quorum.IsDelayed(namespace.Annotations)
	return Reading{Apply: func(f *Facts) { f.DelayedBootstrap = delayed }}
}
