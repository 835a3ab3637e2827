package simulation

import (
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	agent "github.com/spokewatch/spokewatch/hub"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the seed of the first history")
	histories = flag.Int("histories", 0, "how many histories to run; 0 for as many as fit in -simulate-for")
	budget    = flag.Duration("simulate-for", time.Minute, "how long to go on starting histories")
)

func TestHistories(t *testing.T) {
	began, count := time.Now(), 0
	for ; !t.Failed() && (count < *histories || *histories == 0 && time.Since(began) < *budget); count++ {
		seed := *firstSeed + uint64(count)
		simulate(t, seed, func(w *world) {
			defer func() {
				if w.t.Failed() {
					w.t.Logf("to replay this history: make simulate SEED=%d HISTORIES=1", seed)
				}
			}()
			newHistory(w).run()
		})
	}
	t.Logf("%d histories of an hour or more, from seed %d", count, *firstSeed)
}

// history is what one seed does to a world.
type history struct {
	*world
	*rand.Rand
	// leader and rival may each be nil.
	leader, rival *process
	stranger      *spoke
}

func newHistory(w *world) *history {
	w.add("paired", true)
	w.add("alone", false)
	h := &history{world: w, Rand: rand.New(rand.NewPCG(w.seed, 0)), leader: w.start(), stranger: w.newSpoke("stranger")}
	h.stranger.change(func(t *truth) { t.version, t.zone = "4.18.666", "elsewhere" })
	return h
}

// run has storms, each followed by a calm in which every label must come right, and then by a time in which nothing may be written.
func (h *history) run() {
	for time.Sleep(10 * time.Second); time.Since(h.born) < time.Hour && !h.t.Failed(); {
		for end := time.Now().Add(15 * time.Minute); time.Now().Before(end); {
			pick(h, storm)(h, pick(h, h.clusters))
			time.Sleep(h.pause())
		}
		h.calmDown()
		h.do(func() { h.model.quiet = true })
		for range 4 {
			c := pick(h, h.clusters)
			pick(h, trifles)(h, c)
			time.Sleep(time.Minute)
			// A fault that no request has met yet would lengthen the next outage.
			h.do(func() { clear(c.once) })
		}
		h.do(func() { h.model.quiet = false })
	}
}

func pick[T any](h *history, choices []T) T { return choices[h.IntN(len(choices))] }

// pause is as often too short for a request as it is long enough for a timer.
func (h *history) pause() time.Duration {
	longest := pick(h, []time.Duration{50 * time.Millisecond, time.Second, 5 * time.Second, 40 * time.Second, 40 * time.Second, 4 * time.Minute})
	return time.Duration(h.Int64N(int64(longest)))
}

type step func(*history, *cluster)

var requestFaults = []fault{
	http.StatusUnauthorized, http.StatusForbidden, http.StatusNotFound, http.StatusTooManyRequests, http.StatusInternalServerError, hangs, garbage, silent,
}

func toggleCause(h *history, c *cluster) {
	cause := pick(h, slices.Sorted(maps.Keys(closedBy)))
	if now := c.now(); len(now.causes) > 0 && h.IntN(3) > 0 {
		cause = pick(h, now.causes)
	}
	c.set(cause, !c.now().has(cause))
}

func heal(h *history, c *cluster) {
	if c.heal(); c.leadsTo != c.spoke {
		c.setSecret(c.spoke)
	}
	if c.asleep {
		c.setAsleep(false)
	}
	h.changeHub("is well", func(hub *hub) {
		hub.forbidsAgents, hub.refusesMirror, hub.withholdsSecrets, hub.slowWrites = false, false, false, 0
	})
}

// restart ends the leader, if there is one, and starts the next.
func (h *history) restart(end func(*process), gap time.Duration) {
	end(h.leader)
	time.Sleep(gap)
	h.leader = h.start()
}

