package main

import (
	"context"
	"errors"
	"slices"

	hivev1 "github.com/openshift/hive/apis/hive/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/spokewatch/spokewatch/pkg/wellknown"
	"github.com/spokewatch/spokewatch/test/internal/fixture"
)

// loseZone comes last in the tour, since it stops one spoke for good.
func (f *fleet) loseZone(ctx context.Context, survivor, victim *spoke) error {
	const id = "use1-az1"
	inZone := func(node corev1.Node) bool { return node.Labels[corev1.LabelTopologyZone] == fixture.ZoneA }

	step("AWS knows " + fixture.ZoneA + " as " + id + ". One node of each cluster there is new enough to say so")
	for _, s := range []*spoke{survivor, victim} {
		node := &s.objects.Nodes[slices.IndexFunc(s.objects.Nodes, inZone)]
		s.objects.WithZoneID(id, node.Name)
		err := f.follow(ctx, s.name, "a node of "+s.name+" got the id",
			func() error { return fixture.Put(ctx, s.server.Client, node) },
			func(cd *hivev1.ClusterDeployment) bool { return cd.Labels[wellknown.ZoneIDLabelPrefix+id] != "" })
		if err != nil {
			return err
		}
	}

	step("The zone is lost. The nodes that " + survivor.name + " has there go NotReady")
	survivor.objects.ZoneDown(fixture.ZoneA)
	err := f.follow(ctx, survivor.name, "the first node went NotReady",
		func() (err error) {
			for _, node := range survivor.objects.Nodes {
				if inZone(node) {
					err = errors.Join(err, fixture.Put(ctx, survivor.server.Client, &node))
				}
			}
			return err
		},
		func(cd *hivev1.ClusterDeployment) bool { return cd.Labels[wellknown.LabelZoneDown] != "" })
	if err := errors.Join(err, fixture.Put(ctx, survivor.server.Client, survivor.objects.Etcd)); err != nil {
		return err
	}

	step(victim.name + " lived there, so its API server is gone. A resync spares us the wait for --unreachable-after")
	server := victim.server
	victim.server = nil
	if err := server.Stop(); err != nil {
		return err
	}
	if err := f.refused(ctx, "resync", victim.name, "-n", namespace); err != nil {
		return err
	}

	step("Which zone is failing, and who is hit?")
	return errors.Join(f.spokewatch(ctx, "zones", "-A"), f.spokewatch(ctx, "zone", id, "-A"))
}
