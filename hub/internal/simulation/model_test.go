package simulation

import (
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"
)

// The bounds at the default flags, from docs/promises.md.
const (
	unreadableBound = 90 * time.Second
	silentBound     = 3 * time.Minute
	refresh         = 4 * time.Minute
	settle          = 2 * time.Minute
	staleAfter      = 5 * time.Minute
	// landing is the time that the model allows a patch that closes a gate, and paced any other.
	landing = 2 * time.Second
	paced   = 20 * time.Second
	// hubBackoff is the longest that an agent leaves a hub alone that has failed it.
	hubBackoff = 50 * time.Second
)

// model knows what was true when, what each process was told, and what it wrote. It uses none of the
// product's code. The world's lock guards it.
type model struct {
	*world
	byCluster map[*cluster]*account
	// hubTroubled and hubSilent are the last times at which the agents could not write, and at which nobody could.
	hubTroubled, hubSilent, hubRefused time.Time
	// rivalled is the last time at which two agents ran.
	rivalled time.Time
	// quiet is true while nothing happens that is worth a write.
	quiet  bool
	failed bool
}

// account is the model's record of one cluster.
type account struct {
	told map[*process]knowledge
	// toldBefore is what told was when the ClusterDeployment was last deleted, which was at deletedAt.
	toldBefore map[*process]knowledge
	deletedAt  time.Time
	// holdsSince has the causes that hold, and failingSince the resources that cannot be read.
	holdsSince   map[string]time.Time
	failingSince map[*resource]time.Time
	// troubled and silenced are the last times at which the spoke had any fault, and a silent watch.
	troubled, silenced time.Time
	// redialled is when an edit on the hub last called for a new connection, and resynced when one last asked for a resync.
	redialled, resynced time.Time
	// answered is the last time at which an agent that had judged the cluster could write to it, and
	// takenOver the first start of an agent since.
	answered, takenOver time.Time
	// owed has each cause that a process has been told and that is yet to be published.
	owed map[debt]time.Time
	// pin is the zone that the pin must be, or empty while any will do.
	pin      string
	pinnedAt time.Time
	gates    map[objectGate]*gateRecord
	// ownsNothing is true while the facts on the hub are known to be another cluster's, or nobody's.
	ownsNothing bool
}

type debt struct {
	process *process
	cause   string
}

type objectGate struct {
	object types.NamespacedName
	gate   string
}

type gateRecord struct {
	openedAt time.Time
	// closedBy has more than one process if they sent their patches at once, with no precondition.
	closedBy []*process
}

// knowledge is what one process has been told of one cluster.
type knowledge map[*resource]reading

type reading struct {
	truth
	at time.Time
	// goneAt is when the process was first told that the resource's cause was absent, if it last was.
	goneAt time.Time
	// badSince is when it was first told that the cause held, if it last was.
	badSince time.Time
}

func newModel(w *world) model { return model{world: w, byCluster: map[*cluster]*account{}} }

func (m *model) of(c *cluster) *account {
	if m.byCluster[c] == nil {
		m.byCluster[c] = &account{
			told: map[*process]knowledge{}, holdsSince: map[string]time.Time{}, failingSince: map[*resource]time.Time{},
			owed: map[debt]time.Time{}, gates: map[objectGate]*gateRecord{}, answered: time.Now(),
		}
	}
	return m.byCluster[c]
}

func (a *account) gate(object types.NamespacedName, gate string) *gateRecord {
	key := objectGate{object, gate}
	if a.gates[key] == nil {
		a.gates[key] = &gateRecord{}
	}
	return a.gates[key]
}

func (m *model) clusterOf(key types.NamespacedName) *cluster {
	return m.clusters[slices.IndexFunc(m.clusters, func(c *cluster) bool { return c.name == key.Name })]
}

func (m *model) breaks(promise int, format string, args ...any) {
	if !m.failed {
		m.failed = true
		m.logf("PROMISE %d IS BROKEN", promise)
		m.t.Errorf("promise %d is broken at %s: "+format, append([]any{promise, time.Since(m.born)}, args...)...)
	}
}

func isOpen(o *object, gate string) bool {
	isFact := gate == upgradeable || gate == safeToScale
	return o != nil && o.Labels[gate] == "true" && (!isFact || o.Labels[stateLabel] == "current")
}

// closes reports whether a cause closes a gate for a process.
func closes(p *process, cause, gate string) bool {
	return slices.Contains(closedBy[cause], gate) && !strings.Contains(p.flags.Accept, cause)
}

