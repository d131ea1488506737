package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// changeMoves are the changes that every cluster can undergo, besides nodeMoves.
func (g *generator) changeMoves() []sim.Move {
	return []sim.Move{
		{Name: "delete a pod", Weight: 5, Make: deletePod},
		{Name: "replace a pod", Weight: 3, Make: g.replacePod},
		{Name: "create an object again", Weight: 3, Make: g.createAgain},
		{Name: "repeat a CNI call", Weight: 2, Make: g.repeatCall},
		{Name: "advance", Weight: 3, Make: advance},
	}
}

func step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func (g *generator) createPod(sim.Gen) []string {
	node := g.Node()
	// A node with no pod shows nothing.
	for range g.Rand.IntN(5) {
		if slices.ContainsFunc(g.World.Pods(), func(p *sim.Pod) bool { return p.Node == node }) {
			node = g.Node()
		}
	}
	return g.podOn(node)
}

// podOn borrows a pod from a move of the run's system, or else makes a plain one.
func (g *generator) podOn(node string) []string {
	pod := g.FreePod()
	if pod == "" || node == "" {
		return nil
	}
	for try, native := 0, g.chance(g.native); native && try < tries; try++ {
		texts := g.focus.draw(g.Gen).Make(g.Gen)
		if !onlyCreates(texts) || !createsPod(texts) {
			continue
		}
		last := len(texts) - 1
		if create, err := parseFlow(texts[last]); err == nil {
			return append(texts[:last:last], inside(create.With("node", yamldoc.Text(node))))
		}
	}
	return step("create: pod/%s, node: %s", pod, node)
}

func onlyCreates(texts []string) bool {
	return len(texts) > 0 && !slices.ContainsFunc(texts, func(text string) bool { return !strings.HasPrefix(text, "create: ") })
}

// createsPod reports whether the last step, and no other, creates a pod.
func createsPod(texts []string) bool {
	return slices.IndexFunc(texts, func(text string) bool { return strings.HasPrefix(text, "create: pod/") }) == len(texts)-1
}

// livePod returns a pod that goes as soon as it is deleted, or nil.
func livePod(g sim.Gen) *sim.Pod {
	if pod := sim.Pick(g, g.World.Pods()...); pod != nil && len(pod.Object.Finalizers) == 0 {
		return pod
	}
	return nil
}

func deletePod(g sim.Gen) []string {
	pod := livePod(g)
	if pod == nil || len(g.World.Pods()) <= g.Rand.IntN(3) {
		return nil
	}
	return step("delete: pod/%s", pod.Name)
}

// replacePod gives a pod's name to another, often on another node.
func (g *generator) replacePod(sim.Gen) []string {
	old, texts := livePod(g.Gen), g.podOn(g.Node())
	if old == nil || len(texts) != 1 {
		return nil
	}
	_, fields, _ := strings.Cut(texts[0], ",")
	return oneOrTwo(g.Gen, "delete: pod/"+old.Name, "create: pod/"+old.Name+","+fields)
}

// oneOrTwo takes two steps in turn, or faster than anything can follow.
func oneOrTwo(g sim.Gen, first, second string) []string {
	if g.Rand.IntN(3) == 0 {
		return step("together: [{%s}, {%s}]", first, second)
	}
	return []string{first, second}
}

// earlierCreate draws the kind first, or nearly all would be of pods.
func (g *generator) earlierCreate() *yamldoc.Value {
	var kinds []string
	for _, create := range g.ledger.creates {
		include(&kinds, classOf(subjectOf(create)))
	}
	kind := sim.Pick(g.Gen, kinds...)
	return sim.Pick(g.Gen, slices.DeleteFunc(slices.Clone(g.ledger.creates), func(create *yamldoc.Value) bool {
		return classOf(subjectOf(create)) != kind
	})...)
}

// createAgain repeats an earlier create of any kind but node, after a delete if
// the object is still there. The name and the fields return under a new UID.
func (g *generator) createAgain(sim.Gen) []string {
	create := g.earlierCreate()
	if create == nil {
		return nil
	}
	ref := subjectOf(create)
	kind := classOf(ref)
	if kind == seam.KindPod {
		if node := g.World.Get(seam.KindNode, create.Get("node").Text); node == nil || node.Terminating {
			return nil
		}
	}
	switch o := g.World.Get(kind, nameOf(ref)); {
	case o == nil:
		return []string{inside(create)}
	case len(o.Finalizers) > 0:
		return nil
	case g.run.World().Scenario.Language.Kinds[kind].Derived:
		// Given the time, the control plane would make it again first.
		return step("together: [{delete: %s}, %s]", ref, create)
	}
	return oneOrTwo(g.Gen, "delete: "+ref, inside(create))
}

func (g *generator) repeatCall(sim.Gen) []string {
	create := sim.Pick(g.Gen, g.ledger.creates...)
	if create == nil || classOf(subjectOf(create)) != seam.KindPod {
		return nil
	}
	call := "DEL, sandbox: previous"
	if pod := g.World.Pod(nameOf(subjectOf(create))); pod != nil && (strings.HasSuffix(pod.Sandbox, ".1") || g.chance(30)) {
		call = sim.Pick(g.Gen, "ADD", "ADD", "CHECK", "DEL")
	}
	return step("cni: %s, command: %s", subjectOf(create), call)
}

// advance goes past a retry, past every retry, past one sweep or past two.
func advance(g sim.Gen) []string {
	return step("advance: %s", sim.Pick(g, "1s", "1s", "1m", "1m", "5m", "5m", "6m", "11m"))
}
