package simulator

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	apiserverv1 "github.com/openshift/api/apiserver/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// form is how a client has asked to be sent each object.
type form int

const (
	asWhole form = iota
	asMetadata
	asRow
	// asCells is a row without its object's metadata.
	asCells
)

func (f form) inTable() bool { return f == asRow || f == asCells }

func formOf(request *http.Request, resource Resource) form {
	accept := request.Header.Get("Accept")
	_, hasTable := tables[resource]
	switch {
	case strings.Contains(accept, "as=PartialObjectMetadata"):
		return asMetadata
	case !strings.Contains(accept, "as=Table") || !hasTable:
		return asWhole
	case request.FormValue("includeObject") == "None":
		return asCells
	}
	return asRow
}

// tables has the resources that can be served as a Table.
var tables = map[Resource]struct {
	columns []string
	cells   func(client.Object) []any
}{
	Nodes: {
		[]string{"Name", "Status", "Roles", "Age", "Version", "Internal-IP", "External-IP", "OS-Image", "Kernel-Version", "Container-Runtime"},
		func(object client.Object) []any { return nodeCells(object.(*corev1.Node)) },
	},
	Budgets: {
		[]string{"Name", "Min Available", "Max Unavailable", "Allowed Disruptions", "Age"},
		func(object client.Object) []any {
			budget := object.(*policyv1.PodDisruptionBudget)
			return []any{budget.Name, budget.Spec.MinAvailable.String(), "N/A", budget.Status.DisruptionsAllowed, "200d"}
		},
	},
	APIs: {
		[]string{"Name", "RemovedInRelease", "RequestsInCurrentHour", "RequestsInLast24h"},
		func(object client.Object) []any {
			status := object.(*apiserverv1.APIRequestCount).Status
			cells := []any{object.GetName(), nil, status.CurrentHour.RequestCount, status.RequestCount}
			if status.RemovedInRelease != "" {
				cells[1] = status.RemovedInRelease
			}
			return cells
		},
	},
}

func nodeCells(node *corev1.Node) []any {
	status := "Unknown"
	for _, condition := range node.Status.Conditions {
		if condition.Type == corev1.NodeReady {
			if status = "NotReady"; condition.Status == corev1.ConditionTrue {
				status = "Ready"
			}
		}
	}
	if node.Spec.Unschedulable {
		status += ",SchedulingDisabled"
	}
	var roles []string
	for _, key := range slices.Sorted(maps.Keys(node.Labels)) {
		if role, isRole := strings.CutPrefix(key, "node-role.kubernetes.io/"); isRole {
			roles = append(roles, role)
		}
	}
	info := node.Status.NodeInfo
	return []any{node.Name, status, strings.Join(roles, ","), "200d", info.KubeletVersion, "10.0.0.1", "<none>", info.OSImage, info.KernelVersion, info.ContainerRuntimeVersion}
}

// encodeRow returns nil for a resource without a Table.
func encodeRow(resource Resource, object client.Object, metadata []byte) []byte {
	table, found := tables[resource]
	if !found {
		return nil
	}
	return fmt.Appendf(nil, `{"cells":%s,"object":%s}`, must(json.Marshal(table.cells(object))), metadata)
}

// tableStart is a Table up to its first row. Only the first event of a watch has the columns.
func (c call) tableStart(version int, next string, withColumns bool) []byte {
	var columns []metav1.TableColumnDefinition
	if withColumns {
		for _, name := range tables[c.resource].columns {
			columns = append(columns, metav1.TableColumnDefinition{Name: name, Type: "string"})
		}
	}
	return fmt.Appendf(nil, `{"kind":"Table","apiVersion":"meta.k8s.io/v1","metadata":{"resourceVersion":"%d","continue":%q},"columnDefinitions":%s,"rows":[`,
		version, next, must(json.Marshal(columns)))
}

// appendAlone appends an object that is not part of a list, which makes a row a Table of its own.
func (c call) appendAlone(out []byte, object stored, withColumns bool) []byte {
	if !c.form.inTable() {
		return object.appendTo(out, c.form)
	}
	return append(object.appendTo(append(out, c.tableStart(object.version, "", withColumns)...), c.form), "]}"...)
}
