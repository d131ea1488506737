package explore

import (
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

func (g *generator) createPod(sim.Gen) []string {
	node := g.Node()
	// Prefer a node that has no pod, since probes do not test such a node.
	for range g.Rand.IntN(5) {
		if slices.ContainsFunc(g.World.Pods(), func(p *sim.Pod) bool { return p.Node == node }) {
			node = g.Node()
		}
	}
	return g.podOrSibling(node)
}

// podOrSibling often gives a new pod the network and other named things of one that runs. Siblings
// share the most, and a fault shows only where pods can talk.
func (g *generator) podOrSibling(node string) []string {
	model := sim.Pick(g.Gen, g.World.Pods()...)
	if model == nil || !model.Running || node == "" || g.isReal() || g.chance(55) {
		return g.podOn(node)
	}
	return g.siblingOf(model, node)
}

func (g *generator) takesPods(node string) bool {
	o := g.World.Get(seam.KindNode, node)
	return o != nil && !o.Terminating && g.World.Node(node) != nil
}

func (g *generator) siblingOf(model *sim.Pod, node string) []string {
	name := g.FreePod()
	if name == "" {
		return nil
	}
	sibling := newStep("create", ref.Pod(name))
	for _, e := range yamldoc.EncodeSet(scenario.Pointers(model.Object.Spec)...).Entries {
		if e.Value.Kind == yamldoc.Scalar && g.namesObject(e.Key, e.Value.Text) {
			sibling = sibling.With(e.Key, e.Value)
		}
	}
	return []string{inside(sibling.With("node", yamldoc.Text(node)))}
}

func (g *generator) namesObject(kind, name string) bool {
	return g.scenario.Language.Kinds[kind] != nil && g.World.Get(kind, name) != nil
}

// podOn borrows a pod from a move of the run's system, or else makes a plain one.
func (g *generator) podOn(node string) []string {
	pod := g.FreePod()
	if pod == "" || node == "" {
		return nil
	}
	for try, focusPodChance := 0, g.chance(g.focusPodChance); focusPodChance && try < tries; try++ {
		if steps := g.createsOf(g.focus.draw(g.Gen)); endsWithPod(steps) {
			values := scenario.Values(steps).Items
			values[len(values)-1] = values[len(values)-1].With("node", yamldoc.Text(node))
			return insides(values)
		}
	}
	return step("create: pod/%s, node: %s", pod, node)
}

// endsWithPod reports whether the last step, and no other, is about a pod.
func endsWithPod(steps []scenario.Step) bool {
	return len(steps) > 0 && slices.IndexFunc(steps, func(s scenario.Step) bool { return s.Subject.Kind == ref.KindPod }) == len(steps)-1
}

// strangerOn is the opposite of a sibling: if a few draws allow, a pod that names other objects than the
// given fields do. What is handed from one tenant to another is what must not be shared.
func (g *generator) strangerOn(node string, fields *yamldoc.Value) (steps []scenario.Step) {
	isOther := func(e yamldoc.Entry) bool {
		theirs := fields.Get(e.Key)
		return e.Key != ref.KindNode && g.scenario.Language.Kinds[e.Key] != nil && (theirs == nil || theirs.Text != e.Value.Text)
	}
	for range tries / 2 {
		if steps = g.parse(g.podOn(node)...); len(steps) == 0 || slices.ContainsFunc(steps[len(steps)-1].Value.Entries, isOther) {
			break
		}
	}
	return steps
}

// changeAndUse changes an object that pods can name, and then creates pods that do. A wrong
// change may show only once something new rests on it.
func (g *generator) changeAndUse() {
	canBeNamed := func(kind string) bool {
		return kind != ref.KindNode && g.scenario.Language.Kinds[seam.KindPod].HasField(kind)
	}
	moves := []*sim.Move{g.moveNamed(moveShorten), g.moveNamed(moveBoundary), g.moveNamed(moveShorten)}
	for range 2 * tries {
		move := sim.Pick(g.Gen, moves...)
		if g.focus.total > 0 && g.chance(70) {
			move = g.focus.draw(g.Gen)
		}
		steps := g.make(move)
		if len(steps) != 1 || steps[0].Verb == "create" || !canBeNamed(steps[0].Subject.Kind) {
			continue
		}
		g.take(steps...)
		for range g.between(1, 2) {
			if pod, node := g.FreePod(), g.Node(); pod != "" && node != "" && len(g.World.Pods()) <= g.maxPods+1 {
				// A field with the name of a kind may be for something else, and then there is no step.
				g.take(g.parseCreates(step("create: pod/%s, node: %s, %s: %s", pod, node, steps[0].Subject.Kind, steps[0].Subject.Name))...)
			}
		}
		g.probe()
		return
	}
	g.take(g.draw()...)
}
