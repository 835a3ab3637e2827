// Package enroll gives each cluster a read-only account, and stores its kubeconfig on the hub.
package enroll

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	"k8s.io/apimachinery/pkg/util/json"
	coreclient "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/inventory"
	"github.com/spokewatch/spokewatch/cmd/spokewatch/internal/terminal"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/pairing"
	"github.com/spokewatch/spokewatch/spoke/account"
)

// Options shape a run.
type Options struct {
	Secret   pairing.SecretName
	Duration time.Duration
	Remove   bool
	DryRun   bool
	WriteQPS float64
	Endpoint remote.Options
}

// Tally counts how the clusters ended.
type Tally struct{ Done, Skipped, Failed int }

type enroller struct {
	Options
	hub  *inventory.Hub
	core *coreclient.CoreV1Client
}

// Run prints a line as each cluster ends. However many fail, it goes on to the rest.
func Run(ctx context.Context, config *rest.Config, hub *inventory.Hub, clusters []inventory.Object, options Options, out *terminal.Printer) (Tally, error) {
	config = rest.CopyConfig(config)
	config.QPS, config.Timeout = -1, cmp.Or(config.Timeout, time.Minute)
	core, err := coreclient.NewForConfig(config)
	if err != nil {
		return Tally{}, fmt.Errorf("the kubeconfig cannot be used: %w", err)
	}
	e := &enroller{options, hub, core}
	var mu sync.Mutex
	var tally Tally
	err = inventory.Paced(ctx, clusters, options.WriteQPS, func(cluster inventory.Object) error {
		outcome, err := e.handle(ctx, cluster)
		mu.Lock()
		defer mu.Unlock()
		switch {
		case err == nil:
			tally.Done++
		case ctx.Err() != nil:
			return nil
		case errors.As(err, new(skip)):
			tally.Skipped++
			outcome = "skipped: " + err.Error()
		default:
			tally.Failed++
			outcome = "failed: " + err.Error()
		}
		out.Linef("[%d/%d] %s %s", tally.Done+tally.Skipped+tally.Failed, len(clusters), cluster.Display(true), outcome)
		return nil
	})
	return tally, err
}

func (e *enroller) handle(ctx context.Context, cluster inventory.Object) (outcome string, err error) {
	if cluster.Kind != inventory.ClusterDeployment {
		return "", skip("it has no ClusterDeployment, and so no admin kubeconfig on the hub; a ManagedServiceAccount can keep its Secret")
	}
	d, err := e.deployment(ctx, cluster)
	if err == nil {
		err = d.leftAlone(e.Remove)
	}
	if err == nil && !e.Remove {
		err = e.checkSecretIsFree(ctx, d)
	}
	if err != nil {
		return "", err
	}
	admin, err := e.adminOf(ctx, d)
	if err != nil {
		return "", err
	}
	defer admin.Close()
	id, err := admin.ClusterID(ctx)
	if err == nil {
		err = d.checkIdentity(id)
	}
	switch {
	case err != nil:
		return "", err
	case e.Remove:
		return e.remove(ctx, d, admin)
	default:
		return e.enroll(ctx, d, admin)
	}
}

func (e *enroller) deployment(ctx context.Context, cluster inventory.Object) (*deployment, error) {
	result := e.core.RESTClient().Get().AbsPath("/apis", hivev1.SchemeGroupVersion.String()).
		Namespace(cluster.Namespace).Resource("clusterdeployments").Name(cluster.Name).SetHeader("Accept", "application/json").Do(ctx)
	body, _ := result.Raw() // Error has the server's own words, which this error lacks.
	d := &deployment{}
	if err := cmp.Or(result.Error(), json.Unmarshal(body, d)); err != nil {
		return nil, fmt.Errorf("reading its ClusterDeployment: %w", err)
	}
	return d, nil
}

func (e *enroller) adminOf(ctx context.Context, d *deployment) (*account.Admin, error) {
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
	admin, err := account.NewAdmin(secret.Data[kubeconfigKey], d.withOverrides(e.Endpoint))
	if err != nil {
		return nil, fmt.Errorf("its admin Secret %s cannot be used: %w", name, err)
	}
	return admin, nil
}

func (e *enroller) enroll(ctx context.Context, d *deployment, admin *account.Admin) (string, error) {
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
func (e *enroller) remove(ctx context.Context, d *deployment, admin *account.Admin) (string, error) {
	hadAccount, err := admin.Revoke(ctx, e.DryRun)
	if err != nil {
		return "", err
	}
	hadSecret, err := e.discard(ctx, d)
	var lost string
	switch secret := "Secret " + e.Secret.For(d.Name); {
	case hadAccount && hadSecret:
		lost = "its account and " + secret
	case hadAccount:
		lost = "its account"
	case hadSecret:
		lost = secret
	default:
		return "was not enrolled", err
	}
	if e.DryRun {
		return "would lose " + lost, err
	}
	return "lost " + lost, err
}
