package explore

import (
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// draw returns the steps of a change that makes sense now, without taking them.
func (g *generator) draw() []scenario.Step { return g.drawFrom(&g.changes) }

func (g *generator) drawFrom(moves *weighted[*sim.Move]) []scenario.Step {
	for try := 0; try < tries && !g.ended; try++ {
		// Many faults need one thing done twice.
		if g.last == nil || try > 0 || !g.chance(15) {
			g.last = moves.draw(g.Gen)
		}
		if steps := g.withinPodLimit(g.last.Make(g.Gen)); len(steps) > 0 {
			return steps
		}
	}
	return nil
}

// withinPodLimit parses a move's steps, unless their pods would not fit. Now and then it
// deletes a pod instead, so that pods keep coming and going.
func (g *generator) withinPodLimit(texts []string) []scenario.Step {
	steps := g.parse(texts...)
	switch more := morePods(steps); {
	case more <= 0 || len(g.World.Pods())+more <= g.maxPods:
		return steps
	case g.chance(30):
		return g.parse(deletePod(g.Gen)...)
	}
	return nil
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
