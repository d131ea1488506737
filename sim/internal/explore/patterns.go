package explore

import (
	"slices"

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
		{12, (*generator).lag},
		{6, (*generator).outage},
		{3, (*generator).restart},
		{4, func(g *generator) { g.faultDuringWork(scenario.Crash) }},
		{4, func(g *generator) { g.faultDuringWork(scenario.Pause) }},
		{6, func(g *generator) { g.faultDuringWork(scenario.FailCall) }},
		{8, func(g *generator) { g.faultRepeatedly(scenario.Crash) }},
		{8, func(g *generator) { g.faultRepeatedly(scenario.FailCall) }},
		{8, (*generator).pauseRepeatedly},
		{5, (*generator).race},
		{6, (*generator).changeAndUse},
		{2, (*generator).partition},
		{2, (*generator).apiOutage},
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
	g.markCut()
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
