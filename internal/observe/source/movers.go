package source

import (
	"context"

	"github.com/spokewatch/spokewatch/internal/eviction"
	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

const (
	machinesPath     = "/apis/kubevirt.io/v1/virtualmachineinstances"
	drainCleaner     = "strimzi-drain-cleaner"
	drainCleanerPath = "/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/" + drainCleaner
)

// ReadOperators reads the objects that tell whether operators can move their pods. One that is missing, or
// may not be read, shows nothing, and so the budget counts as any other.
func ReadOperators(ctx context.Context, conn *remote.Conn, operators *eviction.Operators, needs ...eviction.Need) *remote.Failure {
	reads := map[eviction.Need]func() *remote.Failure{
		eviction.Machines: func() *remote.Failure {
			return ListAll(ctx, conn, remote.Request{Path: machinesPath}, func(m *eviction.Machine) *remote.Failure {
				if tooLong(m.Metadata.Name) || tooLong(m.Metadata.Namespace) {
					return garbled
				}
				operators.NoteMachine(m)
				return nil
			})
		},
		eviction.DrainCleaner: func() *remote.Failure {
			webhook, failure := remote.Get[struct {
				Metadata metadata `json:"metadata"`
			}](ctx, conn, remote.Request{Path: drainCleanerPath})
			operators.DrainCleaner = failure == nil && webhook.Metadata.Name == drainCleaner
			return failure
		},
	}
	for _, need := range needs {
		if _, failure := readUnless(reads[need], remote.NotFound, remote.Forbidden); failure != nil {
			return failure
		}
	}
	return nil
}
