// Package clusterid says when a cluster may show another id than the one in its report.
package clusterid

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spokewatch/spokewatch/pkg/report"
	"github.com/spokewatch/spokewatch/pkg/wellknown"
)

// Accepted reports whether the hub names this id as the cluster's: as the one that its
// ClusterDeployment declares, or among those in the annotation.
func Accepted(id, declared string, annotations map[string]string) bool {
	named := strings.FieldsFunc(annotations[wellknown.AnnotationClusterID], func(r rune) bool { return r == ',' || unicode.IsSpace(r) })
	return id != "" && slices.ContainsFunc(append(named, declared), func(name string) bool {
		return strings.EqualFold(report.CutClusterID(name), id)
	})
}
