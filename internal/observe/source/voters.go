package source

import (
	"context"
	"fmt"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// Voters is the etcd operator's list of endpoints. It leaves out learners, which the operator's counts take
// for healthy members.
var Voters = &Source{
	Name:     "EtcdEndpoints",
	Rights:   mayGet("", "configmaps", "etcd-endpoints"),
	Needless: func(f *Facts) bool { return f.Hosted() || f.SingleNode() },
	Reread:   readVoters,
	// A learner comes with new counts, and its promotion with a new revision.
	Trigger: func(f *Facts) string { return fmt.Sprint(f.Etcd.Members, f.Etcd.RollingOut) },
}

func readVoters(ctx context.Context, conn *remote.Conn) Reading {
	endpoints, failure := readConfigMap(ctx, conn, "openshift-etcd", "etcd-endpoints")
	if failure != nil {
		return Reading{Failure: failure}
	}
	return Reading{Apply: func(f *Facts) { f.Voters = len(endpoints) }}
}
