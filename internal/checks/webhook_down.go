package checks

import (
	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// WebhookDown holds while an admission webhook that cannot be reached would refuse what an update applies.
const WebhookDown readiness.Name = "WebhookDown"

var webhookDown = &check{
	name:   WebhookDown,
	needs:  []*source.Source{source.Webhooks},
	advice: "Accept ENTRY if it selects nothing of the platform's, or repair each webhook's service or delete its configuration: oc describe kubeapiserver cluster",
	find: func(c *cluster) (found []readiness.Subject) {
		for _, webhook := range c.Webhooks {
			found = append(found, subject(webhook.Name, "", webhook.Configuration+" cannot reach service "+webhook.Service, webhook.Since))
		}
		return oldestFirst(found)
	},
}
