package explore

import (
	"cmp"
	"math/rand/v2"
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// draw returns the steps of a change that makes sense now, without taking them.
func (g *generator) draw() []scenario.Step { return g.drawFrom(&g.changes) }

func (g *generator) drawFrom(moves *weighted[*sim.Move]) []scenario.Step {
	for try := 0; try < tries && !g.ended; try++ {
		seed := g.Rand.Uint32()
		switch {
		case len(g.borrowed) > 0:
			g.last, seed, g.borrowed = cmp.Or(g.moveNamed(g.borrowed[0].Move), moves.draw(g.Gen)), g.borrowed[0].Seed, g.borrowed[1:]
		case g.last == nil || try > 0 || !g.chance(15): // Many faults need one thing done twice.
			g.last = moves.draw(g.Gen)
		}
		if steps := g.withinPodLimit(g.makeWith(g.last, seed)); len(steps) > 0 {
			g.story.Changes = append(g.story.Changes, change{len(g.draft.steps), g.last.Name, seed})
			return steps
		}
	}
	return nil
}

// makeWith has a move draw from a stream of its own, so that another run can make it alike.
func (g *generator) makeWith(move *sim.Move, seed uint32) []scenario.Step {
	own := g.Rand
	g.Rand = rand.New(rand.NewPCG(uint64(seed), 0))
	steps := g.make(move)
	g.Rand = own
	for i := range steps {
		steps[i] = g.withBoundary(steps[i])
	}
	return g.inEitherOrder(steps)
}

// inEitherOrder now and then has a move's objects come before those that they name.
func (g *generator) inEitherOrder(steps []scenario.Step) []scenario.Step {
	if len(steps) > 1 && !g.isReal() && g.chance(15) && !slices.ContainsFunc(steps, needsOrder) {
		slices.Reverse(steps)
	}
	return steps
}

// needsOrder is false only of a create, and not of a node's, since no pod can come before its node.
func needsOrder(s scenario.Step) bool { return s.Verb != "create" || s.Subject.Kind == seam.KindNode }

// withinPodLimit returns a move's steps, unless their pods would not fit. Now and then it
// deletes a pod instead, so that pods keep coming and going.
func (g *generator) withinPodLimit(steps []scenario.Step) []scenario.Step {
	switch more := morePods(steps); {
	case more <= 0 || len(g.World.Pods())-min(g.pendingPods(), sparePods)+more <= g.maxPods:
		return steps
	case g.chance(30):
		return g.parse(deletePod(g.Gen)...)
	}
	return nil
}

// sparePods is how many pending pods do not count towards the limit, since no probe sends to them.
const sparePods = 2

func (g *generator) pendingPods() (n int) {
	for _, pod := range g.World.Pods() {
		if !pod.Running {
			n++
		}
	}
	return n
}

// morePods is the number of pods that steps create, less those that they may remove.
func morePods(steps []scenario.Step) (n int) {
	for _, step := range steps {
		switch action := step.Action.(type) {
		case *scenario.Together:
			n += morePods(action.Steps)
		case *scenario.Create:
			if action.Object.Kind == seam.KindPod {
				n++
			}
		case *scenario.Finish:
			n--
		case *scenario.Delete:
			if action.Object.Kind == seam.KindPod || action.Object.Kind == seam.KindNode {
				n--
			}
		}
	}
	return n
}
