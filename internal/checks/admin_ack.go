package checks

import (
	"encoding/json"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/spokewatch/spokewatch/internal/observe/source"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// AdminAck holds while a gate on leaving the running minor version is not acknowledged.
const AdminAck readiness.Name = "AdminAck"

var adminAck = &check{
	name:      AdminAck,
	needs:     []*source.Source{source.Gates, source.ClusterVersion},
	enforced:  true,
	minorOnly: true,
	find: func(c *cluster) (found []readiness.Subject) {
		for _, gate := range c.Gates {
			if strings.HasPrefix(gate.Key, "ack-"+c.Version.Running.String()+"-") {
				found = append(found, subject(gate.Key, "", gate.Question, time.Time{}))
			}
		}
		return found
	},
	adviceOn: adviseOnGates,
}

func adviseOnGates(gates []readiness.Subject) string {
	const advice = "Do what each gate in ConfigMap openshift-config-managed/admin-gates asks, then acknowledge it"
	acks := map[string]string{}
	for _, gate := range gates {
		if len(validation.IsConfigMapKey(gate.Name)) == 0 {
			acks[gate.Name] = "true"
		}
	}
	if len(acks) == 0 {
		return advice + " in openshift-config/admin-acks."
	}
	data, _ := json.Marshal(acks) // A map of strings always encodes.
	return advice + `: oc -n openshift-config patch configmap admin-acks --type=merge -p '{"data":` + string(data) + `}'`
}
