package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	configv1 "github.com/openshift/api/config/v1"

	"github.com/spokewatch/spokewatch/test/internal/fixture"
	"github.com/spokewatch/spokewatch/test/internal/simulator"
	"github.com/spokewatch/spokewatch/test/internal/testbed"
)

const (
	// While other work fills the write budget, so many open clusters a second become blocked.
	blocksPerSecond = 3
	// A real update takes an hour or more. This one's steps come as fast as a cluster's pace lets each be written.
	updateStep = 15 * time.Second
	// A cause stays for --settle after it has gone, and its going is one more write.
	settleTime = 2*time.Minute + 20*time.Second
)

// whileBlocking blocks clusters among these whose gate is open, until work returns, and gives the times.
func (t *trial) whileBlocking(ctx context.Context, candidates fleet, work func() error) (latencies, error) {
	blocking, stop := context.WithCancel(ctx)
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		for sleep(blocking, time.Second/blocksPerSecond) == nil {
			t.observer.blockOne(candidates)
		}
	}()
	err := work()
	stop()
	<-stopped
	_, blocks, awaitErr := t.awaitChanges(ctx)
	return blocks, errors.Join(err, awaitErr)
}

func isInWave(i int, c *cluster) bool { return i%10 == 3 && c.shape.usual }

func (t *trial) bystanders() fleet {
	return t.fleet.where(func(i int, c *cluster) bool { return !isInWave(i, c) })
}

func (t *trial) blocksInAColdStart(ctx context.Context) (err error) {
	t.result.coldBlocks, err = t.whileBlocking(ctx, t.bystanders(), func() error { return t.coldStart(ctx) })
	return err
}

// blocksInAWave takes a tenth of the fleet through a whole update together.
func (t *trial) blocksInAWave(ctx context.Context) error {
	wave, inWave := t.fleet.where(isInWave), map[string]bool{}
	for _, c := range wave {
		inWave[c.name] = true
	}
	countWrites := func() (int, error) {
		return t.hub.CountRequests(func(r testbed.Request) bool { return r.IsClusterWrite() && inWave[r.Name] })
	}
	before, err := countWrites()
	if err != nil {
		return err
	}
	progress(fmt.Sprintf("%d clusters update", len(wave)))
	steps := t.updateSteps()
	t.result.waveBlocks, err = t.whileBlocking(ctx, t.bystanders(), func() error {
		for _, step := range steps {
			for _, c := range wave {
				c.spoke.SetContent(step)
				if err := sleep(ctx, updateStep/time.Duration(len(wave))); err != nil {
					return err
				}
			}
		}
		return nil
	})
	if err := errors.Join(err, sleep(ctx, settleTime)); err != nil {
		return err
	}
	after, err := countWrites()
	t.result.waveClusters, t.result.waveWrites = len(wave), after-before
	return err
}

// updateSteps are the states of a cluster through a patch update: the control plane with two of its
// operators progressing in turn, each pool, and the end.
func (t *trial) updateSteps() (steps []*simulator.Content) {
	begun := func() *fixture.Spoke { return fixture.ThreeZone().WithPools().UpdatingTo("4.18.12") }
	for _, step := range []*fixture.Spoke{
		begun(),
		begun().WithOperator("etcd", configv1.OperatorProgressing, configv1.ConditionTrue, "NodeInstaller"),
		begun().WithOperator("network", configv1.OperatorProgressing, configv1.ConditionTrue, "Deploying"),
		begun().Rolling("master").Rolling("worker"),
		begun().Completed().Rolling("worker"),
		begun().Completed(),
	} {
		steps = append(steps, t.encode(step, usualUpdates))
	}
	return steps
}
