package virtual

import (
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/backend"
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// process is what outlasts a restart: the name, and what the scenario has done to it.
type process struct {
	name     ref.Ref
	activity *world.Activity
	// instance is the running operator or agent, or nil.
	instance *instance
	// stopped is set on a CNI process that was stopped or crashed. jobs and retries
	// count its jobs, and its calls that wait for another try.
	stopped       bool
	jobs, retries int

	// death is what the last instance left behind. It is nil until one has died.
	death *death

	paused bool
	// blocked are the coroutines that wait for the pause to end.
	blocked []*sched.Task
	// held are the kinds whose events are kept from it, sorted.
	held   []string
	faults []*backend.Fault

	// active means that it is in ControlPlane.active.
	active bool
	share  share
}

// process returns the process of a name, for the caller to change.
func (c *ControlPlane) process(name ref.Ref) *process {
	p := c.processes[name]
	if p == nil {
		p = &process{name: name, activity: c.world.Activity(name)}
		c.processes[name] = p
	}
	if !p.active {
		p.active, c.active = true, append(c.active, p)
	}
	return p
}

// pruneActive drops the processes that cannot fall behind until a step or the kubelet next asks for them.
func (c *ControlPlane) pruneActive() {
	c.active = slices.DeleteFunc(c.active, func(p *process) bool {
		p.active = c.exists(p) && (!p.isCNI() || !c.Behind(p.name).None())
		return !p.active
	})
}

func byName(a, b *process) int { return a.name.Compare(b.name) }

func (p *process) isCNI() bool { return p.name.Kind == ref.KindCNI }

func (p *process) running() bool { return p.instance != nil || p.isCNI() && !p.stopped }

// nodeOf returns the machine of an agent, or nil.
func (c *ControlPlane) nodeOf(p *process) *world.Node {
	if p.name.Kind != ref.KindAgent {
		return nil
	}
	return c.world.Machine(p.name.Name)
}

// exists is false for the agent of a machine that is gone or yet to come.
func (c *ControlPlane) exists(p *process) bool {
	return p.name.Kind != ref.KindAgent || c.nodeOf(p) != nil
}

func (c *ControlPlane) StartNode(n *world.Node)  { c.start(c.process(ref.Agent(n.Name()))) }
func (c *ControlPlane) StopNode(n *world.Node)   { c.stop(c.process(ref.Agent(n.Name()))) }
func (c *ControlPlane) RemoveNode(n *world.Node) { c.process(ref.Agent(n.Name())).held = nil }

func (c *ControlPlane) Arm(f *backend.Fault) {
	p := c.process(f.Process)
	p.faults = append(p.faults, f)
}

func (c *ControlPlane) Apply(action scenario.Action) error {
	switch a := action.(type) {
	case *scenario.Signal:
		return c.signal(c.process(a.Process), a.Type)
	case *scenario.Hold:
		c.process(a.Process).hold(a.Kinds)
	case *scenario.Release:
		c.process(a.Process).release(a)
	default:
		return fmt.Errorf("the virtual back end cannot apply a %T", action)
	}
	return nil
}

func (c *ControlPlane) Restore() {
	for _, p := range slices.SortedFunc(maps.Values(c.processes), byName) {
		p.release(&scenario.Release{Kinds: p.held})
		c.startOrResume(p)
	}
}

func (c *ControlPlane) signal(p *process, signal scenario.SignalType) error {
	switch {
	case !c.exists(p):
		return fmt.Errorf("%s has no machine", p.name)
	case signal == scenario.Stop:
		c.stop(p)
	case signal == scenario.Restart:
		c.stop(p)
		c.start(p)
	case !c.startOrResume(p):
		// With nothing to undo, start ends the wait for a crash, and resume that for a pause.
		for _, f := range p.faults {
			if signal == scenario.Start && f.Type == scenario.Crash || signal == scenario.Resume && f.Type == scenario.Pause {
				f.Disarmed = true
			}
		}
	}
	return nil
}

// startOrResume reports whether the process needed either.
func (c *ControlPlane) startOrResume(p *process) bool {
	switch {
	case p.paused:
		c.recordSignal(p, trace.Resume)
		for _, task := range p.blocked {
			c.sched.Wake(task)
		}
		p.paused, p.blocked = false, nil
	case !p.running() && c.exists(p):
		c.start(p)
	default:
		return false
	}
	return true
}

// untraced is true of a node's agent beside real ones, where it is only the container runtime.
func (c *ControlPlane) untraced(p *process) bool {
	return p.name.Kind == ref.KindAgent && len(c.world.Scenario.Agents) > 0
}

func (c *ControlPlane) recordSignal(p *process, t trace.Type) int {
	if c.untraced(p) {
		return c.trace.Cause
	}
	e := trace.Event{Cause: c.trace.Cause, Actor: p.name, Type: t}
	if n := c.nodeOf(p); n != nil {
		e.Node = n.Name()
	}
	return c.trace.Record(e)
}

func (c *ControlPlane) start(p *process) {
	started := c.recordSignal(p, trace.Start)
	if p.isCNI() {
		p.stopped = false
		c.listener.CNIStarted(p.name.Name, started)
	} else {
		p.instance = c.newInstance(p, started)
	}
}

func (c *ControlPlane) stop(p *process) {
	if p.running() {
		c.recordSignal(p, trace.Stop)
		c.kill(p)
	}
}

// kill ends every coroutine of a process, and an agent's CNI calls with it. If one of
// them is running, kill does not return, so that one goes last.
func (c *ControlPlane) kill(p *process) {
	in := p.instance
	p.instance, p.stopped, p.paused, p.blocked = nil, p.isCNI(), false, nil
	var tasks []*sched.Task
	if in != nil {
		p.death = in.end()
		tasks = append(tasks, in.task)
	}
	for _, j := range slices.Clone(c.jobs) {
		if j.process == p || in != nil && (j.agent == in || j.Sandbox.Node == in.node && !j.Sandbox.Gone) {
			j.end()
			j.Killed()
			tasks = append(tasks, j.task)
		}
	}
	current := c.sched.Current()
	for _, task := range tasks {
		if task != current {
			c.sched.Kill(task)
		}
	}
	if slices.Contains(tasks, current) {
		c.sched.Kill(current)
	}
}
