package explore

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/sim/scenario"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// ambush draws a cause for work first, then arms a crash, a pause or a failure in
// a process that will have to do that work, and then lets it come.
func (g *generator) ambush(verb string) {
	process, provocation := g.lieInWait()
	if len(provocation) == 0 {
		return
	}
	fired := g.ledger.fired
	g.do("%s: %s%s", verb, process, g.trigger(verb, process))
	g.take(provocation...)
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
	process, provocation := g.lieInWait()
	if len(provocation) == 0 || g.troubled("resume", process) {
		return
	}
	g.do("pause: %s, nth: %d", process, g.between(1, 2))
	g.take(provocation...)
	for stop := 1; g.troubled("resume", process) && !g.ended; stop++ {
		g.probe()
		if stop < mostStops {
			g.do("pause: %s, nth: %d", process, g.between(1, 1+stop/2))
		}
		g.do("resume: %s", process)
	}
}

// lieInWait returns a process, and steps that are likely to put it to work. It
// has the invariant undisturbed learn what works beforehand.
func (g *generator) lieInWait() (process string, provocation []scenario.Step) {
	if g.World.Calm() && g.chance(70) {
		g.probe()
	}
	process, provocation = g.provocation()
	// A file may only name a process that it creates, and any step may be its last.
	for len(provocation) > 1 && !g.known(process) && !creates(provocation[0], process) {
		g.take(provocation[0])
		provocation = provocation[1:]
	}
	return process, provocation
}

func (g *generator) known(process string) bool {
	if classOf(process) == "cni" {
		return g.World.Pod(nameOf(process)) != nil
	}
	return exists(g.World, process)
}

func creates(step scenario.Step, process string) bool {
	return slices.Contains(processesOf(step), process)
}

func (g *generator) provocation() (process string, steps []scenario.Step) {
	if t := sim.Pick(g.Gen, g.ledger.troubles...); (t.verb == "start" || t.verb == "release") && g.chance(50) {
		return t.subject, g.parse(t.verb + ": " + t.subject)
	}
	process = g.watcher()
	if g.chance(12) {
		return process, g.parse(sim.Pick(g.Gen, "restart: "+process, "advance: 5m"))
	}
	steps = g.draw()
	var named []string
	for _, step := range steps {
		named = append(named, processesOf(step)...)
	}
	if len(named) > 0 && g.chance(45) {
		process = sim.Pick(g.Gen, named...)
	}
	return process, steps
}

// processesOf returns the processes that belong to what a step creates or removes.
func processesOf(step scenario.Step) (processes []string) {
	if together, ok := step.Action.(*scenario.Together); ok {
		for _, inner := range together.Steps {
			processes = append(processes, processesOf(inner)...)
		}
	}
	switch class := classOf(step.Subject); {
	case class == seam.KindPod && slices.Contains([]string{"create", "delete", "cni"}, step.Verb):
		return []string{"cni/" + nameOf(step.Subject)}
	case class == seam.KindNode && step.Verb != "delete":
		return []string{"agent/" + nameOf(step.Subject)}
	}
	return processes
}

// trigger draws the options of a fault. Counting all writes reaches the common
// ones; naming a target reaches those that are few among many.
func (g *generator) trigger(verb, process string) string {
	operation := "write"
	if verb != "fail" && g.chance(15) {
		operation = "read"
	}
	target, nth := scenario.Any, 1+g.Rand.IntN(1+g.Rand.IntN(10))
	if g.chance(55) {
		target, nth = g.target(process), sim.Pick(g.Gen, 1, 1, 1, 1, 2, 2, 3)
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
	if written := whatOf(g.ledger.written, classOf(process)); len(written) > 0 && g.chance(90) {
		return sim.Pick(g.Gen, written...)
	}
	language := g.run.Scenario.Language
	if process != scenario.Operator && g.chance(60) {
		return "table/" + sim.Pick(g.Gen, language.TableNames()...)
	}
	return "api/" + sim.Pick(g.Gen, language.KindNames()...)
}
