// Package account makes and removes the read-only service account that the agent uses on a spoke.
//
// It is the only code that writes to a spoke, and the agent does not import it. It connects as the
// agent does, trusting neither the kubeconfig nor the spoke's answers, and no error quotes either.
package account

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"time"

	configv1 "github.com/openshift/api/config/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

const (
	// Each API server of a cluster hears of a new account and its rights in its own time.
	proofAttempts = 40
	proofPause    = 250 * time.Millisecond

	maxTokenAnswerBytes = 64 << 10
)

// Admin is a connection to a spoke with an administrator's credentials. It is not safe for concurrent use.
type Admin struct {
	kubeconfig []byte
	options    remote.Options
	endpoint   *remote.Endpoint
	conn       *remote.Conn
}

// NewAdmin checks a kubeconfig as remote.ParseKubeconfig does, and makes no request yet. Call Close when done.
func NewAdmin(kubeconfig []byte, options remote.Options) (*Admin, error) {
	endpoint, err := remote.ParseKubeconfig(kubeconfig, options)
	if err != nil {
		return nil, err
	}
	return &Admin{kubeconfig: kubeconfig, options: options, endpoint: endpoint}, nil
}

// Close ends the connection.
func (a *Admin) Close() {
	if a.conn != nil {
		a.conn.Close()
		a.conn = nil
	}
}

// call reads if change is nil. It connects when it must, since an API server may end a connection after any answer.
func call[T any](ctx context.Context, a *Admin, request remote.Request, change *remote.Change) (*T, *remote.Failure) {
	if a.conn == nil || a.conn.Broken() {
		a.Close()
		var failure *remote.Failure
		if a.conn, failure = a.endpoint.Dial(ctx); failure != nil {
			return nil, failure
		}
	}
	if change == nil {
		return remote.Get[T](ctx, a.conn, request)
	}
	return remote.Write[T](ctx, a.conn, request, *change)
}

func explain(doing string, failure *remote.Failure) error {
	remedy := failure.Remedy()
	switch failure.Reason {
	case remote.Forbidden:
		remedy = "The admin kubeconfig must have a cluster administrator's rights, and no admission policy may object."
	case remote.Unauthorized:
		remedy = "The admin kubeconfig may have expired or been revoked."
	}
	return fmt.Errorf("%s: %w. %s", doing, failure, remedy)
}

// ClusterID returns the id in the spoke's ClusterVersion.
func (a *Admin) ClusterID(ctx context.Context) (string, error) {
	version, failure := call[configv1.ClusterVersion](ctx, a, remote.Request{Path: "/apis/config.openshift.io/v1/clusterversions/version"}, nil)
	if failure != nil {
		return "", explain("reading the ClusterVersion", failure)
	}
	return string(version.Spec.ClusterID), nil
}

// find returns nil if the object does not exist.
func (a *Admin) find(ctx context.Context, p part) (*metav1.PartialObjectMetadata, error) {
	found, failure := call[metav1.PartialObjectMetadata](ctx, a, remote.Request{Path: p.path}, nil)
	if failure != nil && failure.Reason != remote.NotFound {
		return nil, explain("reading "+p.String(), failure)
	}
	return found, nil
}

// Check changes nothing, and fails if an object stands in the way of the account.
func (a *Admin) Check(ctx context.Context) error {
	for _, p := range parts() {
		switch found, err := a.find(ctx, p); {
		case err != nil:
			return err
		case found == nil:
		case found.Labels[ownerLabel] != ownerValue:
			return fmt.Errorf("the cluster has a %s without the label %s=%s, so it is someone else's. Delete it, or add that label", p, ownerLabel, ownerValue)
		case found.DeletionTimestamp != nil:
			return fmt.Errorf("%s is still being deleted. Try again when it has gone", p)
		}
	}
	return nil
}

// Grant makes the account or brings it up to date, and returns a kubeconfig with a new token that it
// has seen work. The spoke may give the token a shorter life than was asked for.
func (a *Admin) Grant(ctx context.Context, lifetime time.Duration) (kubeconfig []byte, expires time.Time, err error) {
	if err := a.Check(ctx); err != nil {
		return nil, expires, err
	}
	for _, p := range parts() {
		if err := a.apply(ctx, p); err != nil {
			return nil, expires, err
		}
	}
	body, err := json.Marshal(authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(lifetime.Seconds()))}})
	if err != nil {
		return nil, expires, fmt.Errorf("encoding the request for a token: %w", err)
	}
	issued, failure := call[authenticationv1.TokenRequest](ctx, a, remote.Request{Path: accountPath + "/token", MaxBytes: maxTokenAnswerBytes}, &remote.Change{Method: http.MethodPost, Body: body})
	if failure != nil {
		return nil, expires, explain("requesting a token", failure)
	}
	if issued.Status.Token == "" {
		return nil, expires, errors.New("requesting a token: the answer holds none")
	}
	if kubeconfig, err = remote.WithToken(a.kubeconfig, Name, issued.Status.Token); err == nil {
		err = a.prove(ctx, kubeconfig)
	}
	if err != nil {
		return nil, expires, err
	}
	return kubeconfig, issued.Status.ExpirationTimestamp.UTC(), nil
}

// apply takes back whatever has been changed by hand, such as a rule or a subject that was added.
func (a *Admin) apply(ctx context.Context, p part) error {
	body, err := json.Marshal(p.object)
	if err != nil {
		return fmt.Errorf("encoding %s: %w", p, err)
	}
	request := remote.Request{Path: p.path, Query: url.Values{"fieldManager": {"spokewatch-enroll"}, "force": {"true"}}}
	change := remote.Change{Method: http.MethodPatch, ContentType: string(types.ApplyYAMLPatchType), Body: body}
	if _, failure := call[metav1.TypeMeta](ctx, a, request, &change); failure != nil {
		return explain("applying "+p.String(), failure)
	}
	return nil
}

// prove keeps a token that does not work from replacing credentials that do.
func (a *Admin) prove(ctx context.Context, kubeconfig []byte) error {
	reader, err := NewAdmin(kubeconfig, a.options)
	if err != nil {
		return fmt.Errorf("the new token cannot be used: %w", err)
	}
	defer reader.Close()
	for attempt := 1; ; attempt++ {
		failure := reader.try(ctx)
		if failure == nil {
			return nil
		}
		if attempt == proofAttempts || failure.Reason != remote.Forbidden && failure.Reason != remote.Unauthorized {
			return fmt.Errorf("the new token does not work: %w. Check that whatever stands before the API server lets tokens through", failure)
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(proofPause):
		}
	}
}

// Revoke deletes the account, which ends every token that it was ever given. It reports whether
// there was anything to delete. A dry run only looks.
func (a *Admin) Revoke(ctx context.Context, dryRun bool) (existed bool, err error) {
	for _, p := range slices.Backward(parts()) {
		found, err := a.find(ctx, p)
		if err != nil {
			return existed, err
		}
		if found == nil || found.Labels[ownerLabel] != ownerValue || found.DeletionTimestamp != nil {
			continue
		}
		if existed = true; dryRun {
			break
		}
		_, failure := call[metav1.TypeMeta](ctx, a, remote.Request{Path: p.path}, &remote.Change{Method: http.MethodDelete})
		if failure != nil && failure.Reason != remote.NotFound {
			return existed, explain("deleting "+p.String(), failure)
		}
	}
	return existed, nil
}
