package oracle

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// CheckInvariants checks the engine's own invariants of a moment, and then the systems'.
func (o *Oracle) CheckInvariants(when sim.When) error {
	if f := o.brokenInvariant(when); f != nil {
		f.AfterEachStep = when == sim.AfterStep
		return f
	}
	return nil
}

func (o *Oracle) brokenInvariant(when sim.When) (f *result.Failure) {
	switch when {
	case sim.AfterStep:
		f = o.violation(scenario.UniqueAddress, o.uniqueAddresses)
	case sim.Converged:
		f = o.violation(scenario.NoLeaks, o.noSandboxLeaks)
	}
	systems := o.world.Systems()
	for i := 0; f == nil && i < len(systems); i++ {
		for j, invariant := range systems[i].Invariants {
			if invariant.When != when {
				continue
			}
			if f = o.violation(invariant.Name, func() error { return invariant.Check(o.world) }); f != nil {
				f.Origin = fmt.Sprintf("%s %d", systems[i].Name, j)
				break
			}
		}
	}
	return f
}

// Leaks returns the defects behind all that breaks no-leaks in a converged cluster.
func (o *Oracle) Leaks() (defects result.Defects) {
	for _, s := range o.world.Systems() {
		for _, invariant := range s.Invariants {
			if invariant.Name != scenario.NoLeaks || invariant.When != sim.Converged || o.Allowed(scenario.NoLeaks) {
				continue
			}
			if found, ok := errors.AsType[*result.DefectError](invariant.Check(o.world)); ok {
				defects = defects.With(found.Defects...)
			}
		}
	}
	return defects
}

// violation returns nil if the check passes, or if the scenario allows its invariant.
func (o *Oracle) violation(invariant string, check func() error) *result.Failure {
	if o.Allowed(invariant) {
		return nil
	}
	err := check()
	if err == nil {
		return nil
	}
	f := &result.Failure{Symptom: invariant, Problem: err.Error()}
	addNamed(f, err)
	return f
}

// uniqueAddresses looks at the pods that have changed, since one of two that clash must have.
func (o *Oracle) uniqueAddresses() error {
	names, now := o.world.ChangedPods(o.podsChecked)
	if !slices.ContainsFunc(names, func(name string) bool { return o.addressClash(o.world.FindPod(name)) != nil }) {
		o.podsChecked = now
		return nil
	}
	// The report begins with the first pod by name.
	for _, p := range o.world.AllPods() {
		if err := o.addressClash(p); err != nil {
			return err
		}
	}
	return nil
}

// addressClash finds another pod with an address of p, which may be nil.
func (o *Oracle) addressClash(p *world.Pod) error {
	if p == nil {
		return nil
	}
	for _, addr := range []netip.Addr{p.IP, p.IPv6} {
		for _, sb := range o.world.SandboxesWith(addr) {
			if other := sb.Owner; other != nil && other != p && other.Running && other.Network == p.Network {
				return &sim.AtObjects{
					Objects: []*seam.Object{p.Object, o.world.Get(seam.KindNode, p.Node), other.Object, o.world.Get(seam.KindNode, other.Node)},
					Problem: fmt.Sprintf("pod/%s on node/%s and pod/%s on node/%s both have %s", p.Name, p.Node, other.Name, other.Node, addr),
				}
			}
		}
	}
	return nil
}

func (o *Oracle) noSandboxLeaks() error {
	for _, n := range o.world.Machines() {
		for _, sb := range n.Sandboxes {
			if sb.Owner == nil {
				problem := "outlives its pod"
				if sb.Dead {
					problem = "is dead and not torn down"
				}
				return &sim.Involving{
					Err:     &sim.AtRow{Node: n.Name(), Table: "links", Key: sb.ID, Problem: problem + ", since DEL does not succeed: " + sb.LastError},
					Objects: []*seam.Object{n.Object(), sb.Object},
				}
			}
		}
	}
	return nil
}

// CheckQuiet is the invariant quiet: the events of a converged cluster have no write,
// but for the removal of rows that age out.
func (o *Oracle) CheckQuiet(events []trace.Event) error {
	for i := range events {
		e := &events[i]
		if !e.IsWrite() || e.Type == trace.Remove && o.world.Scenario.Language.Tables[e.Target.Name].Expiring {
			continue
		}
		f := &result.Failure{
			Symptom: scenario.Quiet, Origin: e.Actor.Kind + " " + e.Target.String(),
			Problem: fmt.Sprintf("in a converged cluster, %s %s", e.Actor, e.Text()),
		}
		if e.Target.Kind == ref.KindTable {
			f.WrongRow = result.Row{Node: e.Node, Table: e.Target.Name, Key: e.Key}
			f.Rows = []result.Row{f.WrongRow}
		} else {
			f.Objects = []ref.Ref{e.Actor, e.Object()}
		}
		return f
	}
	return nil
}
