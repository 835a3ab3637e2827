package spoke

import (
	"context"
	"net/url"
	"strings"

	configv1 "github.com/openshift/api/config/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	configclient "github.com/openshift/client-go/config/clientset/versioned/typed/config/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/spokewatch/spokewatch/pkg/etcd"
	"github.com/spokewatch/spokewatch/pkg/upgrade"
	"github.com/spokewatch/spokewatch/spoke/internal/remote"
)

type sourceID int

const (
	clusterVersionSource sourceID = iota
	nodesSource
	etcdSource
	infrastructureSource
	namespaceSource
	sourceCount
)

var sourceNames = [sourceCount]string{"ClusterVersion", "Nodes", "Etcd", "Infrastructure", "Namespace openshift-etcd"}

// reading is either new facts or the reason that there are none.
type reading struct {
	apply   func(*facts)
	failure *remote.Failure
}

func failed(reason remote.Reason, detail string) reading {
	return reading{failure: &remote.Failure{Reason: reason, Detail: detail}}
}

// feed says how to follow a source on from a list.
type feed struct {
	request         remote.Request
	resourceVersion string
	// next waits for an event that may have changed the facts.
	next func(*remote.Stream) (reading, *remote.Failure)
}

// readers return a nil feed when there is nothing to watch.
var readers = [sourceCount]func(context.Context, *remote.Conn) (reading, *feed){
	clusterVersionSource: singleton("/apis/config.openshift.io/v1/clusterversions", "version", interpretClusterVersion),
	nodesSource:          readNodes,
	etcdSource:           singleton("/apis/operator.openshift.io/v1/etcds", "cluster", interpretEtcd),
	infrastructureSource: readInfrastructure,
	namespaceSource:      readNamespace,
}

type list[T any] struct {
	Kind     string          `json:"kind"`
	Metadata metav1.ListMeta `json:"metadata"`
	Items    []T             `json:"items"`
}

// getList insists on a list's kind, since any other JSON object would pass for an empty list.
func getList[T any](ctx context.Context, conn *remote.Conn, request remote.Request) (*list[T], *remote.Failure) {
	answer, failure := remote.Get[list[T]](ctx, conn, request)
	if failure == nil && !strings.HasSuffix(answer.Kind, "List") {
		return nil, &remote.Failure{Reason: remote.Garbled}
	}
	return answer, failure
}

// singleton makes the reader of one named object. A missing object is still watched for.
func singleton[T any, Object interface {
	*T
	GetName() string
}](path, name string, interpret func(Object) reading) func(context.Context, *remote.Conn) (reading, *feed) {
	request := remote.Request{Path: path, Query: url.Values{"fieldSelector": {"metadata.name=" + name}}}
	missing := failed(remote.NotFound, "no object is named "+name)
	next := func(stream *remote.Stream) (reading, *remote.Failure) {
		event, failure := remote.Next[T](stream)
		switch {
		case failure != nil:
			return reading{}, failure
		case Object(event.Object).GetName() != name:
			return reading{}, &remote.Failure{Reason: remote.Garbled}
		case event.Type == watch.Deleted:
			return missing, nil
		}
		return interpret(event.Object), nil
	}
	return func(ctx context.Context, conn *remote.Conn) (reading, *feed) {
		answer, failure := getList[T](ctx, conn, request)
		if failure != nil {
			return reading{failure: failure}, nil
		}
		changes := &feed{request: request, resourceVersion: answer.Metadata.ResourceVersion, next: next}
		for i := range answer.Items {
			if object := Object(&answer.Items[i]); object.GetName() == name {
				return interpret(object), changes
			}
		}
		return missing, changes
	}
}

func interpretClusterVersion(version *configv1.ClusterVersion) reading {
	status := upgrade.Decide(version)
	return reading{apply: func(f *facts) { f.upgrade = &status }}
}

func interpretEtcd(object *operatorv1.Etcd) reading {
	operator, err := etcd.ReadOperator(object)
	if err != nil {
		return failed(remote.InvalidValue, err.Error())
	}
	return reading{apply: func(f *facts) { f.operator = operator }}
}

func readInfrastructure(ctx context.Context, conn *remote.Conn) (reading, *feed) {
	const name = "cluster"
	infrastructure, failure := remote.Typed(ctx, conn, configclient.NewForConfigAndClient,
		func(ctx context.Context, client *configclient.ConfigV1Client) (*configv1.Infrastructure, error) {
			return client.Infrastructures().Get(ctx, name, metav1.GetOptions{})
		})
	if failure != nil {
		return reading{failure: failure}, nil
	}
	if infrastructure.Name != name {
		return failed(remote.Garbled, ""), nil
	}
	topology, platform := infrastructure.Status.ControlPlaneTopology, configv1.PlatformType("")
	if status := infrastructure.Status.PlatformStatus; status != nil {
		platform = status.Type
	}
	return reading{apply: func(f *facts) { f.topology, f.platform = topology, platform }}, nil
}

func readNamespace(ctx context.Context, conn *remote.Conn) (reading, *feed) {
	const name = "openshift-etcd"
	namespace, failure := remote.Typed(ctx, conn, coreclient.NewForConfigAndClient,
		func(ctx context.Context, client *coreclient.CoreV1Client) (*corev1.Namespace, error) {
			return client.Namespaces().Get(ctx, name, metav1.GetOptions{})
		})
	if failure != nil {
		return reading{failure: failure}, nil
	}
	if namespace.Name != name {
		return failed(remote.Garbled, ""), nil
	}
	delayed := etcd.IsDelayed(namespace.Annotations)
	return reading{apply: func(f *facts) { f.delayed = delayed }}, nil
}
