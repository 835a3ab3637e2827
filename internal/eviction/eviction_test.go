package eviction

import (
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
)

// tight makes a budget that allows nothing. The owner is GROUP/VERSION KIND, or empty.
func tight(name, selector, owner string) *Budget {
	object := &policyv1.PodDisruptionBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: name}}
	object.Spec.Selector, _ = metav1.ParseToLabelSelector(selector)
	object.Status = policyv1.PodDisruptionBudgetStatus{CurrentHealthy: 1, DesiredHealthy: 1, ExpectedPods: 1}
	if version, kind, owned := strings.Cut(owner, " "); owned {
		object.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: kind, Name: "owner"}}
	}
	return NewBudget(object)
}

func podOn(node, name, labelled string, ready metav1.ConditionStatus) *Pod {
	pod := &Pod{Status: PodStatus{corev1.PodRunning, []Condition{{"Ready", ready}}}}
	pod.Namespace, pod.Name, pod.Spec.NodeName = "shop", name, node
	pod.Labels, _ = labels.ConvertSelectorToLabelsMap(labelled)
	return pod
}

func TestABudgetDoesNotCountWhileItsOperatorCanMoveThePod(t *testing.T) {
	const (
		primary, replica = "cnpg.io/cluster=db,cnpg.io/instanceRole=primary", "cnpg.io/cluster=db,cnpg.io/instanceRole=replica"
		master           = "cluster-name=db,spilo-role=master"
		launcher         = "kubevirt.io/created-by=uid"
		cnpg, vmi        = "postgresql.cnpg.io/v1 Cluster", "kubevirt.io/v1 VirtualMachineInstance"
	)
	standby := func(node, labelled string, ready metav1.ConditionStatus) func(*Survey) {
		return func(s *Survey) { s.See(podOn(node, "standby", labelled, ready)) }
	}
	machine := func(strategy string, migratable metav1.ConditionStatus) func(*Survey) {
		m := &Machine{}
		m.Metadata.Namespace, m.Metadata.Name, m.Spec.EvictionStrategy, m.Status.Conditions = "shop", "owner", strategy, []Condition{{"LiveMigratable", migratable}}
		return func(s *Survey) { s.NoteMachine(m) }
	}
	nothing := func(*Survey) {}
	for name, c := range map[string]struct {
		selector, owner string
		besides         func(*Survey)
		holds           bool
	}{
		"a replica":                   {primary, cnpg, standby("b", replica, "True"), false},
		"one instance":                {primary, cnpg, nothing, true},
		"a replica that is not ready": {primary, cnpg, standby("b", replica, "False"), true},
		"a replica on the same node":  {primary, cnpg, standby("a", replica, "True"), true},
		"another database's replica":  {primary, cnpg, standby("b", "cnpg.io/cluster=other,cnpg.io/instanceRole=replica", "True"), true},
		"not the operator's budget":   {primary, "cluster.x-k8s.io/v1 Cluster", standby("b", replica, "True"), true},
		"Zalando with a replica":      {master, "", standby("b", "cluster-name=db,spilo-role=replica", "True"), false},
		"Zalando alone":               {master, "", nothing, true},
		"a machine that can migrate":  {launcher, vmi, machine("LiveMigrate", "True"), false},
		"a machine that cannot":       {launcher, vmi, machine("LiveMigrate", "False"), true},
		"a machine left to another":   {launcher, vmi, machine("External", "True"), true},
		"a machine that was not read": {launcher, vmi, nothing, true},
		"Kafka with Drain Cleaner":    {"strimzi.io/kind=Kafka", "", func(s *Survey) { s.DrainCleaner = true }, false},
		"Kafka without":               {"strimzi.io/kind=Kafka", "", nothing, true},
	} {
		b := tight("db", c.selector, c.owner)
		survey := NewSurvey(Index([]*Budget{b}))
		survey.See(podOn("a", "db-0", c.selector, "True"))
		c.besides(survey)
		if hold, holds := survey.Hold(b); holds != c.holds || holds && hold.Pod != "shop/db-0" {
			t.Errorf("%s: holds is %t, with %+v", name, holds, hold)
		}
	}
}

func TestMayOverlap(t *testing.T) {
	for _, c := range []struct {
		a, b string
		want bool
	}{
		{"app=a", "app=b", false}, {"app=a", "app=a,tier=x", true}, {"app=a", "tier=x", true}, {"app=a", "", true},
		{"app=a", "app in (b,c)", false}, {"app in (a,b)", "app in (b,c)", true}, {"app=a", "app notin (a)", false},
		{"app", "!app", false}, {"!app", "app notin (a)", true}, {"app=a", "!app", false},
	} {
		if got := len(Index([]*Budget{tight("a", c.a, ""), tight("b", c.b, "")}).MayOverlap()); (got == 2) != c.want || got == 1 {
			t.Errorf("%q and %q: %d suspects", c.a, c.b, got)
		}
	}
}

func TestTheLikeliestCulpritIsNamedInAnyOrder(t *testing.T) {
	now, budgets := time.Now(), Index([]*Budget{tight("db", "app=db", "")})
	leaving, lingering := podOn("a", "b", "", "True"), podOn("a", "d", "", "True")
	leaving.DeletionTimestamp, lingering.DeletionTimestamp = new(metav1.NewTime(now)), new(metav1.NewTime(now.Add(-time.Hour)))
	var worst Holdup
	for _, pod := range []*Pod{podOn("a", "a", "", "True"), leaving, podOn("a", "c", "app=db", "True"), lingering} {
		next := budgets.Holdup(pod, now)
		if worst.Or(next) != next || next.Or(worst) != next || next.Pod != pod.String() {
			t.Errorf("%+v does not come before %+v", next, worst)
		}
		worst = next
	}
}
