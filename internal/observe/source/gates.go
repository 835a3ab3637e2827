package source

import (
	"context"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/text"
)

// Gates are the questions that an administrator must answer before a minor upgrade, with the answers.
var Gates = &Source{
	Name:    "AdminGates",
	Rights:  mayGet("", "configmaps", "admin-gates", "admin-acks"),
	Reread:  readGates,
	Trigger: func(f *Facts) string { return f.Version.Upgrade.Version + " " + upgradeableDigest(f) },
}

// Gate is a question, on leaving any minor version, that nobody has acknowledged.
type Gate struct{ Key, Question string }

// A release has had at most three gates.
const maxGates = 64

func readGates(ctx context.Context, conn *remote.Conn) Reading {
	questions, failure := readConfigMap(ctx, conn, "openshift-config-managed", "admin-gates")
	var answers map[string]string
	if len(questions) > 0 {
		answers, failure = readConfigMap(ctx, conn, "openshift-config", "admin-acks")
	}
	if failure != nil {
		return Reading{Failure: failure}
	}
	var open []Gate
	for _, key := range slices.Sorted(maps.Keys(questions)) {
		if answers[key] != "true" && strings.HasPrefix(key, "ack-") {
			open = append(open, Gate{text.Name(key), text.Line(questions[key], text.MaxLineBytes)})
		}
	}
	if len(open) > maxGates {
		return Reading{Failure: tooMany(maxGates, "gates with no acknowledgement")}
	}
	return Reading{Apply: func(f *Facts) { f.Gates = open }}
}

// readConfigMap returns no data for one that does not exist.
func readConfigMap(ctx context.Context, conn *remote.Conn, namespace, name string) (map[string]string, *remote.Failure) {
	object, failure := getIfExists[corev1.ConfigMap](ctx, conn, "/api/v1/namespaces/"+namespace+"/configmaps/"+name)
	switch {
	case object == nil:
		return nil, failure
	case object.Name != name:
		return nil, garbled
	}
	return object.Data, nil
}
