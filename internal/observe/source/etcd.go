package source

import (
	operatorv1 "github.com/openshift/api/operator/v1"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
	"github.com/spokewatch/spokewatch/pkg/etcd"
)

// Etcd is the etcd operator's object, which counts the members and names those that are down.
var Etcd = &Source{
	Name:             "Etcd",
	Required:         true,
	AbsentWhenHosted: true,
	Watch:            watchOne("/apis/operator.openshift.io/v1/etcds", "cluster", interpretEtcd),
}

func interpretEtcd(object *operatorv1.Etcd) Reading {
	operator, err := etcd.ReadOperator(object)
	if err != nil {
		return failed(remote.InvalidValue, err.Error())
	}
	health := etcd.ReadHealth(object)
	return Reading{Apply: func(f *Facts) { f.Etcd, f.EtcdHealth = operator, &health }}
}
