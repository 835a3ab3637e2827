package webhook

import (
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/pager"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// These bound the webhook's memory, however many pods there are and however many are created at once.
const (
	pageSize    = 200
	listsAtOnce = 4
)

// volumesAtOnce bounds the reads that one admission has under way.
const volumesAtOnce = 8

// reader asks the API server for what no watch holds. Watching every pod and volume of the cluster
// would cost far more than these reads do.
type reader struct {
	client     kubernetes.Interface
	gatherings singleflight.Group
	lists      *semaphore.Weighted
}

func newReader(client kubernetes.Interface) *reader {
	return &reader{client: client, lists: semaphore.NewWeighted(listsAtOnce)}
}

// evidenceFor gathers once for all the admissions of a namespace that ask at the same time. They
// share the result, and must not change it.
func (r *reader) evidenceFor(ctx context.Context, namespace *corev1.Namespace, nodes nodeList) (evidence, error) {
	// With the version in the key, nobody who has changed the namespace gets evidence from before that.
	gathering := r.gatherings.DoChan(namespace.Name+"/"+namespace.ResourceVersion, func() (any, error) {
		// The others still need an answer if the first to ask has gone.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), decisionTimeout)
		defer cancel()
		return r.gather(ctx, namespace.Name, nodes)
	})
	select {
	case result := <-gathering:
		return result.Val.(evidence), result.Err
	case <-ctx.Done():
		return evidence{}, fmt.Errorf("reading its volumes and pods: %w", ctx.Err())
	}
}

// gather stops as soon as nothing more could change the choice. That matters most for a namespace
// that cannot be pinned, since each of its pods comes this way.
func (r *reader) gather(ctx context.Context, namespace string, nodes nodeList) (e evidence, err error) {
	e = evidence{namespace: namespace, nodes: nodes, podsOnNode: map[string]int{}, pins: map[string]int{}}
	if len(nodes) > 0 && nodes.zones().Len() == 0 {
		return e, nil
	}
	if e.volumes, err = r.namespaceVolumes(ctx, namespace, nodes); err != nil {
		return e, err
	}
	if candidates, _ := e.zonesByVolumes(); candidates == nil {
		return e, nil
	}
	if err := forEach(ctx, r.lists, r.client.CoreV1().Pods(namespace).List, "", e.countPod); err != nil {
		return e, fmt.Errorf("listing pods: %w", err)
	}
	countPin := func(other *corev1.Namespace) { e.pins[pinOf(other)]++ }
	if err := forEach(ctx, r.lists, r.client.CoreV1().Namespaces().List, wellknown.LabelEnforceZone, countPin); err != nil {
		return e, fmt.Errorf("listing pinned namespaces: %w", err)
	}
	return e, nil
}

// forEach visits the objects that match a label selector, a page at a time.
func forEach[List, Item runtime.Object](
	ctx context.Context, slots *semaphore.Weighted, list func(context.Context, metav1.ListOptions) (List, error), selector string, visit func(Item),
) error {
	if err := slots.Acquire(ctx, 1); err != nil {
		return err
	}
	defer slots.Release(1)
	pages := pager.ListPager{PageSize: pageSize, PageFn: func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	}}
	return pages.EachListItem(ctx, metav1.ListOptions{LabelSelector: selector}, func(item runtime.Object) error {
		visit(item.(Item))
		return nil
	})
}

// namespaceVolumes reads in growing batches, and stops once those so far are in different zones.
func (r *reader) namespaceVolumes(ctx context.Context, namespace string, nodes nodeList) ([]volume, error) {
	volumeOfClaim := map[string]string{}
	note := func(claim *corev1.PersistentVolumeClaim) { volumeOfClaim[claim.Name] = claim.Spec.VolumeName }
	if err := forEach(ctx, r.lists, r.client.CoreV1().PersistentVolumeClaims(namespace).List, "", note); err != nil {
		return nil, fmt.Errorf("listing volume claims: %w", err)
	}
	volumeName := func(_ context.Context, claim string) (string, error) { return volumeOfClaim[claim], nil }
	read, claims := evidence{nodes: nodes}, sets.List(sets.KeySet(volumeOfClaim))
	for size := volumesAtOnce; len(claims) > 0; size *= 2 {
		size = min(size, len(claims))
		batch, err := r.volumes(ctx, sets.New(claims[:size]...), volumeName)
		if err != nil {
			return nil, err
		}
		read.volumes, claims = append(read.volumes, batch...), claims[size:]
		if _, settled := read.zonesByVolumes(); settled.conflict {
			break
		}
	}
	return read.volumes, nil
}

// podVolumes leaves out ephemeral volumes, whose claims are made only after the pod.
func (r *reader) podVolumes(ctx context.Context, pod *corev1.Pod) ([]volume, error) {
	claims := sets.New[string]()
	for _, mounted := range pod.Spec.Volumes {
		if source := mounted.PersistentVolumeClaim; source != nil && source.ClaimName != "" {
			claims.Insert(source.ClaimName)
		}
	}
	return r.volumes(ctx, claims, func(ctx context.Context, name string) (string, error) {
		claim, err := r.client.CoreV1().PersistentVolumeClaims(pod.Namespace).Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return "", err
		}
		return claim.Spec.VolumeName, nil
	})
}

// volumes reads the claims' volumes, and returns those that exist and that only some nodes can use.
func (r *reader) volumes(ctx context.Context, claims sets.Set[string], volumeName func(context.Context, string) (string, error)) ([]volume, error) {
	volumes := make([]volume, claims.Len())
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(volumesAtOnce)
	for i, claim := range sets.List(claims) {
		reads.Go(func() error {
			name, err := volumeName(ctx, claim)
			if name != "" {
				var object *corev1.PersistentVolume
				if object, err = r.client.CoreV1().PersistentVolumes().Get(ctx, name, metav1.GetOptions{}); err == nil {
					volumes[i] = newVolume(claim, object)
				}
			}
			if err != nil && !apierrors.IsNotFound(err) {
				return fmt.Errorf("reading the volume of claim %q: %w", claim, err)
			}
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(volumes, func(v volume) bool { return len(v.limits) == 0 }), nil
}
