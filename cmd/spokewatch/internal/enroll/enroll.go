// Package enroll gives each cluster a read-only account, and stores its kubeconfig on the hub.
package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/json"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/spoke/account"
)

// Most of a cluster's time is spent waiting for its spoke, and one that is down holds its place for 10 s.
const concurrentClusters = 64

// Options shape a run.
type Options struct {
	Secret   pairing.SecretName
	Duration time.Duration
	IfNeeded bool
	Remove   bool
	DryRun   bool
	WriteQPS float64
	Endpoint remote.Options
}

// Tally counts how the clusters ended.
type Tally struct{ Done, NoNeed, Skipped, Failed int }

var errNoNeed = errors.New("it needs nothing")

type enroller struct {
	Options
	hub  *inventory.Hub
	core *coreclient.CoreV1Client
	// addOns fails unless the hub has the APIs that enrol a ManagedCluster.
	addOns func() error
}

// Run prints a line as each cluster ends, unless it needed nothing. However many fail, it goes on to the rest.
func Run(ctx context.Context, config *rest.Config, hub *inventory.Hub, clusters []inventory.Object, options Options, out *terminal.Printer) (Tally, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, cmp.Or(config.Timeout, time.Minute)
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return Tally{}, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	e := &enroller{Options: options, hub: hub, core: core}
	e.addOns = sync.OnceValue(func() error { return e.findAddOns(ctx) })
	var mu sync.Mutex
	var tally Tally
	finish := func(cluster inventory.Object, outcome string, err error) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			tally.Done++
		case ctx.Err() != nil:
			return
		case errors.Is(err, errNoNeed):
			tally.NoNeed++
			return
		case errors.As(err, new(skip)):
			tally.Skipped++
			outcome = "skipped: " + err.Error()
		default:
			tally.Failed++
			outcome = "failed: " + err.Error()
		}
		out.Linef("[%d/%d] %s %s", tally.Done+tally.NoNeed+tally.Skipped+tally.Failed, len(clusters), cluster.Display(true), outcome)
	}
	limiter := rate.NewLimiter(rate.Limit(options.WriteQPS), 1)
	var group errgroup.Group
	group.SetLimit(concurrentClusters)
	for _, cluster := range clusters {
		if limiter.Wait(ctx) != nil {
			break
		}
		group.Go(func() error {
			outcome, err := e.handle(ctx, cluster)
			finish(cluster, outcome, err)
			return nil
		})
	}
	_ = group.Wait() // The tally has each cluster's error.
	return tally, ctx.Err()
}

func (e *enroller) handle(ctx context.Context, cluster inventory.Object) (outcome string, err error) {
	if cluster.Kind == inventory.ManagedCluster {
		return e.handleManaged(ctx, cluster.Name)
	}
	d, err := e.deployment(ctx, cluster)
	if err != nil {
		return "", err
	}
	if err := cmp.Or(e.optedOut(d.Annotations), d.leftAlone(e.Remove)); err != nil {
		return "", err
	}
	m, err := e.pairedWith(ctx, d)
	if err != nil {
		return "", err
	}
	if e.Remove {
		return e.remove(ctx, d, m)
	}
	secret, err := e.secret(ctx, d.Namespace, e.Secret.For(d.Name))
	if err = cmp.Or(e.optedOut(m.Annotations), err); err != nil {
		return "", err
	}
	switch {
	case secret == nil || pairing.KeeperOf(&secret.ObjectMeta) == pairing.EnrollCommand:
		return e.enroll(ctx, d, m, secret)
	case pairing.KeeperOf(&secret.ObjectMeta) == pairing.ManagedServiceAccount:
		return e.keepManaged(ctx, d, m)
	case e.IfNeeded:
		return "", skip("its Secret " + secret.Name + " was not made by enroll, and is left as it is")
	}
	return "", fmt.Errorf("its Secret %s was not made by enroll, and is left as it is. Delete it, or choose another --credentials-secret", secret.Name)
}

func (e *enroller) deployment(ctx context.Context, cluster inventory.Object) (*deployment, error) {
	d := &deployment{}
	request := e.core.RESTClient().Get().AbsPath("/apis", hivev1.SchemeGroupVersion.String()).Namespace(cluster.Namespace).Resource("clusterdeployments").Name(cluster.Name)
	if err := decode(ctx, request, d); apierrors.IsNotFound(err) {
		return nil, skip("it has been deleted")
	} else if err != nil {
		return nil, fmt.Errorf("reading its ClusterDeployment: %w", err)
	}
	return d, nil
}

// optedOut takes any value but true for false, since whoever set the annotation did not want the default.
func (e *enroller) optedOut(annotations map[string]string) error {
	value := strings.ToLower(strings.TrimSpace(annotations[wellknown.AnnotationEnroll]))
	if wanted, _ := strconv.ParseBool(value); wanted || value == "" || !e.IfNeeded {
		return nil
	}
	return skip(fmt.Sprintf("annotation %s is %.20q", wellknown.AnnotationEnroll, value))
}

