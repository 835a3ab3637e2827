package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spokewatch/spokewatch/test/internal/ingress"
	"github.com/spokewatch/spokewatch/test/internal/program"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const changesPerSecond = 20

// trial is one fleet size's run.
type trial struct {
	settings
	hub        *testbed.Hub
	fleet      fleet
	router     *ingress.Router
	monitoring *ingress.Stack
	observer   *observer
	agent      *testbed.Agent
	pprof      string
	result     result
}

func measure(ctx context.Context, size int, s settings) (_ result, err error) {
	progress(fmt.Sprintf("Starting a hub and %d clusters", size))
	t := &trial{settings: s, result: result{clusters: size}}
	if t.router, err = ingress.StartRouter(); err != nil {
		return result{}, err
	}
	defer t.router.Stop()
	t.monitoring = t.router.NewStack("fleet")
	if t.hub, err = testbed.StartHub(ctx); err != nil {
		return result{}, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		cancel()
		if t.agent != nil {
			t.agent.Kill()
		}
		t.fleet.stop()
		err = errors.Join(err, t.hub.Stop())
	}()
	if t.observer, err = observe(ctx, t.hub.Config); err != nil {
		return result{}, err
	}
	phases := [modeCount][]func(context.Context) error{
		raisedLimits:  {t.simulate, t.coldStart, t.atRest, t.underChange, t.restart, t.baseline},
		defaultLimits: {t.simulate, t.blocksInAColdStart, t.blocksInAWave, t.underChange},
		realServers:   {t.onRealServers},
	}[s.mode]
	for _, phase := range phases {
		if err := phase(ctx); err != nil {
			return result{}, err
		}
	}
	return t.result, nil
}

func (t *trial) simulate(ctx context.Context) (err error) {
	if t.fleet, err = t.startFleet(ctx, t.result.clusters); err == nil {
		go t.fleet.beat(ctx)
		go t.fleet.churn(ctx)
	}
	return err
}

func (t *trial) startAgent() (err error) {
	var flags []string
	if t.mode != defaultLimits {
		flags = []string{"--write-qps=1000", "--cluster-write-interval=0", "--settle=0"}
	}
	if t.profileDir != "" {
		if t.pprof, err = program.FreeAddress(); err != nil {
			return err
		}
		flags = append(flags, "--pprof-bind-address="+t.pprof)
	}
	t.agent, err = t.hub.StartAgent(append(flags, t.agentFlags...), t.router.Env()...)
	return err
}

// awaitAgent is await for something that the agent has to do.
func (t *trial) awaitAgent(ctx context.Context, what string, count func() (int, error)) error {
	return await(ctx, what, func() (int, error) {
		if t.agent.HasExited() {
			output := t.agent.Output()
			return 0, errors.New("the agent exited: " + output[max(0, len(output)-2000):])
		}
		return count()
	})
}

func (t *trial) awaitAllCurrent(ctx context.Context) error {
	return t.awaitAgent(ctx, "clusters that are not current", func() (int, error) {
		current, _ := t.observer.counts()
		return t.result.clusters - current, nil
	})
}

// awaitChanges returns the times of the changes since it was last called.
func (t *trial) awaitChanges(ctx context.Context) (all, blocks latencies, err error) {
	err = t.awaitAgent(ctx, "changes that have not landed", func() (int, error) {
		_, awaited := t.observer.counts()
		return awaited, nil
	})
	all, blocks = t.observer.takeLatencies()
	return all, blocks, err
}

// settledWrites lets the last patches land and reach the audit log.
func (t *trial) settledWrites(ctx context.Context) (int, error) {
	if err := sleep(ctx, 3*time.Second); err != nil {
		return 0, err
	}
	return t.hub.CountRequests(testbed.Request.IsClusterWrite)
}

func (t *trial) coldStart(ctx context.Context) (err error) {
	progress("Cold start")
	start := time.Now()
	if err := t.startAgent(); err != nil {
		return err
	}
	t.profile("cold-cpu", "profile?seconds=4")
	if err := t.awaitAllCurrent(ctx); err != nil {
		return err
	}
	t.result.agent.start = time.Since(start)
	t.result.coldWrites, err = t.settledWrites(ctx)
	return err
}

func (t *trial) atRest(ctx context.Context) error {
	progress("At rest for " + t.rest.String())
	if err := t.measureRest(ctx, &t.result.agent, t.agent, t.rest); err != nil {
		return err
	}
	t.profile("rest-cpu", "profile?seconds=20")
	t.profile("heap", "heap?gc=1")
	t.profile("runtime", "heap?debug=1")
	writes, err := t.hub.CountRequests(testbed.Request.IsClusterWrite)
	t.result.restWrites = writes - t.result.coldWrites
	return err
}

