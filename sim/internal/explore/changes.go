package explore

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

const moveBoundary, moveShorten = "set a number to a boundary", "shorten a list"

// changeMoves are the changes that every cluster can undergo, besides nodeMoves.
func (g *generator) changeMoves() []sim.Move {
	return append([]sim.Move{
		{Name: "delete a pod", Weight: 5, Make: deletePod},
		{Name: "replace a pod", Weight: 3, Make: g.replacePod},
		{Name: "create an object again", Weight: 3, Make: g.createAgain},
		{Name: "delete any object", Weight: 2, Make: g.deleteAnyObject},
		{Name: moveBoundary, Weight: 2, Make: g.setBoundary},
		{Name: moveShorten, Weight: 3, Make: g.shortenList},
		{Name: "repeat a CNI call", Weight: 2, Make: g.repeatCall},
		{Name: "advance", Weight: 3, Make: g.advance},
	}, g.podIncidents()...)
}

func step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

// livePod returns a pod that no finalizer keeps, or nil.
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
	return step("delete: pod/%s%s", pod.Name, sim.Pick(g, "", "", ", force: true", ", grace: 30s"))
}

// replacePod gives a pod's name to another, often on another node.
func (g *generator) replacePod(sim.Gen) []string {
	old, steps := livePod(g.Gen), g.parseCreates(g.podOn(g.Node()))
	if old == nil || len(steps) != 1 {
		return nil
	}
	name := ref.Pod(old.Name).String()
	return oneOrTwo(g.Gen, "delete: "+name, inside(steps[0].Value.With("create", yamldoc.Text(name))))
}

// oneOrTwo returns two steps, or now and then one step that takes both together.
func oneOrTwo(g sim.Gen, first, second string) []string {
	if g.Rand.IntN(3) == 0 {
		return step("together: [{%s}, {%s}]", first, second)
	}
	return []string{first, second}
}

// earlierCreate returns a create of this run, or nil. It draws the kind first, since most are pods.
func (g *generator) earlierCreate() *yamldoc.Value {
	var kinds []string
	for _, create := range g.history.creates {
		include(&kinds, subjectOf(create).Kind)
	}
	kind := sim.Pick(g.Gen, kinds...)
	return sim.Pick(g.Gen, slices.DeleteFunc(slices.Clone(g.history.creates), func(create *yamldoc.Value) bool {
		return subjectOf(create).Kind != kind
	})...)
}

// createAgain repeats an earlier create of any kind but node, after a delete if
// the object is still there. The name and the fields return under a new UID.
func (g *generator) createAgain(sim.Gen) []string {
	create := g.earlierCreate()
	if create == nil {
		return nil
	}
	object := subjectOf(create)
	if object.Kind == seam.KindPod {
		if node := g.World.Get(seam.KindNode, create.Get("node").Text); node == nil || node.Terminating {
			return nil
		}
	}
	switch o := g.World.Get(object.Kind, object.Name); {
	case o == nil:
		return []string{inside(create)}
	case len(o.Finalizers) > 0:
		return nil
	case g.scenario.Language.Kinds[object.Kind].Derived:
		// Given the time, the control plane would make it again first.
		return step("together: [{delete: %s}, %s]", object, create)
	}
	return oneOrTwo(g.Gen, "delete: "+object.String(), inside(create))
}

func (g *generator) repeatCall(sim.Gen) []string {
	create := sim.Pick(g.Gen, g.history.creates...)
	if create == nil || subjectOf(create).Kind != seam.KindPod {
		return nil
	}
	call := "DEL, sandbox: previous"
	if pod := g.World.Pod(subjectOf(create).Name); pod != nil && (strings.HasSuffix(pod.Sandbox, ".1") || g.chance(30)) {
		call = sim.Pick(g.Gen, "ADD", "ADD", "CHECK", "DEL")
	}
	// The specification forbids a second ADD, so real plugins need not bear one.
	if call == "ADD" && scenario.PluginsOf(g.scenario.Settings) != nil {
		call = "CHECK"
	}
	return step("cni: %s, command: %s", subjectOf(create), call)
}

// advance goes past a retry, past every retry, past one sweep or past two. Real agents get only the first.
func (g *generator) advance(sim.Gen) []string {
	if g.isReal() {
		return step("advance: 1s")
	}
	return step("advance: %s", sim.Pick(g.Gen, "1s", "1s", "1m", "1m", "5m", "5m", "6m", "11m"))
}
