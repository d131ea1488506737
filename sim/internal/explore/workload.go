package explore

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// workload is a process, and steps that are likely to put it to work.
type workload struct {
	process ref.Ref
	steps   []scenario.Step
	// expected is one of the operations that such steps caused before, if they ever came.
	expected *effect
}

// chooseWorkload returns a workload, which has no steps if no change makes sense now. It
// mostly probes first, so that the invariant undisturbed knows which paths work.
func (g *generator) chooseWorkload(fault scenario.FaultType) (p workload) {
	if g.World.Calm() && g.chance(70) {
		g.probe()
	}
	p.steps = g.drawWork()
	if !g.isReal() && len(p.steps) > 0 && len(g.effectsOf(p.steps[len(p.steps)-1])) == 0 && g.chance(40) {
		// Taking the move once with no fault shows what it causes.
		g.take(p.steps...)
		p.steps = nil
		if g.last != nil && !g.ended {
			p.steps = g.make(g.last)
		}
	}
	if len(p.steps) == 0 {
		return p
	}
	// The steps before the chosen one are taken before the fault is armed.
	var work weighted[int]
	for i, step := range p.steps {
		work.add(i, g.workOf(step))
	}
	chosen := work.draw(g.Gen)
	g.take(p.steps[:chosen]...)
	p.steps = p.steps[chosen:]
	role := sim.Pick(g.Gen, roleOperator, roleAgent, rolePeer, roleCNI)
	if effects := g.effectsOf(p.steps[0]); len(effects) > 0 && g.chance(95) {
		p.expected = g.drawEffect(effects, fault)
		role = p.expected.role
	}
	if g.isReal() {
		p.process, p.expected = g.realProcessFor(p.steps[0]), nil
		return p
	}
	if p.process = g.processFor(p.steps[0], role); p.process == ref.Operator && role != roleOperator {
		// The write is that of a node's process, and may be to a table, which the operator lacks.
		p.expected = nil
	}
	return p
}

// muchWork is the number of effects from which a step is always worth a fault.
const muchWork = 10

// workOf counts the sorts of write that such a step has caused. One that has not been seen may cause many.
func (g *generator) workOf(step scenario.Step) int {
	known := g.effectsOf(step)
	if len(known) == 0 {
		return muchWork
	}
	writes := 1
	for _, e := range known {
		if !e.read {
			writes += min(e.most, 3)
		}
	}
	return writes
}

// effectsOf returns what such a step has caused in this run, or else in earlier ones.
func (g *generator) effectsOf(step scenario.Step) []effect {
	own, learnt := g.history.effects[typeOf(step)], g.learnt[typeOf(step)]
	if len(learnt) == 0 || len(own) > 0 && g.chance(85) {
		return own
	}
	return learnt
}

// drawEffect first draws the sort of operation. A crash before a read is no other than one before the
// next write, and a pause matters most where another process can come between, which is at the API.
func (g *generator) drawEffect(all []effect, fault scenario.FaultType) *effect {
	read := fault != scenario.Crash && g.chance(25)
	inAPI := fault == scenario.Pause && g.chance(50)
	suited := slices.DeleteFunc(slices.Clone(all), func(e effect) bool { return e.read != read || inAPI && e.target.Kind != ref.KindAPI })
	if len(suited) == 0 {
		suited = all
	}
	return new(sim.Pick(g.Gen, suited...))
}

// drawWork returns steps that give some process work, without taking them.
func (g *generator) drawWork() []scenario.Step {
	if t := sim.Pick(g.Gen, g.history.disturbances...); (t.until == untilStart || t.until == untilRelease) && g.chance(50) {
		return g.parse(fmt.Sprintf("%s: %s", t.until, t.subject))
	}
	switch n := g.Rand.IntN(100); {
	case len(g.borrowed) > 0:
	case n < 10:
		return g.parse("restart: " + g.watcher().String())
	case n < 16 && !g.isReal():
		return g.parse("advance: 5m")
	case n < 36 && !g.isReal() && !g.story.Slow && len(g.World.Pods()) <= g.maxPods:
		// Work for one pod must spare those that share its node and its network.
		if model := sim.Pick(g.Gen, g.peersOf("")...); model != nil && g.takesPods(model.Node) {
			return g.parse(g.siblingOf(model, model.Node)...)
		}
	}
	var steps []scenario.Step
	moves := &g.changes
	if g.focus.total > 0 && (g.chance(50) || g.story.Slow) {
		moves = &g.focus
	}
	for range tries {
		// The more a step is known to cause, the likelier it is kept.
		steps = g.drawFrom(moves)
		if slices.ContainsFunc(steps, func(s scenario.Step) bool { return makesWork(s) && (g.isReal() || g.Rand.IntN(muchWork) < g.workOf(s)) }) {
			break
		}
	}
	// The work that tampering makes comes with the next sweep.
	if len(steps) == 1 && steps[0].Verb == "tamper" && !g.isReal() {
		g.take(steps...)
		return g.parse("advance: 5m")
	}
	return steps
}

func makesWork(step scenario.Step) bool {
	return step.Verb != "send" && step.Verb != "inject" && step.Verb != "probe"
}

// processFor returns a process that has a role in a step, or else the nearest to that.
func (g *generator) processFor(step scenario.Step, role role) ref.Ref {
	node, pod := locate(step, g.World)
	switch {
	case role == roleOperator || lastOf(step).Subject == ref.Operator:
		return ref.Operator
	case role == roleCNI && pod != "":
		return ref.CNI(pod)
	case role == roleCNI && node != "":
		for _, p := range g.World.Pods() {
			if p.Node == node && g.chance(70) {
				return ref.CNI(p.Name)
			}
		}
	}
	peers := slices.DeleteFunc(slices.Clone(g.World.Nodes()), func(n sim.Node) bool { return n.Name() == node })
	switch {
	case node != "" && (role != rolePeer || len(peers) == 0):
		return ref.Agent(node)
	case len(peers) == 0:
		return ref.Operator
	}
	return ref.Agent(sim.Pick(g.Gen, peers...).Name())
}