func (t *trial) underChange(ctx context.Context) error {
	progress(fmt.Sprintf("A tenth of the fleet hangs, and %d clusters a second change, for %s", changesPerSecond, t.changes))
	var healthy, hanging fleet
	for i, c := range t.fleet {
		if i%10 != 0 {
			healthy = append(healthy, c)
			continue
		}
		hanging = append(hanging, c)
		if err := c.spoke.SetNetwork(simulator.Silent); err != nil {
			return err
		}
	}
	go t.profile("change-cpu", "profile?seconds=15")
	start := time.Now()
	for i := range int(t.changes.Seconds() * changesPerSecond) {
		if err := sleep(ctx, time.Until(start.Add(time.Duration(i)*time.Second/changesPerSecond))); err != nil {
			return err
		}
		t.observer.flip(healthy[i%len(healthy)])
	}
	var err error
	t.result.changes, t.result.blocks, err = t.awaitChanges(ctx)
	for _, c := range hanging {
		err = errors.Join(err, c.spoke.Heal())
		c.spoke.DropConnections()
	}
	if err != nil || t.mode == defaultLimits {
		return err
	}
	progress("Waiting for the hung clusters to come back")
	if err := errors.Join(t.awaitAllCurrent(ctx), t.awaitAllConnected(ctx)); err != nil {
		return err
	}
	t.result.agent.peakMiB = program.PeakMiB(t.agent.PID())
	return nil
}

func (t *trial) awaitAllConnected(ctx context.Context) error {
	return t.awaitAgent(ctx, "clusters that are not connected", func() (int, error) {
		metrics, err := t.agent.Metrics()
		return len(t.fleet) - int(metrics["spokewatch_connections"]), err
	})
}

func (t *trial) restart(ctx context.Context) error {
	progress("Restart")
	before, err := t.settledWrites(ctx)
	if err := errors.Join(err, t.agent.Stop()); err != nil {
		return err
	}
	start := time.Now()
	if err := t.startAgent(); err != nil {
		return err
	}
	if err := t.awaitAllConnected(ctx); err != nil {
		return err
	}
	t.result.restart = time.Since(start)
	after, err := t.settledWrites(ctx)
	t.result.restartWrites = after - before
	return errors.Join(err, t.agent.Stop())
}

func (t *trial) baseline(ctx context.Context) error {
	if t.baselineRest == 0 {
		return nil
	}
	progress("The baseline: a controller-runtime cache for each cluster")
	binary, binaryErr := program.Tool("baseline")
	address, addressErr := program.FreeAddress()
	if err := errors.Join(binaryErr, addressErr); err != nil {
		return err
	}
	start := time.Now()
	process, err := program.Start(binary, []string{"-hub", t.hub.Kubeconfig, "-metrics", address})
	if err != nil {
		return err
	}
	defer process.Kill()
	subject, measured := &testbed.Agent{Process: process, MetricsAddress: address}, &usage{}
	err = await(ctx, "clusters that the baseline has not synced", func() (int, error) {
		if process.HasExited() {
			return 0, errors.New("the baseline exited: " + process.Output())
		}
		metrics, _ := subject.Metrics() // It may not be listening yet.
		if t.result.baselineHeld = int(metrics["baseline_synced"]); metrics[residentBytes]/mebibyte > t.baselineLimit {
			return 0, nil
		}
		return len(t.fleet) - t.result.baselineHeld, nil
	})
	if err != nil || t.result.baselineHeld < len(t.fleet) {
		return err
	}
	measured.start = time.Since(start)
	err = t.measureRest(ctx, measured, subject, t.baselineRest)
	measured.peakMiB, t.result.baseline = program.PeakMiB(process.PID()), measured
	return err
}

// profile is best effort: a run is worth finishing without it.
func (t *trial) profile(name, query string) {
	if t.profileDir == "" {
		return
	}
	data, err := testbed.Fetch("http://" + t.pprof + "/debug/pprof/" + query)
	if err == nil {
		err = os.WriteFile(filepath.Join(t.profileDir, fmt.Sprintf("%s-%d.pprof", name, t.result.clusters)), []byte(data), 0o600)
	}
	if err != nil {
		progress("No profile: " + err.Error())
	}
}
