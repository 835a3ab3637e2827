package simulator

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// form is how a client has asked to be sent each object.
type form int

const (
	asWhole form = iota
	asMetadata
	asRow
)

func formOf(accept string, resource Resource) form {
	_, hasTable := tables[resource]
	switch {
	case strings.Contains(accept, "as=PartialObjectMetadata"):
		return asMetadata
	case strings.Contains(accept, "as=Table") && hasTable:
		return asRow
	}
	return asWhole
}

// tables has the resources that can be served as a Table.
var tables = map[Resource]struct {
	columns []string
	cells   func(client.Object) []string
}{
	Nodes: {
		[]string{"Name", "Status", "Roles", "Age", "Version", "Internal-IP", "External-IP", "OS-Image", "Kernel-Version", "Container-Runtime"},
		func(object client.Object) []string { return nodeCells(object.(*corev1.Node)) },
	},
}

func nodeCells(node *corev1.Node) []string {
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
	return []string{node.Name, status, strings.Join(roles, ","), "200d", info.KubeletVersion, "10.0.0.1", "<none>", info.OSImage, info.KernelVersion, info.ContainerRuntimeVersion}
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
	if c.form != asRow {
		return object.appendTo(out, c.form)
	}
	return append(object.appendTo(append(out, c.tableStart(object.version, "", withColumns)...), asRow), "]}"...)
}
