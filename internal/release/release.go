// Package release reads and compares the versions of OpenShift and Kubernetes.
package release

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"

	configv1 "github.com/openshift/api/config/v1"
	utilversion "k8s.io/apimachinery/pkg/util/version"
)

// OpaqueReason is the reason of ClusterVersion's Upgradeable condition, from 4.23 and 5.0, for any one gate or operator.
const OpaqueReason = "RiskNameNotCompatibleWithReasonProperty"

// UnspecifiedReason stands for the reason of a condition that gives none.
const UnspecifiedReason = "Unspecified"

// Minor is the first two numbers of a version.
type Minor struct{ X, Y int }

func (m Minor) String() string { return fmt.Sprintf("%d.%d", m.X, m.Y) }

var minorPattern = regexp.MustCompile(`^v?(\d{1,9})\.(\d{1,9})(?:\D|$)`)

// MinorOf reads the start of a version such as 4.18.9, 4.18 or v1.31.2.
func MinorOf(version string) (Minor, bool) {
	match := minorPattern.FindStringSubmatch(version)
	if match == nil {
		return Minor{}, false
	}
	x, _ := strconv.Atoi(match[1]) // The pattern admits only numbers that fit.
	y, _ := strconv.Atoi(match[2])
	return Minor{x, y}, true
}

// Before reports whether m is the earlier one.
func (m Minor) Before(other Minor) bool {
	return cmp.Or(cmp.Compare(m.X, other.X), cmp.Compare(m.Y, other.Y)) < 0
}

// Follows reports whether OpenShift can go from previous to m in one update. Both 4.23 and 5.0 follow 4.22.
func (m Minor) Follows(previous Minor) bool {
	if m == (Minor{previous.X + 1, 0}) {
		return !previous.Before(Minor{4, 22})
	}
	return m == Minor{previous.X, previous.Y + 1}
}

// IsNextMinor reports whether the minor version of to follows that of running. Each may be a whole
// version or only its first two numbers.
func IsNextMinor(running, to string) bool {
	from, fromOK := MinorOf(running)
	next, nextOK := MinorOf(to)
	return fromOK && nextOK && next.Follows(from)
}

// NewestFirst sorts and removes repeats. What is not a semantic version goes last.
func NewestFirst(versions []string) []string {
	parsed := make(map[string]*utilversion.Version, len(versions))
	for _, version := range versions {
		semantic, err := utilversion.ParseSemantic(version)
		if err != nil {
			semantic = utilversion.MajorMinor(0, 0)
		}
		parsed[version] = semantic
	}
	return slices.SortedFunc(maps.Keys(parsed), func(a, b string) int {
		switch {
		case parsed[a].GreaterThan(parsed[b]):
			return -1
		case parsed[a].LessThan(parsed[b]):
			return 1
		default:
			return cmp.Compare(a, b)
		}
	})
}

// Running returns the version that a cluster runs. It relies on the history being newest first.
func Running(status configv1.ClusterVersionStatus) string {
	for _, entry := range status.History {
		if entry.State == configv1.CompletedUpdate {
			return entry.Version
		}
	}
	if len(status.History) > 0 {
		return status.History[len(status.History)-1].Version
	}
	return status.Desired.Version
}