// waives reports whether a process accepts the only cause for which a gate needs a resource.
func waives(p *process, r *resource, gate string) bool {
	return r == operators && gate == patchReady && !closes(p, r.cause, gate)
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

// since keeps the time from which something has been so.
func since[K comparable](times map[K]time.Time, key K, is bool) {
	if !is {
		delete(times, key)
	} else if times[key].IsZero() {
		times[key] = time.Now()
	}
}

// noteTruth is called whenever a spoke or the hub has changed, and at every check.
func (m *model) noteTruth() {
	now := time.Now()
	if m.hub.silent {
		m.hubSilent = now
	}
	if m.hub.forbidsAgents || m.hub.refusesMirror {
		m.hubRefused = now
	}
	if m.hub.silent || m.hub.forbidsAgents || m.hub.refusesMirror || m.hub.withholdsSecrets || m.hub.throttlesLists || m.hub.slowWrites > 0 {
		m.hubTroubled = now
	}
	for _, c := range m.clusters {
		a := m.of(c)
		cutOff := c.outage != healthy || c.leadsTo != c.spoke || c.asleep || m.hub.objects[c.key] == nil
		for _, r := range resources {
			since(a.holdsSince, r.cause, c.now().has(r.cause) && !c.lacks(r))
			if cutOff || c.faults[r] != healthy || c.once[r] != healthy {
				a.troubled = now
			}
			if c.faults[r] == silent {
				a.silenced = now
			}
			// A watch that is open outlasts a fault, and what is not required is seldom read.
			watching := slices.ContainsFunc(slices.Collect(maps.Keys(c.watches)), func(w *watch) bool { return w.resource == r })
			asked := r == infrastructure || r.watched && !watching
			since(a.failingSince, r, cutOff || asked && c.faults[r] != healthy && c.faults[r] != silent)
		}
	}
}

func (m *model) noteServed(p *process, s *spoke, r *resource, t truth) {
	i := slices.IndexFunc(m.clusters, func(c *cluster) bool { return c.spoke == s })
	if i < 0 || !p.stopped.IsZero() {
		return
	}
	c, now := m.clusters[i], time.Now()
	a := m.of(c)
	if a.told[p] == nil {
		a.told[p] = knowledge{}
	}
	told := a.told[p][r]
	told.truth, told.at = t, now
	switch holds := t.has(r.cause); {
	case holds && told.badSince.IsZero():
		told.badSince, told.goneAt = now, time.Time{}
		// A budget blocks nothing on a single node, so it is no cause until the topology is known.
		judged := r != budgets || !a.told[p][infrastructure].at.IsZero()
		if stored := m.hub.objects[c.key]; judged && stored != nil && stored.Labels[causePrefix+r.cause] == "" && !strings.Contains(p.flags.Accept, r.cause) {
			since(a.owed, debt{p, r.cause}, true)
		}
	case !holds && told.goneAt.IsZero():
		told.badSince, told.goneAt = time.Time{}, now
	}
	a.told[p][r] = told
}

// knownTo returns what a process knows as it sends a patch.
func (m *model) knownTo(p *process, key types.NamespacedName) knowledge {
	a, known := m.of(m.clusterOf(key)), knowledge{}
	if key.Namespace == "" && time.Since(a.deletedAt) < landing {
		// The process may not have heard of the deletion yet, and no UID guards its patch to the ManagedCluster.
		maps.Copy(known, a.toldBefore[p])
	}
	for r, told := range a.told[p] {
		if told.badSince.Equal(time.Now()) {
			// News of this very instant may have come after the decision.
			told.causes, told.goneAt = nil, m.born
		}
		known[r] = told
	}
	known[nil] = reading{at: time.Now()}
	return known
}

func (m *model) noteStart(*process) {
	if len(m.processes) > 1 {
		m.rivalled = time.Now()
	}
	for _, c := range m.clusters {
		if a := m.of(c); !a.takenOver.After(a.answered) {
			a.takenOver = time.Now()
		}
		m.forgiveUnstoredPin(c)
	}
}

func (m *model) noteEnd(p *process) {
	for _, c := range m.clusters {
		a := m.of(c)
		m.noteAnswered(c, p)
		for owed, told := range a.owed {
			if owed.process != p {
				continue
			}
			if !p.killed && time.Since(m.hubTroubled) > hubBackoff && time.Since(m.hubRefused) > 6*time.Minute {
				m.breaks(4, "%s has stopped without publishing %s, which it was told %s before", p, owed.cause, time.Since(told))
			}
			delete(a.owed, owed)
		}
		m.forgiveUnstoredPin(c)
	}
}

// forgiveUnstoredPin lets any pin do if the old one is only in the memory of a process, which no other shares.
func (m *model) forgiveUnstoredPin(c *cluster) {
	if a := m.of(c); !slices.ContainsFunc(c.keys(), func(key types.NamespacedName) bool { return m.hub.objects[key].pin() == a.pin }) {
		a.pin = ""
	}
}

func (o *object) pin() string {
	if o == nil {
		return ""
	}
	return o.Labels[pinLabel]
}

// noteRedial forgives a reading that was still waiting to learn whose it was.
func (m *model) noteRedial(c *cluster) {
	a := m.of(c)
	a.redialled = time.Now()
	maps.DeleteFunc(a.owed, func(_ debt, told time.Time) bool { return time.Since(told) < 11*time.Second })
	m.noteTruth()
}

// noteEdit takes in another writer's change. An empty object is none.
func (m *model) noteEdit(c *cluster, before, after *object) {
	a, now := m.of(c), time.Now()
	for _, gate := range gates {
		switch record := a.gate(c.key, gate); {
		case isOpen(after, gate) && !isOpen(before, gate):
			record.openedAt = now
		case isOpen(before, gate) && !isOpen(after, gate):
			record.closedBy = nil
		}
	}
	if after.Annotations["spokewatch.io/resync"] != before.Annotations["spokewatch.io/resync"] {
		a.resynced = now
	}
	if !maps.Equal(before.Annotations, after.Annotations) || string(before.Status) != string(after.Status) || before.UID != after.UID {
		m.noteRedial(c)
	}
	if before.UID != after.UID {
		if before.UID != "" {
			a.toldBefore, a.deletedAt = maps.Clone(a.told), now
		}
		// A new object starts a new record.
		clear(a.owed)
		clear(a.told)
	}
	removed := before.pin() != "" && after.pin() == ""
	onlyInMemory := removed && m.hub.objects[c.managed].pin() != a.pin
	knows := func(p *process) bool {
		return now.Sub(p.started) > unreadableBound && now.Sub(m.hubTroubled) > hubBackoff
	}
	if removed && after.Annotations[reportKey] != "" || after.Annotations["spokewatch.io/pin-zone"] != "" || onlyInMemory && (len(m.processes) != 1 || !knows(m.processes[0])) {
		a.pin = ""
	}
}
