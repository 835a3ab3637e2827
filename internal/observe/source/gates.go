package source

import (
	"context"

	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/readiness"
)

// Gates are the questions that an administrator must answer before a minor upgrade, with the answers.
var Gates = &Source{
	Name:   "AdminGates",
	Rights: "get the configmaps openshift-config-managed/admin-gates and openshift-config/admin-acks",
	Reread: readGates,
	// Waiting for the ClusterVersion saves the second read that its arrival would trigger.
	Skip:    versionUnread,
	Trigger: func(f *Facts) string { return f.Upgrade.Version + " " + upgradeableDigest(f) },
}

func readGates(ctx context.Context, conn *remote.Conn) Reading {
	questions, failure := readConfigMap(ctx, conn, "openshift-config-managed", "admin-gates")
	var answers map[string]string
	if len(questions) > 0 {
		answers, failure = readConfigMap(ctx, conn, "openshift-config", "admin-acks")
	}
	if failure != nil {
		return Reading{Failure: failure}
	}
	gates, err := readiness.GatesOf(questions, answers)
	if err != nil {
		return failed(remote.TooLarge, err.Error())
	}
	return Reading{Apply: func(f *Facts) { f.Gates = &gates }}
}

// readConfigMap returns no data for one that does not exist.
func readConfigMap(ctx context.Context, conn *remote.Conn, namespace, name string) (map[string]string, *remote.Failure) {
	object, failure := remote.Get[corev1.ConfigMap](ctx, conn, remote.Request{Path: "/api/v1/namespaces/" + namespace + "/configmaps/" + name})
	switch {
	case isNotFound(failure):
		return nil, nil
	case failure != nil:
		return nil, failure
	case object.Name != name:
		return nil, garbled
	}
	return object.Data, nil
}
