package explore

import (
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// pattern makes changes during a disturbance. A hold, an outage or an armed fault
// shows nothing unless something happens while it lasts, which single steps drawn
// at random seldom arrange. A pattern may leave its disturbance open, so that they overlap.
type pattern struct {
	weight int
	play   func(*generator)
}

func (g *generator) allPatterns() []pattern {
	if g.isReal() {
		// After an outage a client backs off for many seconds, so those are rare.
		return []pattern{
			{50, func(g *generator) { g.disturbAChange(g.draw()) }},
			{10, (*generator).lag}, {6, (*generator).outage}, {6, (*generator).restart},
			{4, func(g *generator) { g.faultDuringWork(scenario.Crash) }},
			{3, func(g *generator) { g.faultDuringWork(scenario.Pause) }},
			{4, func(g *generator) { g.faultDuringWork(scenario.FailCall) }},
			{4, (*generator).race}, {2, (*generator).partition}, {1, (*generator).apiOutage}, {2, (*generator).delayDeletion},
		}
	}
	return []pattern{
		{10, (*generator).lag},
		{6, (*generator).outage},
		{3, (*generator).restart},
		{6, func(g *generator) { g.faultDuringWork(scenario.Crash) }},
		{6, func(g *generator) { g.faultDuringWork(scenario.Pause) }},
		{6, func(g *generator) { g.faultDuringWork(scenario.FailCall) }},
		{6, (*generator).pauseRepeatedly},
		{5, (*generator).race},
		{3, (*generator).partition},
		{3, (*generator).apiOutage},
		{2, (*generator).delayDeletion},
	}
}

// watcher draws the operator or an agent, more often that of a node with pods.
func (g *generator) watcher() ref.Ref {
	node, pod := sim.Pick(g.Gen, g.World.Nodes()...), sim.Pick(g.Gen, g.World.Pods()...)
	switch {
	case node == nil || g.chance(30):
		return g.operator()
	case pod != nil && g.chance(60):
		return g.agentOn(pod.Node)
	}
	return g.agentOn(node.Name())
}

func (g *generator) disturbed(until ending, subject ref.Ref) bool {
	return slices.Contains(g.history.disturbances, disturbance{until, subject})
}

// endDisturbance ends a disturbance, if it lasts.
func (g *generator) endDisturbance(until ending, subject ref.Ref) {
	switch {
	case !g.disturbed(until, subject):
	case until == untilRelease:
		g.do("release: %s%s", subject, g.releaseMode())
	default:
		g.do("%s: %s", until, subject)
	}
}

// finishPattern is the usual end of a pattern. It probes, ends the disturbance, and
// probes again before a sweep can repair anything.
func (g *generator) finishPattern(until ending, subject ref.Ref) {
	if g.chance(g.probeChance) {
		g.probe()
	}
	if g.chance(80) {
		g.endDisturbance(until, subject)
		if g.World.Calm() {
			g.probe()
		}
	}
}

// endAll ends every disturbance and waits for calm, since most invariants apply only then.
func (g *generator) endAll() {
	if g.World.Calm() {
		return
	}
	disturbances := slices.Clone(g.history.disturbances)
	for _, i := range g.Rand.Perm(len(disturbances)) {
		g.endDisturbance(disturbances[i].until, disturbances[i].subject)
	}
	for _, o := range slices.Clone(g.World.List(seam.KindNode)) {
		if g.World.Node(o.Name) == nil && !o.Terminating {
			g.do("delete: %s", o.Ref())
		}
	}
	if slices.ContainsFunc(g.World.Nodes(), sim.Node.Tampered) {
		g.wait("5m")
	} else if !g.World.Calm() {
		g.wait("30s")
	}
	if g.World.Calm() {
		g.probe()
	}
}

// race applies changes that were each drawn with no knowledge of the others.
func (g *generator) race() {
	var subjects []ref.Ref
	var first, last []string
	for range g.between(2, 4) {
		steps := g.draw()
		if len(steps) != 1 || !slices.Contains([]string{"create", "update", "delete", "cni", "kill", "finish"}, steps[0].Verb) {
			continue
		}
		step := steps[0]
		isNode := step.Subject.Kind == ref.KindNode
		// Two changes of nodes could give both the same address.
		if slices.Contains(subjects, step.Subject) || isNode && len(last) > 0 {
			continue
		}
		subjects = append(subjects, step.Subject)
		// A node takes its pods with it, so it goes after the steps that name them.
		if isNode {
			last = append(last, step.Text)
		} else {
			first = append(first, step.Text)
		}
	}
	if g.chance(30) {
		first = append(first, "{restart: "+g.watcher().String()+"}")
	}
	if all := slices.Concat(first, last); len(all) > 0 {
		g.do("together: [%s]", strings.Join(all, ", "))
	}
}

// delayDeletion keeps a deleted pod or node terminating for a while.
func (g *generator) delayDeletion() {
	kind := sim.Pick(g.Gen, seam.KindPod, seam.KindPod, seam.KindNode)
	objects := g.World.List(kind)
	o := sim.Pick(g.Gen, objects...)
	if len(objects) < 2 || len(o.Finalizers) > 0 || o.Terminating {
		return
	}
	const finalizer = "example.com/linger"
	g.do("update: %s, finalizers: [%s]", o.Ref(), finalizer)
	g.do("delete: %s", o.Ref())
	g.someTurns(1, 2)
	if now := g.World.Get(kind, o.Name); now != nil && now.UID == o.UID {
		others := slices.DeleteFunc(slices.Clone(now.Finalizers), func(f string) bool { return f == finalizer })
		g.do("update: %s, finalizers: %s", o.Ref(), words(others...))
	}
}
