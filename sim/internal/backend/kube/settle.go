package kube

import (
	"context"
	"fmt"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// How often the evidence is looked at, while the cluster settles and while time passes.
const (
	settlePoll  = 4 * time.Millisecond
	advancePoll = 25 * time.Millisecond
)

// mostRounds bounds how often the harness and the programs may give each other work in one step.
const mostRounds = 50

// poll calls check until it reports true, or fails.
func poll(ctx context.Context, every time.Duration, check func() (done bool, _ error)) error {
	ticker := time.NewTicker(every)
	defer ticker.Stop()
	for {
		if done, err := check(); done || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
	}
}

// Settle alternates between the harness and the programs, until neither gives the other work.
func (c *ControlPlane) Settle(ctx context.Context) error {
	defer c.markMachines()
	for range mostRounds {
		if err := c.runHarness(ctx); err != nil {
			return err
		}
		if err := c.awaitRest(ctx); err != nil {
			return err
		}
		if changed, err := c.followAgents(ctx); !changed || err != nil {
			return err
		}
	}
	return &result.Failure{Symptom: result.SymptomLivelock, Problem: fmt.Sprintf("what the agents write has given the kubelet or the EndpointSlice controller new work %d times in a row", mostRounds)}
}

// runHarness lets the kubelet and the EndpointSlice controller catch up with the wall's
// time, and with what the programs have done.
func (c *ControlPlane) runHarness(ctx context.Context) error {
	if err := c.ControlPlane.Settle(ctx); err != nil {
		return err
	}
	if err := c.ControlPlane.Advance(ctx, time.Since(c.epoch)-c.Now(), nil); err != nil {
		return err
	}
	c.drain()
	for _, p := range c.sortedProcesses() {
		if err := c.reap(p); err != nil {
			return err
		}
	}
	if err := c.syncSlices(); err != nil {
		return err
	}
	return c.startWanted()
}

// awaitRest returns once every instance is at rest, with no write to the API in the meantime.
func (c *ControlPlane) awaitRest(ctx context.Context) error {
	for _, in := range c.instances() {
		in.rest.stir()
	}
	return poll(ctx, settlePoll, func() (bool, error) {
		writes, all := c.mirror.generations.total(), true
		if err := c.runHarness(ctx); err != nil {
			return false, err
		}
		for _, in := range c.instances() {
			atRest, err := in.atRest(ctx)
			if err != nil {
				return false, err
			}
			all = all && atRest
		}
		// An event that a proxy has just written ends a rest only once it is drained.
		c.drain()
		for _, in := range c.instances() {
			paused, _ := in.faulted()
			all = all && (in.rest.reached || paused) && !in.wasKilled()
		}
		return all && writes == c.mirror.generations.total(), nil
	})
}

// followAgents has the harness act on what the programs may have done for it: written an
// object, or what a waiting CNI call needs. It reports whether the harness changed anything,
// since the programs have seen their own writes already.
func (c *ControlPlane) followAgents(ctx context.Context) (changed bool, _ error) {
	writes, sandboxes := c.mirror.generations.byHarness(), c.countSandboxes()
	if err := c.readBack(ctx); err != nil {
		return false, err
	}
	for _, n := range c.world.Machines() {
		c.listener.AgentProgressed(n, c.trace.Cause)
		if n.Tampered() {
			c.clearTampered(n)
		}
	}
	if err := c.ControlPlane.Settle(ctx); err != nil {
		return false, err
	}
	err := c.syncSlices()
	return c.mirror.generations.byHarness() != writes || c.countSandboxes() != sandboxes, err
}

func (c *ControlPlane) countSandboxes() (count int) {
	for _, n := range c.world.Machines() {
		count += len(n.Sandboxes)
	}
	return count
}

// markMachines has the lab read each machine anew, since programs have run on it.
func (c *ControlPlane) markMachines() {
	c.trace.Writer = ref.Scenario
	for _, n := range c.world.Machines() {
		n.Host.ProgramRan()
	}
}

// Advance really waits. A pod that waits for an agent gets its next try when the time is up.
func (c *ControlPlane) Advance(ctx context.Context, d time.Duration, done func() bool) error {
	end := time.Now().Add(d)
	err := poll(ctx, advancePoll, func() (bool, error) {
		err := c.runHarness(ctx)
		return !time.Now().Before(end) || done != nil && done(), err
	})
	if err != nil {
		return err
	}
	return c.Settle(ctx)
}

func (c *ControlPlane) SkipAhead(ctx context.Context, d, patience time.Duration) error {
	version := c.Objects().Latest()
	err := c.ControlPlane.Advance(ctx, d, nil)
	if err == nil {
		err = c.ControlPlane.Advance(ctx, patience, c.ControlPlane.AllCaughtUp)
	}
	if ahead := c.Now() - time.Since(c.epoch); ahead > 0 {
		c.epoch = c.epoch.Add(-ahead)
	}
	if err != nil || c.Objects().Latest() == version {
		return err
	}
	return c.Settle(ctx)
}