var storm = []step{
	toggleCause, toggleCause, toggleCause, toggleCause, heal, heal, heal, heal,
	func(h *history, c *cluster) {
		cause := pick(h, slices.Sorted(maps.Keys(closedBy)))
		c.set(cause, true)
		time.Sleep(h.pause() / 10)
		c.set(cause, false)
	},
	func(_ *history, c *cluster) {
		c.change(func(t *truth) { t.version = fmt.Sprint("4.18.", len(c.history)) })
	},
	func(h *history, c *cluster) {
		c.change(func(t *truth) { t.zone = pick(h, []string{"us-east-1a", "us-east-1b"}) })
	},
	func(h *history, c *cluster) { c.setOutage(pick(h, []fault{refused, blackHole})) },
	func(h *history, c *cluster) { c.setFault(pick(h, requestFaults), h.IntN(3) > 0, pick(h, resources)) },
	func(h *history, c *cluster) { c.setFault(pick(h, requestFaults), h.IntN(2) > 0, resources...) },
	func(h *history, c *cluster) { pick(h, trifles)(h, c) },

	func(_ *history, c *cluster) { c.resync() },
	func(h *history, c *cluster) { c.annotate("example.com/note", fmt.Sprint(h.Int())) },
	func(h *history, c *cluster) {
		// The first cluster that an object leads to is taken for its own.
		if strings.Contains(c.get(c.key).Annotations[reportKey], "id-of-") {
			c.setSecret(pick(h, []*spoke{c.spoke, h.stranger}))
		}
	},
	func(_ *history, c *cluster) { c.setAsleep(true) },
	func(h *history, c *cluster) {
		gate, value := pick(h, gates), pick(h, []string{"true", "false"})
		c.edit("sets "+gate+"="+value, func(o *object) { o.Labels[gate] = value })
	},
	func(_ *history, c *cluster) {
		c.edit("removes the pin", func(o *object) { delete(o.Labels, pinLabel) })
	},
	func(h *history, c *cluster) {
		if c.leadsTo == c.spoke {
			pick(h, []func(){c.replace, func() { c.recreate(h.pause()) }})()
		}
	},
	func(h *history, c *cluster) {
		h.do(func() { h.logf("a busy writer starts on %s", c.name) })
		h.running.Go(func() { c.keepBusy(2 * time.Second) })
	},

	func(h *history, _ *cluster) {
		h.changeHub("is silent", func(hub *hub) { hub.silent = true })
		// A leader that cannot renew for longer would exit.
		time.Sleep(min(h.pause(), 80*time.Second))
		h.changeHub("answers again", func(hub *hub) { hub.silent = false })
	},
	func(h *history, _ *cluster) {
		pick(h, []func(){
			func() { h.changeHub("forbids the agents to patch", func(hub *hub) { hub.forbidsAgents = true }) },
			func() { h.changeHub("refuses the mirror", func(hub *hub) { hub.refusesMirror = true }) },
			func() { h.changeHub("withholds Secrets", func(hub *hub) { hub.withholdsSecrets = true }) },
			func() { h.changeHub("is slow to patch", func(hub *hub) { hub.slowWrites = 4 * time.Second }) },
		})()
	},

	func(h *history, _ *cluster) {
		h.restart(pick(h, []func(*process){(*process).stop, (*process).kill}), h.pause())
	},
	func(h *history, _ *cluster) {
		if h.IntN(4) == 0 {
			for range 6 {
				h.restart((*process).kill, 0)
				time.Sleep(20 * time.Second)
			}
		}
	},
	func(h *history, _ *cluster) {
		if h.rival == nil && h.IntN(2) == 0 {
			h.rival = h.start(canary)
		} else {
			h.stopRival()
		}
	},
}

// canary is a second agent for the same clusters, which disagrees with the first.
func canary(flags *agent.Options) {
	flags.Selector, flags.Accept = "fleet=ours", "OperatorUnhealthy,PoolPaused"
}

func (h *history) stopRival() {
	if h.rival != nil {
		h.rival.stop()
		h.rival = nil
	}
}

// keepBusy changes the ClusterDeployment about as fast as a patch takes to arrive.
func (c *cluster) keepBusy(period time.Duration) {
	for end := time.Now().Add(period); time.Now().Before(end) && sleep(c.ctx, c.latency("busy")*2); {
		c.edit("", func(o *object) { o.Generation++ })
	}
}

// trifles are worth no write.
var trifles = []step{
	func(h *history, _ *cluster) { h.restart((*process).stop, 0) },
	func(_ *history, c *cluster) { c.change(func(t *truth) { t.beats++ }) },
	func(_ *history, c *cluster) { c.goAway() },
	func(_ *history, c *cluster) { c.setSecret(c.leadsTo) },
	func(h *history, c *cluster) { c.failOnce(pick(h, requestFaults), pick(h, resources)) },
	func(h *history, c *cluster) {
		c.setOutage(pick(h, []fault{refused, blackHole}))
		time.Sleep(time.Duration(h.Int64N(int64(28 * time.Second))))
		c.setOutage(healthy)
	},
	func(h *history, c *cluster) {
		c.setFault(pick(h, []fault{http.StatusServiceUnavailable, http.StatusTooManyRequests}), true, resources...)
		time.Sleep(time.Duration(h.Int64N(int64(28 * time.Second))))
		c.setFault(healthy, false, resources...)
	},
}

// calmDown ends every fault, and demands the right labels once the longest back-off and wait have passed.
// A gate that stays closed for no reason fails here.
func (h *history) calmDown() {
	h.stopRival()
	for _, c := range h.clusters {
		heal(h, c)
	}
	time.Sleep(5*time.Minute + refresh + settle)
	for _, c := range h.clusters {
		now := c.now()
		want := maps.Clone(open)
		want[versionLabel], want["zone.spokewatch.io/"+now.zone] = now.version, "quorum"
		for cause, closed := range closedBy {
			if want[causePrefix+cause] = now.either(cause, "act", ""); now.has(cause) {
				for _, gate := range closed {
					want[gate] = "false"
				}
			}
		}
		c.expect(want)
	}
}
