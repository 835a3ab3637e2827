// Command baseline is the usual design, for the benchmark to compare with: one controller-runtime
// cache for each cluster, with an informer for each of the agent's sources.
//
// It is flattered: it skips discovery, drops managed fields, decides nothing and writes nothing. Of
// the APIRequestCounts it keeps only the metadata, since the whole objects are 8 MB for each cluster.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"time"

	"github.com/go-logr/logr"
	configv1 "github.com/openshift/api/config/v1"
	machineconfigv1 "github.com/openshift/api/machineconfiguration/v1"
	operatorv1 "github.com/openshift/api/operator/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"
)

var (
	sources = []client.Object{
		&configv1.ClusterVersion{}, &corev1.Node{}, &operatorv1.Etcd{}, &configv1.Infrastructure{}, &corev1.Namespace{},
		&configv1.ClusterOperator{}, &machineconfigv1.MachineConfigPool{}, &corev1.ConfigMap{}, &policyv1.PodDisruptionBudget{},
		&metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: "apiserver.openshift.io/v1", Kind: "APIRequestCount"}},
	}
	synced = promauto.NewGauge(prometheus.GaugeOpts{Name: "baseline_synced", Help: "Clusters whose cache has synced."})
)

func main() {
	kubeconfig := flag.String("hub", "", "the hub's kubeconfig")
	address := flag.String("metrics", "", "address that serves /metrics")
	flag.Parse()
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	failed := make(chan error, 1)
	go func() { failed <- http.ListenAndServe(*address, promhttp.Handler()) }()
	go func() { failed <- run(signals.SetupSignalHandler(), *kubeconfig) }()
	if err := <-failed; err != nil && !errors.Is(err, context.Canceled) {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context, kubeconfig string) error {
	scheme, mapper := runtime.NewScheme(), meta.NewDefaultRESTMapper(nil)
	if err := errors.Join(corev1.AddToScheme(scheme), configv1.Install(scheme), operatorv1.Install(scheme),
		machineconfigv1.Install(scheme), policyv1.AddToScheme(scheme)); err != nil {
		return err
	}
	for _, source := range sources {
		kind, err := apiutil.GVKForObject(source, scheme)
		if err != nil {
			return err
		}
		// Each informer lists the whole cluster, which is the same request whatever the scope of its kind.
		mapper.Add(kind, meta.RESTScopeRoot)
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1
	hub, err := client.New(config, client.Options{})
	if err != nil {
		return err
	}
	// The same pace as the agent's dials.
	pace := rate.NewLimiter(100, 20)
	for next, first := "", true; first || next != ""; first = false {
		var secrets corev1.SecretList
		if err := hub.List(ctx, &secrets, client.Limit(100), client.Continue(next)); err != nil {
			return err
		}
		for _, secret := range secrets.Items {
			if err := errors.Join(pace.Wait(ctx), startCache(ctx, secret.Data["kubeconfig"], scheme, mapper)); err != nil {
				return err
			}
		}
		next = secrets.Continue
	}
	<-ctx.Done()
	return nil
}

func startCache(ctx context.Context, kubeconfig []byte, scheme *runtime.Scheme, mapper meta.RESTMapper) error {
	config, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return err
	}
	informers, err := cache.New(config, cache.Options{Scheme: scheme, Mapper: mapper, DefaultTransform: cache.TransformStripManagedFields(), SyncPeriod: new(10 * time.Hour)})
	if err != nil {
		return err
	}
	for _, source := range sources {
		if _, err := informers.GetInformer(ctx, source); err != nil {
			return err
		}
	}
	go func() { _ = informers.Start(ctx) }() // It fails only when started twice.
	go func() {
		if informers.WaitForCacheSync(ctx) {
			synced.Inc()
		}
	}()
	return nil
}
