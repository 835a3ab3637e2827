package source

import (
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/internal/quorum"
)

// Etcd is the etcd operator's object, which counts the members and names those that are down.
var Etcd = &Source{
	Name:     "Etcd",
	Required: true,
	Rights:   mayFollow("operator.openshift.io", "etcds"),
	Needless: (*Facts).Hosted,
	Watch:    watchOne("/apis/operator.openshift.io/v1/etcds", "cluster", interpretEtcd),
}

func interpretEtcd(object *operatorv1.Etcd) Reading {
	operator, err := quorum.ReadOperator(object)
	if err != nil {
		return failed(remote.InvalidValue, err.Error())
	}
	health := quorum.ReadHealth(object)
	return Reading{Apply: func(f *Facts) { f.Etcd, f.EtcdHealth = operator, health }}
}
