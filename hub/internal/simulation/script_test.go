package simulation

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

// script has the objects of one resource from one resource version on.
type script struct {
	resource *resource
	from     int
	objects  []string
}

// objectsAt needs the lock.
func (s *spoke) objectsAt(r *resource, version int) []string {
	for _, script := range slices.Backward(s.scripts) {
		if script.resource == r && script.from <= version {
			return script.objects
		}
	}
	return r.objects(s.history[version])
}

// serve replaces a resource's objects, for a course that a truth cannot tell. Objects may go only from the end of the list.
func (s *spoke) serve(r *resource, objects ...string) {
	s.leaveModel()
	s.do(func() { s.scripts = append(s.scripts, script{r, len(s.history), slices.Clone(objects)}) })
	s.change(func(*truth) {})
}

// leaveModel is for steps that the model knows nothing of. The test's own expectations are then the only judge.
func (w *world) leaveModel() { w.do(func() { w.model.failed = true }) }

// unread starts from a healthy cluster with no ManagedCluster, and no agent.
func unread(t *testing.T, steps func(*cluster)) {
	t.Helper()
	simulate(t, 1, func(w *world) { steps(w.add("c", false)) })
}

// moment is long enough for a dial, a read and a write.
const moment = 2 * time.Second

// spelt reads "key=value ...", where a key with no slash is one of spokewatch.io.
func spelt(text string) labels {
	all := labels{}
	for pair := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(pair, "=")
		if !strings.Contains(key, "/") {
			key = "spokewatch.io/" + key
		}
		all[key] = value
	}
	return all
}

// after lets time pass, and demands these labels on each of the cluster's objects.
func (c *cluster) after(pause time.Duration, want string) {
	c.t.Helper()
	time.Sleep(pause)
	c.expect(spelt(want))
}

// label is an edit by hand. An empty value removes the label.
func (c *cluster) label(text string) {
	c.edit("labels it "+text, func(o *object) {
		for key, value := range spelt(text) {
			if o.Labels[key] = value; value == "" {
				delete(o.Labels, key)
			}
		}
	})
}

func (c *cluster) unannotate(key string) {
	c.edit("removes "+key, func(o *object) { delete(o.Annotations, key) })
}

func (c *cluster) expectReason(want string) {
	c.t.Helper()
	if got := c.report(); got.Reason != want {
		c.t.Fatalf("the reason is %s, want %s: %s", got.Reason, want, got.Message)
	}
}

func (w *world) expectWrites(want int, during func()) {
	w.t.Helper()
	before := w.patches()
	if during(); w.patches()-before != want {
		w.t.Errorf("%d writes, want %d", w.patches()-before, want)
	}
}

func (s *spoke) listsOf(r *resource) (count int) {
	s.do(func() { count = s.lists[r] })
	return count
}

// conditionNow is the JSON of a condition that has just changed.
func conditionNow(kind, status, message string) string {
	return fmt.Sprintf(`{"type":%q,"status":%q,"reason":"Any","message":%q,"lastTransitionTime":%q}`, kind, status, message, timestamp())
}

func timestamp() string { return time.Now().UTC().Format(time.RFC3339) }

// blockWith has ClusterVersion refuse the next minor upgrade.
func (s *spoke) blockWith(message string) {
	s.serve(versions, strings.Replace(versions.objects(s.now())[0], `"conditions":[`, `"conditions":[`+conditionNow("Upgradeable", "False", message), 1))
}

func (s *spoke) setTopology(topology string) {
	s.serve(infrastructure, strings.Replace(infrastructure.objects(s.now())[0], "HighlyAvailable", topology, 1))
}
