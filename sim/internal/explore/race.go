package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// rivalOf returns a function that draws a change which may compete with a step for what a process
// keeps: another pod comes to the node or leaves it, or the step's move is made again.
func (g *generator) rivalOf(step scenario.Step, process ref.Ref) func() []scenario.Step {
	move := g.last
	node, _ := locate(step, g.World)
	if process.Kind == ref.KindAgent {
		node = process.Name
	}
	return func() []scenario.Step {
		local := slices.DeleteFunc(slices.Clone(g.World.Pods()), func(p *sim.Pod) bool { return p.Node != node || len(p.Object.Finalizers) > 0 })
		switch n := g.Rand.IntN(10); {
		case n < 6 && g.takesPods(node) && len(g.World.Pods()) <= g.maxPods+1:
			if step.Verb == "create" && g.chance(60) {
				return g.strangerOn(node, step.Value)
			}
			return g.parse(g.podOrSibling(node)...)
		case n < 8 && len(local) > 0:
			return g.parse("delete: pod/" + sim.Pick(g.Gen, local...).Name)
		case move != nil:
			return g.withinPodLimit(g.make(move))
		}
		return nil
	}
}

// race applies changes that were each drawn with no knowledge of the others. Half of the time
// they are rivals of the first.
func (g *generator) race() { g.raceOf(g.draw, g.between(2, 4)) }

func (g *generator) raceOf(draw func() []scenario.Step, changes int) {
	var subjects []ref.Ref
	var first, last []*yamldoc.Value
	for range changes {
		steps := draw()
		// What a pod needs is created ahead of the race.
		if len(last) == 0 && len(steps) > 1 && endsWithPod(steps) && !slices.ContainsFunc(steps, func(s scenario.Step) bool { return s.Verb != "create" || slices.Contains(subjects, s.Subject) }) {
			g.take(steps[:len(steps)-1]...)
			steps = steps[len(steps)-1:]
		}
		if len(steps) != 1 || !slices.Contains([]string{"create", "update", "delete", "cni", "kill", "finish"}, steps[0].Verb) {
			continue
		}
		step := steps[0]
		isNode := step.Subject.Kind == ref.KindNode
		// Two changes of nodes could give both the same address.
		if slices.Contains(subjects, step.Subject) || isNode && len(last) > 0 {
			continue
		}
		if subjects = append(subjects, step.Subject); len(subjects) == 1 && !g.isReal() && g.chance(50) {
			draw = g.rivalOf(step, ref.Ref{})
		}
		// A node takes its pods with it, so it goes after the steps that name them.
		if isNode {
			last = append(last, step.Value)
		} else {
			first = append(first, step.Value)
		}
	}
	if g.chance(30) {
		first = append(first, newStep("restart", g.watcher()))
	}
	if all := slices.Concat(first, last); len(all) > 0 {
		g.take(g.stepsOf(yamldoc.NewMap().With("together", yamldoc.NewList(all...)))...)
	}
}
