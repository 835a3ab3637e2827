package account

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"

	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// Need says why a kubeconfig that Grant once returned has to be replaced, or is "" if it will do.
// It only reads, and asks the spoke only if the kubeconfig itself shows no need.
func (a *Admin) Need(ctx context.Context, granted []byte) (string, error) {
	reader, need := a.readerOf(granted)
	if need != "" {
		return need, nil
	}
	defer reader.Close()
	switch failure := reader.try(ctx); {
	case failure == nil:
	case failure.Reason == remote.Unauthorized || failure.Reason == remote.Forbidden:
		return "its token was refused", nil
	default:
		return "", explain("trying its token", failure)
	}
	for _, p := range parts() {
		if same, err := a.matches(ctx, p); err != nil {
			return "", err
		} else if !same {
			return p.String() + " was missing or out of date", nil
		}
	}
	return "", nil
}

// readerOf returns a connection with the granted kubeconfig, or else why that is not worth trying.
func (a *Admin) readerOf(granted []byte) (reader *Admin, need string) {
	reader, err := NewAdmin(granted, a.options)
	if err != nil {
		return nil, "its Secret could not be used"
	}
	if from, until := reader.endpoint.Validity(); !until.IsZero() && time.Until(until) < until.Sub(from)/2 {
		return nil, "its token was past half its life"
	}
	// Both kubeconfigs have been parsed before.
	then, _ := remote.WithToken(granted, Name, "")
	now, _ := remote.WithToken(a.kubeconfig, Name, "")
	if !bytes.Equal(then, now) {
		return nil, "its address or its CA had changed"
	}
	return reader, ""
}

// rights are the fields of a role or a binding that decide what the account may do.
type rights struct {
	Rules    []rbacv1.PolicyRule `json:"rules"`
	RoleRef  rbacv1.RoleRef      `json:"roleRef"`
	Subjects []rbacv1.Subject    `json:"subjects"`
}

// matches reports whether the spoke has the object, with the rights that this release would give it.
func (a *Admin) matches(ctx context.Context, p part) (bool, error) {
	var want rights
	encoded, err := json.Marshal(p.object)
	if err == nil {
		err = json.Unmarshal(encoded, &want)
	}
	if err != nil {
		return false, fmt.Errorf("encoding %s: %w", p, err)
	}
	found, failure := call[rights](ctx, a, remote.Request{Path: p.path}, nil)
	if failure != nil && failure.Reason != remote.NotFound {
		return false, explain("reading "+p.String(), failure)
	}
	return found != nil && equality.Semantic.DeepEqual(want, *found), nil
}

// try makes the one read without which the agent can tell nothing.
func (a *Admin) try(ctx context.Context) *remote.Failure {
	_, failure := call[metav1.TypeMeta](ctx, a, remote.Request{Path: "/apis/config.openshift.io/v1/clusterversions"}, nil)
	return failure
}
