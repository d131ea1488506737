package kube

import (
	"slices"

	"github.com/netchurn/netchurn/internal/lab/apiproxy"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// among returns a test for the resources of some kinds. If those are all that the
// language has, it is true of every other resource as well.
func (c *ControlPlane) among(kinds []string) func(resource string) bool {
	all := !slices.ContainsFunc(c.world.Scenario.Language.KindNames(), func(kind string) bool { return !slices.Contains(kinds, kind) })
	return func(resource string) bool { return all || slices.Contains(kinds, c.mirror.targetOf(resource).Name) }
}

// setHeld changes a process's hold. Every event so far reaches its proxy first, and then
// prepare is called, unless it is nil or the process is not running.
func (c *ControlPlane) setHeld(p *process, kinds []string, prepare func(*instance)) error {
	p.held = kinds
	in := p.instance
	if in == nil {
		return nil
	}
	if err := in.awaitProxy(c.world.Context()); err != nil {
		return err
	}
	if c.drain(); prepare != nil {
		prepare(in)
	}
	in.proxy.SetHeld(c.among(kinds))
	return nil
}

func (c *ControlPlane) release(p *process, r *scenario.Release) error {
	released := func(kind string) bool { return slices.Contains(r.Kinds, kind) }
	if !slices.ContainsFunc(p.held, released) {
		return nil
	}
	was, kept, whole := p.held, p.held, r.Count == 0 && len(r.Objects) == 0
	if whole {
		kept = slices.DeleteFunc(slices.Clone(was), released)
	}
	chosen := c.among(slices.DeleteFunc(slices.Clone(was), func(kind string) bool { return !released(kind) }))
	return c.setHeld(p, kept, func(in *instance) {
		for _, resource := range in.status.Watched {
			if whole && in.status.Withheld && chosen(resource) {
				c.trace.Record(trace.Event{Cause: c.trace.Cause, Actor: p.name, Node: p.name.Name, Type: trace.Released, Target: c.mirror.targetOf(resource), Detail: r.As})
			}
		}
		switch r.As {
		case "coalesced":
			in.proxy.Coalesce(chosen)
		case "relist":
			in.proxy.Relist(chosen)
		}
		if !whole {
			in.proxy.Let(func(e apiproxy.Event) bool {
				object := ref.Ref{Kind: c.mirror.targetOf(e.Resource).Name, Name: e.Name}
				return chosen(e.Resource) && (len(r.Objects) == 0 || slices.Contains(r.Objects, object))
			}, r.Count)
		}
	})
}

func (c *ControlPlane) FollowReach() {
	c.ControlPlane.FollowReach()
	for _, in := range c.instances() {
		if reaches := c.world.ReachesAPI(c.nodeOf(in.process)); in.cutOff == reaches {
			in.cutOff, in.everCutOff = !reaches, true
			if err := in.proxy.SetReachable(reaches); err != nil {
				c.Abort(err)
			}
		}
	}
}
