package source

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/spokewatch/spokewatch/internal/observe/remote"
)

// budgetSpoke has one budget, which has allowed nothing for some time by its own clock, over one ready pod.
type budgetSpoke struct {
	ahead, blocked time.Duration
	// selects and owners are JSON. The pod has the labels that the budget selects.
	selects, owners string
	// others has answers by their paths. Any other path gets the status missing.
	others  map[string]string
	missing int
}

func (s budgetSpoke) Close() error   { return nil }
func (s budgetSpoke) Available() int { return 1 }

func (s budgetSpoke) RoundTrip(request *http.Request) (*http.Response, error) {
	now := time.Now().Add(s.ahead).UTC()
	body, has := s.others[request.URL.Path]
	switch {
	case request.URL.Path == budgetsPath:
		body = fmt.Sprintf(`{"kind":"List","items":[{"metadata":{"namespace":"shop","name":"b","ownerReferences":[%s]},"spec":{"selector":{"matchLabels":%s}},
			"status":{"currentHealthy":1,"desiredHealthy":1,"expectedPods":1,"conditions":[{"type":"DisruptionAllowed","status":"False","lastTransitionTime":%q}]}}]}`,
			s.owners, s.selects, now.Add(-s.blocked).Format(time.RFC3339))
	case request.URL.Path == "/api/v1/namespaces/shop/pods":
		body = `{"kind":"List","items":[{"metadata":{"namespace":"shop","name":"p","labels":` + s.selects + `},"spec":{"nodeName":"n"},
			"status":{"phase":"Running","conditions":[{"type":"Ready","status":"True"}]}}]}`
	case !has:
		return &http.Response{StatusCode: s.missing, Body: http.NoBody}, nil
	}
	return &http.Response{StatusCode: http.StatusOK, Header: http.Header{"Date": {now.Format(http.TimeFormat)}}, Body: io.NopCloser(strings.NewReader(body))}, nil
}

func (s budgetSpoke) verdict(t *testing.T) string {
	reading := Budgets.Reread(t.Context(), remote.Over(s, "spoke"))
	if reading.Failure != nil {
		return "fails"
	}
	var facts Facts
	if reading.Apply(&facts); len(facts.Budgets.Holds) > 0 {
		return "holds " + facts.Budgets.Holds[0].Pod
	}
	return "passes"
}

func TestABudgetIsTimedByItsSpokesClock(t *testing.T) {
	for _, ahead := range []time.Duration{-3 * time.Hour, 0, 3 * time.Hour} {
		for blocked, want := range map[time.Duration]string{14 * time.Minute: "passes", 16 * time.Minute: "holds shop/p", -time.Hour: "holds shop/p"} {
			if got := (budgetSpoke{ahead: ahead, blocked: blocked, selects: `{"app":"a"}`}).verdict(t); got != want {
				t.Errorf("blocked for %s on a clock %s ahead: it %s", blocked, ahead, got)
			}
		}
	}
}

func TestWhatIsReadOfOperatorsThatMovePods(t *testing.T) {
	machine := func(migratable string) string {
		return `{"apiVersion":"kubevirt.io/v1","items":[{"metadata":{"namespace":"shop","name":"vm"},"spec":{"evictionStrategy":"LiveMigrate","domain":{}},
			"status":{"conditions":[{"type":"LiveMigratable","status":"` + migratable + `","lastProbeTime":null}]}}],"kind":"VirtualMachineInstanceList","metadata":{"continue":""}}`
	}
	kubeVirt := budgetSpoke{selects: `{"kubevirt.io/created-by":"uid"}`, owners: `{"apiVersion":"kubevirt.io/v1","kind":"VirtualMachineInstance","name":"vm"}`}
	strimzi := budgetSpoke{selects: `{"strimzi.io/cluster":"k","strimzi.io/kind":"Kafka"}`}
	for name, c := range map[string]struct {
		spoke   budgetSpoke
		others  map[string]string
		missing int
		want    string
	}{
		"a machine that can migrate": {kubeVirt, map[string]string{machinesPath: machine("True")}, http.StatusNotFound, "passes"},
		"one that cannot":            {kubeVirt, map[string]string{machinesPath: machine("False")}, http.StatusNotFound, "holds shop/p"},
		"no right to list machines":  {kubeVirt, nil, http.StatusForbidden, "holds shop/p"},
		"no answer about machines":   {kubeVirt, nil, http.StatusServiceUnavailable, "fails"},
		"Drain Cleaner":              {strimzi, map[string]string{drainCleanerPath: `{"metadata":{"name":"strimzi-drain-cleaner"}}`}, http.StatusNotFound, "passes"},
		"no Drain Cleaner":           {strimzi, nil, http.StatusNotFound, "holds shop/p"},
	} {
		c.spoke.blocked, c.spoke.others, c.spoke.missing = time.Hour, c.others, c.missing
		if got := c.spoke.verdict(t); got != c.want {
			t.Errorf("%s: it %s", name, got)
		}
	}
}
