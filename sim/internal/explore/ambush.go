package explore

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// ambush draws a cause for work first, then arms a crash, a pause or a failure in
// a process that will have to do that work, and then lets it come.
func (g *generator) ambush(verb string) {
	p := g.lieInWait()
	if len(p.steps) == 0 {
		return
	}
	process, fired := p.process, g.ledger.fired
	g.do("%s: %s%s", verb, process, g.trigger(verb, p))
	g.take(p.steps...)
	for try := 0; try < 2 && g.ledger.fired == fired; try++ {
		g.take(g.draw()...)
	}
	if g.ledger.fired == fired {
		return
	}
	if g.chance(60) {
		g.probe()
	}
	g.churn(0, 2)
	switch verb {
	case "crash":
		g.conclude("start", process)
	case "pause":
		g.conclude("resume", process)
	default:
		if g.chance(60) {
			g.do("advance: %s", sim.Pick(g.Gen, "1s", "30s"))
			g.probe()
		}
	}
}

// slowMotion stops a process after every write or two of one piece of work, and
// probes each time. It finds a gap between two writes wherever that may be.
func (g *generator) slowMotion() {
	const mostStops = 8
	p := g.lieInWait()
	process := p.process
	if len(p.steps) == 0 || g.troubled("resume", process) {
		return
	}
	g.do("pause: %s, nth: %d", process, g.between(1, 2))
	g.take(p.steps...)
	for stop := 1; g.troubled("resume", process) && !g.ended; stop++ {
		g.probe()
		if stop < mostStops {
			g.do("pause: %s, nth: %d", process, g.between(1, 1+stop/2))
		}
		g.do("resume: %s", process)
	}
	if exists(g.World, process) {
		// This ends the wait for a write that never came.
		g.do("resume: %s", process)
	}
}

// prey is a process, and steps that are likely to put it to work.
type prey struct {
	process string
	steps   []scenario.Step
	// expected is one of the writes that such steps caused before, if they ever came.
	expected *effect
}

// lieInWait has the invariant undisturbed learn what works, and then finds a prey.
func (g *generator) lieInWait() (p prey) {
	if g.World.Calm() && g.chance(70) {
		g.probe()
	}
	p.steps = g.provocation()
	if len(p.steps) > 0 && len(g.ledger.effectsOf(p.steps[len(p.steps)-1])) == 0 && g.chance(40) {
		// A rehearsal shows what the move has the processes write.
		g.take(p.steps...)
		p.steps = nil
		if g.last != nil && !g.ended {
			p.steps = g.parse(g.last.Make(g.Gen)...)
		}
	}
	if len(p.steps) == 0 {
		return p
	}
	// The steps before the chosen one only set the scene.
	chosen := max(g.Rand.IntN(len(p.steps)), g.Rand.IntN(len(p.steps)))
	g.take(p.steps[:chosen]...)
	p.steps = p.steps[chosen:]
	cast := castOf(p.steps[0], g.World)
	role := sim.Pick(g.Gen, roleOperator, roleAgent, rolePeer, roleCNI)
	if effects := g.ledger.effectsOf(p.steps[0]); len(effects) > 0 && g.chance(90) {
		p.expected = sim.Pick(g.Gen, effects...)
		role = p.expected.role
	}
	p.process = g.recruit(cast, role)
	return p
}

func (g *generator) provocation() []scenario.Step {
	if t := sim.Pick(g.Gen, g.ledger.troubles...); (t.verb == "start" || t.verb == "release") && g.chance(50) {
		return g.parse(t.verb + ": " + t.subject)
	}
	if g.chance(10) {
		return g.parse("restart: " + g.watcher())
	}
	var steps []scenario.Step
	moves := &g.changes
	if g.focus.total > 0 && g.chance(40) {
		moves = &g.focus
	}
	for range tries {
		if steps = g.drawFrom(moves); slices.ContainsFunc(steps, makesWork) {
			break
		}
	}
	// The work that tampering makes comes with the next sweep.
	if len(steps) == 1 && steps[0].Verb == "tamper" {
		g.take(steps...)
		return g.parse("advance: 5m")
	}
	return steps
}

func makesWork(step scenario.Step) bool {
	return step.Verb != "send" && step.Verb != "inject" && step.Verb != "probe"
}

// recruit returns the process that has a role in a step.
func (g *generator) recruit(c cast, role role) string {
	switch {
	case role == roleOperator || c.operator:
		return ref.Operator.Kind
	case role == roleCNI && c.pod != "":
		return "cni/" + c.pod
	case role == roleCNI && c.node != "":
		for _, pod := range g.World.Pods() {
			if pod.Node == c.node && g.chance(70) {
				return "cni/" + pod.Name
			}
		}
	}
	var peers []string
	for _, node := range g.World.Nodes() {
		if node.Name() != c.node {
			peers = append(peers, "agent/"+node.Name())
		}
	}
	switch {
	case c.node != "" && (role != rolePeer || len(peers) == 0):
		return "agent/" + c.node
	case len(peers) == 0:
		return ref.Operator.Kind
	}
	return sim.Pick(g.Gen, peers...)
}

// trigger draws the options of a fault. Counting all writes reaches the common
// ones; naming a target reaches those that are few among many.
func (g *generator) trigger(verb string, p prey) string {
	operation := "write"
	if verb != "fail" && g.chance(15) {
		operation = "read"
	}
	target, nth := scenario.Any, 1+g.Rand.IntN(1+g.Rand.IntN(10))
	switch {
	case operation == "read" && g.chance(70):
	case p.expected != nil:
		target, nth = p.expected.target, g.between(1, p.expected.most)
	case g.chance(30):
		target, nth = g.target(p.process), sim.Pick(g.Gen, 1, 1, 1, 2)
	default:
		nth = 1 + g.Rand.IntN(nth)
	}
	options := fmt.Sprintf(", %s: %s, nth: %d", operation, target, nth)
	if verb == "fail" {
		options += ", error: " + sim.Pick(g.Gen, "timeout", "lost-reply", "lost-reply", "conflict", "full")
		options += sim.Pick(g.Gen, "", "", "", ", times: 2", ", times: 5", ", times: 20")
	}
	return options
}

// target is mostly something that such a process has written in this run.
func (g *generator) target(process string) string {
	if written := whatOf(g.ledger.written, classOf(process)); len(written) > 0 && g.chance(70) {
		return sim.Pick(g.Gen, written...)
	}
	language := g.run.World().Scenario.Language
	if process != ref.Operator.Kind && g.chance(60) {
		return "table/" + sim.Pick(g.Gen, language.TableNames()...)
	}
	return "api/" + sim.Pick(g.Gen, language.KindNames()...)
}
