package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// A search of real agents has hundreds of runs, not thousands, so it cannot wait for a
// disturbance and a change to meet by chance. Here the change is drawn first, and the
// disturbance is of a process that will hear of it.

// aim is a process, and the kinds that it watches among those that some steps change.
type aim struct {
	process ref.Ref
	kinds   []string
}

// disturbAChange takes steps while a process that they concern is behind, down or failing.
func (g *generator) disturbAChange(steps []scenario.Step) {
	target, found := g.aimAt(steps)
	if !found {
		g.take(steps...)
		return
	}
	switch process, n := target.process, g.Rand.IntN(100); {
	case n < 30:
		g.do("hold: %s, kinds: [%s]", process, sim.Pick(g.Gen, target.kinds...))
		g.take(steps...)
		g.finishPattern(untilRelease, process)
	case n < 42:
		g.do("hold: %s", process)
		g.take(steps...)
		g.finishPattern(untilRelease, process)
	case n < 72:
		g.do("stop: %s", process)
		g.take(steps...)
		g.finishPattern(untilStart, process)
	case n < 79:
		g.armDuring(scenario.Crash, process, steps)
		g.finishPattern(untilStart, process)
	default:
		g.armDuring(scenario.FailCall, process, steps)
	}
}

// armDuring arms a fault just before the first step that the process will hear of.
func (g *generator) armDuring(fault scenario.FaultType, process ref.Ref, steps []scenario.Step) {
	first := slices.IndexFunc(steps, func(step scenario.Step) bool { return len(g.heardBy(process, step)) > 0 })
	g.take(steps[:first]...)
	g.do("%s: %s%s", fault, process, g.faultOptions(fault, workload{process: process}))
	g.take(steps[first:]...)
}

// aimAt draws a process that will hear of the steps, if possible on a node that they leave alone.
func (g *generator) aimAt(steps []scenario.Step) (_ aim, found bool) {
	var all, bystanders []aim
	for _, process := range g.realProcesses() {
		a, concerned := aim{process: process}, false
		for _, step := range steps {
			for _, kind := range g.heardBy(process, step) {
				include(&a.kinds, kind)
			}
			concerned = concerned || slices.Contains(subjectsOf(step), ref.Node(process.Name))
		}
		if len(a.kinds) == 0 {
			continue
		}
		all = append(all, a)
		if !concerned {
			bystanders = append(bystanders, a)
		}
	}
	if len(bystanders) > 0 && g.chance(85) {
		all = bystanders
	}
	return sim.Pick(g.Gen, all...), len(all) > 0
}

func (g *generator) realProcesses() (all []ref.Ref) {
	for _, node := range g.World.Nodes() {
		all = append(all, g.scenario.ProcessesOn(node.Name())...)
	}
	return append(all, g.scenario.ProcessesOnce()...)
}

// heardBy returns the kinds that a step changes, and that such a process was seen to watch.
func (g *generator) heardBy(process ref.Ref, step scenario.Step) (kinds []string) {
	if !makesWork(step) {
		return nil
	}
	for _, subject := range subjectsOf(step) {
		changed := []string{subject.Kind}
		if subject.Kind == ref.KindService || subject.Kind == ref.KindPod && len(g.World.List(ref.KindService)) > 0 {
			changed = append(changed, ref.KindEndpointSlice)
		}
		for _, kind := range changed {
			if g.history.watches(process, ref.Ref{Kind: kind, Name: subject.Name}) {
				include(&kinds, kind)
			}
		}
	}
	return kinds
}

func subjectsOf(step scenario.Step) (all []ref.Ref) {
	together, ok := step.Action.(*scenario.Together)
	if !ok {
		return []ref.Ref{step.Subject}
	}
	for _, inner := range together.Steps {
		all = append(all, subjectsOf(inner)...)
	}
	return all
}
