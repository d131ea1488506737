package kube

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// process is what outlasts a restart: the name, and what the scenario has done to it.
type process struct {
	name   ref.Ref
	agent  *agents.Agent
	launch *agents.Launch
	// wanted means that it starts when the cluster next settles, by when its node has its object.
	wanted bool
	// awaitsNode means that it exited while its node had no object, and starts once that is back.
	awaitsNode bool
	// exits counts the times that it has exited by itself in this step.
	exits    int
	instance *instance
	// death is what the last instance left behind. It is nil until one has died.
	death *death
	// held are the kinds whose events are kept from it, sorted.
	held []string
	// faults is guarded by the mutex.
	faults []*fault
}

func (c *ControlPlane) isReal(name ref.Ref) bool {
	return c.world.Scenario.Agents.Named(name.Kind) != nil
}

// process returns the real process of a name, for the caller to change.
func (c *ControlPlane) process(name ref.Ref) *process {
	if c.processes[name] == nil {
		a := c.world.Scenario.Agents.Named(name.Kind)
		c.processes[name] = &process{name: name, agent: a, launch: &a.Launch}
	}
	return c.processes[name]
}

// nodeOf returns nil for a process that runs once, and for one whose machine is gone or yet to come.
func (c *ControlPlane) nodeOf(p *process) *world.Node { return c.world.Machine(p.name.Name) }

func (c *ControlPlane) exists(p *process) bool { return p.agent.Once() || c.nodeOf(p) != nil }

// lacksNode reports whether the process is on a machine that has no node object.
func (c *ControlPlane) lacksNode(p *process) bool {
	n := c.nodeOf(p)
	return n != nil && n.Object() == nil
}

func (c *ControlPlane) processesOn(n *world.Node) (all []*process) {
	for _, name := range c.world.Scenario.ProcessesOn(n.Name()) {
		all = append(all, c.process(name))
	}
	return all
}

func (c *ControlPlane) BeginStep(seed uint64) {
	c.ControlPlane.BeginStep(seed)
	for _, p := range c.processes {
		p.exits = 0
	}
}

func (c *ControlPlane) StartNode(n *world.Node) {
	c.ControlPlane.StartNode(n)
	n.Host.RunDaemons()
	for _, p := range c.processesOn(n) {
		p.wanted = true
	}
}

func (c *ControlPlane) StopNode(n *world.Node) {
	c.ControlPlane.StopNode(n)
	c.endAll(c.processesOn(n), false)
}

func (c *ControlPlane) RemoveNode(n *world.Node) {
	c.ControlPlane.RemoveNode(n)
	for _, p := range c.processesOn(n) {
		p.held = nil
	}
}

func (c *ControlPlane) Apply(action scenario.Action) error {
	switch a := action.(type) {
	case *scenario.Signal:
		if c.isReal(a.Process) {
			return c.signal(c.process(a.Process), a)
		}
	case *scenario.Hold:
		p := c.process(a.Process)
		return c.setHeld(p, slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.held, a.Kinds)))), nil)
	case *scenario.Release:
		return c.release(c.process(a.Process), a)
	}
	return c.ControlPlane.Apply(action)
}

func (c *ControlPlane) Restore() {
	c.ControlPlane.Restore()
	for _, p := range c.sortedProcesses() {
		c.disarm(p, func(*fault) bool { return true })
		if err := c.release(p, &scenario.Release{Kinds: p.held}); err != nil {
			c.Abort(err)
		}
		c.startOrResume(p)
	}
}

func (c *ControlPlane) signal(p *process, s *scenario.Signal) error {
	if err := c.reap(p); err != nil {
		return err
	}
	switch {
	case !c.exists(p):
		return fmt.Errorf("%s has no machine", p.name)
	case s.Type == scenario.Start && s.Launch != nil && p.instance != nil:
		return fmt.Errorf("%s is running, so start cannot change it: use restart", p.name)
	case s.Type == scenario.Stop, s.Type == scenario.Restart:
		c.endAll([]*process{p}, true)
		p.wanted = s.Type == scenario.Restart
	case !c.startOrResume(p):
		// With nothing to undo, start ends the wait for a crash, and resume that for a pause.
		c.disarm(p, func(f *fault) bool {
			return s.Type == scenario.Start && f.Type == scenario.Crash || s.Type == scenario.Resume && f.Type == scenario.Pause
		})
	}
	if s.Launch != nil {
		p.launch = s.Launch
	}
	return nil
}

// startOrResume reports whether the process needed either.
func (c *ControlPlane) startOrResume(p *process) bool {
	switch {
	case p.instance != nil && p.instance.resume():
		p.instance.cause = c.recordSignal(p, trace.Resume, "")
	case p.instance == nil && c.exists(p) && !p.wanted:
		p.wanted = true
	default:
		return false
	}
	return true
}

func (c *ControlPlane) recordSignal(p *process, t trace.Type, detail string) int {
	return c.trace.Record(trace.Event{Cause: c.trace.Cause, Actor: p.name, Node: p.name.Name, Type: t, Detail: detail})
}

// startWanted starts the processes that wait for that.
func (c *ControlPlane) startWanted() error {
	for _, p := range c.sortedProcesses() {
		if !c.exists(p) || !p.wanted && (!p.awaitsNode || c.lacksNode(p)) {
			continue
		}
		p.wanted, p.awaitsNode = false, false
		if err := c.start(p); err != nil {
			return fmt.Errorf("start %s: %w", p.name, err)
		}
	}
	return nil
}
