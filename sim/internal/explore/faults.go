package explore

import (
	"cmp"
	"fmt"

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

// mostRepeats bounds the faults that one piece of work meets.
const mostRepeats = 8

// pauseRepeatedly stops a process after every write or two of one piece of work, and
// probes each time. It finds a gap between two writes wherever that may be.
func (g *generator) pauseRepeatedly() {
	p := g.chooseWorkload(scenario.Pause)
	process := p.process
	if len(p.steps) == 0 || g.disturbed(untilResume, process) {
		return
	}
	rival := g.rivalOf(p.steps[0], process)
	g.do("pause: %s, nth: %d", process, g.between(1, 2))
	g.take(p.steps...)
	for stop := 1; g.disturbed(untilResume, process) && !g.ended; stop++ {
		if g.probe(); g.chance(15) {
			g.take(rival()...)
		}
		if stop < mostRepeats {
			g.do("pause: %s, nth: %d", process, g.between(1, 1+stop/2))
		}
		g.do("resume: %s", process)
	}
	if exists(g.World, g.scenario, process) {
		// This ends the wait for a write that never came.
		g.do("resume: %s", process)
	}
}

// faultRepeatedly has one piece of work meet a crash or a failure again and again, each time a little
// later, and so finds a bad place for one wherever that may be.
func (g *generator) faultRepeatedly(fault scenario.FaultType) {
	p := g.chooseWorkload(fault)
	if len(p.steps) == 0 {
		return
	}
	options, reads := "", fault == scenario.FailCall && g.chance(25)
	if reads {
		options = ", read: any"
	} else if fault == scenario.FailCall && g.chance(30) {
		options = ", error: lost-reply"
	}
	nth, fired := g.between(1, 3), g.history.fired
	g.do("%s: %s, nth: %d%s", fault, p.process, nth, options)
	g.take(p.steps...)
	for round := 1; round <= mostRepeats && g.history.fired > fired && !g.ended; round++ {
		if fired = g.history.fired; g.chance(50) {
			g.probe()
		}
		// A CNI call begins anew, and so does reading. Writing goes on where it was.
		if p.process.Kind == ref.KindCNI || reads {
			nth += g.between(1, 2)
		} else {
			nth = sim.Pick(g.Gen, 2, 2, 3)
		}
		if round < mostRepeats && exists(g.World, g.scenario, p.process) {
			g.do("%s: %s, nth: %d%s", fault, p.process, nth, options)
		}
		if fault == scenario.Crash {
			g.endDisturbance(untilStart, p.process)
		} else {
			g.wait("30s")
		}
	}
	g.probe()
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
