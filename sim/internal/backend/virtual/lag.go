package virtual

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

func (c *ControlPlane) Behind(name ref.Ref) world.Lag {
	p := c.processes[name]
	if p == nil {
		return world.Lag{Stopped: name.Kind != ref.KindCNI}
	}
	lag := world.Lag{Stopped: !p.running(), Paused: p.paused, Retrying: p.retries > 0, Busy: p.jobs > 0, Held: p.held}
	if in := p.instance; in != nil {
		// An instance is not behind while it runs itself, so that an observer of its writes can ask.
		lag.Retrying, lag.Busy = in.retries > 0, !in.idle && c.sched.Current() != in.task
		lag.CutOff = in.cutOff
	}
	return lag
}

func (c *ControlPlane) AllCaughtUp() bool {
	for _, p := range c.active {
		if c.exists(p) && !c.Behind(p.name).None() {
			return false
		}
	}
	return true
}

func (c *ControlPlane) Informed(name ref.Ref, kind string) bool {
	p := c.processes[name]
	if p == nil || p.instance == nil {
		return false
	}
	w := p.instance.watch(kind)
	return w == nil || !w.Behind()
}

func (c *ControlPlane) Backlogged() (names []ref.Ref) {
	for _, p := range c.active {
		if c.backlogged(p) && c.exists(p) {
			names = append(names, p.name)
		}
	}
	slices.SortFunc(names, ref.Ref.Compare)
	return names
}

// death is the state in which an instance ended.
type death struct {
	backlog bool
	// watched are the kinds that it watched, and version was the API's at the time.
	watched []string
	version int64
}

func (c *ControlPlane) backlogged(p *process) bool {
	switch {
	case p.isCNI():
		return p.jobs > 0 || p.retries > 0
	case p.instance != nil:
		return p.instance.backlogged()
	case p.death == nil:
		// Only the operator can be yet to start. It has missed everything, if any system has one.
		return slices.ContainsFunc(c.world.Systems(), func(s sim.System) bool { return s.Operator != nil })
	}
	return p.death.backlog || slices.ContainsFunc(p.death.watched, func(kind string) bool { return c.store.Version(kind) > p.death.version })
}

func (in *instance) backlogged() bool {
	return !in.idle || in.retries > 0 || slices.ContainsFunc(in.watches, func(w *watch) bool { return w.Behind() })
}
