package explore

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// faultDuringWork chooses steps, arms a crash, a pause or a failure in a process that they
// will put to work, and then takes them.
func (g *generator) faultDuringWork(fault scenario.FaultType) {
	p := g.chooseWorkload(fault)
	if len(p.steps) == 0 {
		return
	}
	process, fired, rival := p.process, g.history.fired, g.rivalOf(p.steps[0], p.process)
	g.do("%s: %s%s", fault, process, g.faultOptions(fault, p))
	g.take(p.steps...)
	for try := 0; try < 2 && g.history.fired == fired; try++ {
		g.take(g.draw()...)
	}
	if g.history.fired == fired {
		return
	}
	if !g.isReal() || g.chance(60) {
		g.probe()
	}
	if !g.isReal() && (fault == scenario.Pause && g.chance(70) || g.chance(25)) {
		g.take(rival()...)
	} else {
		g.someTurns(0, 2)
	}
	switch fault {
	case scenario.Crash:
		g.finishPattern(untilStart, process)
	case scenario.Pause:
		g.finishPattern(untilResume, process)
	default:
		if g.chance(60) {
			g.wait(sim.Pick(g.Gen, "1s", "30s"))
			g.probe()
		}
	}
}

// pauseRepeatedly stops a process after every write or two of one piece of work, and
// probes each time. It finds a gap between two writes wherever that may be.
func (g *generator) pauseRepeatedly() {
	const mostStops = 8
	p := g.chooseWorkload(scenario.Pause)
	process := p.process
	if len(p.steps) == 0 || g.disturbed(untilResume, process) {
		return
	}
	g.do("pause: %s, nth: %d", process, g.between(1, 2))
	g.take(p.steps...)
	for stop := 1; g.disturbed(untilResume, process) && !g.ended; stop++ {
		g.probe()
		if stop < mostStops {
			g.do("pause: %s, nth: %d", process, g.between(1, 1+stop/2))
		}
		g.do("resume: %s", process)
	}
	if exists(g.World, g.scenario, process) {
		// This ends the wait for a write that never came.
		g.do("resume: %s", process)
	}
}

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

// faultOptions draws the options of a fault. Counting all writes reaches the common
// ones; naming a target reaches those that are few among many.
func (g *generator) faultOptions(fault scenario.FaultType, p workload) string {
	operation := "write"
	if g.chance(15) {
		operation = "read"
	}
	target, nth := ref.Ref{Kind: scenario.Any}, 1+g.Rand.IntN(1+g.Rand.IntN(10))
	switch {
	case p.process.Kind == ref.KindCNI && fault != scenario.FailCall && scenario.PluginsOf(g.scenario.Settings) != nil && g.chance(60):
		operation, target, nth = "write", ref.Ref{Kind: scenario.Plugin}, sim.Pick(g.Gen, 1, 2, 2, 3)
	case g.isReal():
		target, nth = cmp.Or(sim.Pick(g.Gen, g.history.written[p.process.Kind]...), target), sim.Pick(g.Gen, 1, 1, 1, 2, 3)
	case p.expected != nil:
		operation, target, nth = "write", p.expected.target, g.between(1, g.between(1, p.expected.most))
		if p.expected.read {
			operation = "read"
		}
	case operation == "read" && g.chance(70):
	case g.chance(30):
		target, nth = g.target(p.process), sim.Pick(g.Gen, 1, 1, 1, 2)
	default:
		nth = 1 + g.Rand.IntN(nth)
	}
	options := fmt.Sprintf(", %s: %s, nth: %d", operation, target, nth)
	if fault == scenario.FailCall {
		if operation == "write" {
			options += ", error: " + sim.Pick(g.Gen, "timeout", "lost-reply", "lost-reply", "conflict", "full")
		}
		options += sim.Pick(g.Gen, "", "", "", ", times: 2", ", times: 5", ", times: 20")
	}
	return options
}

// target draws a table or a kind, mostly one that such a process has written in this run.
func (g *generator) target(process ref.Ref) ref.Ref {
	if written := g.history.written[process.Kind]; len(written) > 0 && g.chance(70) {
		return sim.Pick(g.Gen, written...)
	}
	if process != ref.Operator && g.chance(60) {
		return ref.Table(sim.Pick(g.Gen, g.scenario.Language.TableNames()...))
	}
	return ref.API(sim.Pick(g.Gen, g.scenario.Language.KindNames()...))
}