func decode[T any](ctx context.Context, request *rest.Request, into *T) error {
	result := request.SetHeader("Accept", "application/json").Do(ctx)
	body, _ := result.Raw() // Error has the server's own words, which this error lacks.
	return cmp.Or(result.Error(), json.Unmarshal(body, into))
}

func (e *enroller) adminOf(ctx context.Context, d *deployment, m *managedCluster) (*account.Admin, error) {
	name := d.Spec.ClusterMetadata.AdminKubeconfigSecretRef.Name
	if name == "" {
		return nil, errors.New("spec.clusterMetadata names no admin kubeconfig Secret")
	}
	secret, err := e.secret(ctx, d.Namespace, name)
	switch {
	case err != nil:
		return nil, err
	case secret == nil:
		return nil, fmt.Errorf("its admin kubeconfig Secret %s was not found", name)
	case len(secret.Data[kubeconfigKey]) == 0:
		return nil, fmt.Errorf("its admin Secret %s has no key %s, or it is empty", name, kubeconfigKey)
	}
	admin, err := account.NewAdmin(secret.Data[kubeconfigKey], m.trusting(d.withOverrides(e.Endpoint)))
	if err != nil {
		return nil, fmt.Errorf("its admin Secret %s cannot be used: %w", name, err)
	}
	return admin, nil
}

// enroll is given the Secret of an earlier enrolment, or nil.
func (e *enroller) enroll(ctx context.Context, d *deployment, m *managedCluster, secret *corev1.Secret) (string, error) {
	admin, err := e.adminOf(ctx, d, m)
	if err != nil {
		return "", err
	}
	defer admin.Close()
	var notes string
	if e.IfNeeded && secret != nil {
		need, err := needOf(ctx, d, secret, admin)
		if err != nil {
			return "", err
		}
		notes = "; " + need
	}
	if err := e.checkSecretIsUnshared(ctx, d); err != nil {
		return "", err
	}
	id, err := d.identify(ctx, admin)
	if err != nil {
		return "", err
	}
	outcome, err := e.grant(ctx, d, admin)
	return outcome + notes + d.doubt(id), err
}

// needOf says why an enrolled cluster must be enrolled again, and fails with errNoNeed if it need not be.
func needOf(ctx context.Context, d *deployment, secret *corev1.Secret, admin *account.Admin) (string, error) {
	if !isAsStored(secret, d) {
		return "its Secret lacked its owner or the backup label", nil
	}
	var failure *remote.Failure
	switch need, err := admin.Need(ctx, secret.Data[kubeconfigKey]); {
	case errors.As(err, &failure) && slices.Contains(outages, failure.Reason):
		// Some cluster of a fleet is always down, and the agent reports that.
		return "", skip("its token is not due, and could not be tried: " + failure.Error())
	case err == nil && need == "":
		return "", errNoNeed
	default:
		return need, err
	}
}

var outages = []remote.Reason{
	remote.ConnectionRefused, remote.ConnectionLost, remote.TimedOut, remote.DNSFailure, remote.NoRoute, remote.Throttled, remote.ServerError,
}

func (e *enroller) grant(ctx context.Context, d *deployment, admin *account.Admin) (string, error) {
	// No account is made whose token the hub would then refuse to store.
	if err := e.store(ctx, d, []byte("dry run"), true); err != nil {
		return "", err
	}
	if e.DryRun {
		return "would be enrolled, with Secret " + e.Secret.For(d.Name), admin.Check(ctx)
	}
	kubeconfig, expires, err := admin.Grant(ctx, e.Duration)
	if err != nil {
		return "", err
	}
	outcome := "enrolled until " + expires.Format(time.RFC3339)
	if time.Until(expires) < e.Duration-e.Duration/10 {
		outcome += ", which is the longest that the cluster allows"
	}
	return outcome, e.store(ctx, d, kubeconfig, false)
}

// remove deletes the Secret last, so that it stays as a sign of any account that is still in force.
func (e *enroller) remove(ctx context.Context, d *deployment, m *managedCluster) (string, error) {
	admin, err := e.adminOf(ctx, d, m)
	if err != nil {
		return "", err
	}
	defer admin.Close()
	if _, err := d.identify(ctx, admin); err != nil {
		return "", err
	}
	hadAccount, err := admin.Revoke(ctx, e.DryRun)
	if err != nil {
		return "", err
	}
	var lost []string
	// It may have been enrolled as a ManagedCluster before it was adopted.
	if m.Name != "" && e.addOns() == nil {
		if lost, err = e.discardAddOnObjects(ctx, m.Name); err != nil && !apierrors.IsForbidden(err) {
			return "", err
		}
	}
	if hadAccount {
		lost = append(lost, "its account")
	}
	hadSecret, err := e.discard(ctx, d)
	if hadSecret {
		lost = append(lost, "Secret "+e.Secret.For(d.Name))
	}
	return e.describeLoss(lost), err
}

func (e *enroller) describeLoss(lost []string) string {
	switch {
	case len(lost) == 0:
		return "was not enrolled"
	case e.DryRun:
		return "would lose " + strings.Join(lost, " and ")
	}
	return "lost " + strings.Join(lost, " and ")
}
