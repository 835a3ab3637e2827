package source

import (
	"context"
	"slices"
	"strings"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/text"
)

// Webhooks are the admission webhooks that cannot be reached.
//
// The API server's operator tries each, and names those that fail in its own object and nowhere else. It
// disregards what they match, so their configurations are read too, and only then.
var Webhooks = &Source{
	Name: "AdmissionWebhooks",
	Rights: []rbacv1.PolicyRule{
		may([]string{"get"}, "operator.openshift.io", "kubeapiservers", "cluster"),
		may([]string{"list"}, admissionv1.GroupName, mutatingWebhooks),
		may([]string{"list"}, admissionv1.GroupName, validatingWebhooks),
	},
	Needless: (*Facts).Hosted,
	Reread:   readWebhooks,
}

// Webhook is one that cannot be reached, and so refuses requests that an update may make.
type Webhook struct {
	Name string
	// Configuration is as in "validatingwebhookconfiguration/policy", and Service as in "namespace/name".
	Configuration, Service string
	Since                  time.Time
}

const (
	apiServerPath      = "/apis/operator.openshift.io/v1/kubeapiservers/cluster"
	mutatingWebhooks   = "mutatingwebhookconfigurations"
	validatingWebhooks = "validatingwebhookconfigurations"
	// Each has a CA bundle for each of its webhooks.
	configurationsPerPage = 50
	maxConfigurations     = 5_000
	maxWebhooks           = 1_000
)

// webhookErrors gives the resource that each of the operator's conditions is about.
var webhookErrors = map[string]string{
	"MutatingAdmissionWebhookConfigurationError":   mutatingWebhooks,
	"ValidatingAdmissionWebhookConfigurationError": validatingWebhooks,
}

type apiServerObject struct {
	Metadata metadata `json:"metadata"`
	Status   struct {
		Conditions []condition `json:"conditions"`
	} `json:"status"`
}

// webhookConfiguration is the part that is read of either kind.
type webhookConfiguration struct {
	Metadata metadata `json:"metadata"`
	Webhooks []struct {
		Name          string                        `json:"name"`
		FailurePolicy admissionv1.FailurePolicyType `json:"failurePolicy"`
		Rules         []admissionv1.Rule            `json:"rules"`
		ClientConfig  struct {
			Service metadata `json:"service"`
		} `json:"clientConfig"`
	} `json:"webhooks"`
}

func readWebhooks(ctx context.Context, conn *remote.Conn) Reading {
	ctx, cancel := context.WithTimeout(ctx, ReadTimeout)
	defer cancel()
	operator, failure := remote.Get[apiServerObject](ctx, conn, remote.Request{Path: apiServerPath})
	if failure != nil {
		return Reading{Failure: failure}
	}
	if operator.Metadata.Name != "cluster" {
		return Reading{Failure: garbled}
	}
	var down []Webhook
	for kind, resource := range webhookErrors {
		i := slices.IndexFunc(operator.Status.Conditions, func(c condition) bool { return c.Type == kind && c.Status == metav1.ConditionTrue })
		if i < 0 {
			continue
		}
		found, failure := findWebhooks(ctx, conn, resource, operator.Status.Conditions[i])
		if failure != nil {
			return Reading{Failure: failure}
		}
		down = append(down, found...)
	}
	slices.SortFunc(down, func(a, b Webhook) int { return strings.Compare(a.Configuration+" "+a.Name, b.Configuration+" "+b.Name) })
	return Reading{Apply: func(f *Facts) { f.Webhooks = down }}
}

// findWebhooks looks up those that a condition names, each on a line that reads "NAME: error". The operator
// can lag, so one that has since been deleted or made harmless is left out.
func findWebhooks(ctx context.Context, conn *remote.Conn, resource string, complaint condition) (down []Webhook, failure *remote.Failure) {
	named := map[string]bool{}
	for line := range strings.Lines(complaint.Message) {
		if name, _, found := strings.Cut(line, ": "); found {
			named[strings.TrimSpace(name)] = true
		}
	}
	if len(named) == 0 {
		return nil, &remote.Failure{Reason: remote.Garbled, Detail: complaint.Type + " names no webhook"}
	}
	request := remote.Request{Path: "/apis/" + admissionv1.SchemeGroupVersion.String() + "/" + resource}
	failure = listPages(ctx, conn, request, configurationsPerPage, maxConfigurations, func(configuration *webhookConfiguration) *remote.Failure {
		for _, hook := range configuration.Webhooks {
			if !named[hook.Name] || hook.FailurePolicy == admissionv1.Ignore || !slices.ContainsFunc(hook.Rules, matchesPlatform) {
				continue
			}
			if len(down) == maxWebhooks {
				return tooMany(maxWebhooks, "webhooks that cannot be reached")
			}
			down = append(down, Webhook{
				Name: text.Name(hook.Name), Configuration: text.Name(strings.TrimSuffix(resource, "s") + "/" + configuration.Metadata.Name),
				Service: text.Name(hook.ClientConfig.Service.Namespace + "/" + hook.ClientConfig.Service.Name), Since: complaint.LastTransitionTime.Time,
			})
		}
		return nil
	})
	return down, failure
}

// platformDomains have the API groups of Kubernetes and OpenShift, with those of its monitoring, OLM and network.
var platformDomains = []string{"k8s.io", "openshift.io", "monitoring.coreos.com", "operators.coreos.com", "k8s.ovn.org", "k8s.cni.cncf.io"}

func matchesPlatform(rule admissionv1.Rule) bool {
	return slices.ContainsFunc(rule.APIGroups, func(group string) bool {
		// A custom resource's group must have a dot, so "", "apps" and "*" are the platform's.
		return !strings.Contains(group, ".") || slices.ContainsFunc(platformDomains, func(domain string) bool { return strings.HasSuffix("."+group, "."+domain) })
	})
}
