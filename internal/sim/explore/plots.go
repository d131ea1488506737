package explore

import (
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/sim/scenario"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// plot is a trouble with changes inside it. A hold, an outage or an armed fault
// shows nothing unless something happens while it lasts, which single steps drawn
// at random seldom arrange. A plot may leave its trouble open, so that they overlap.
type plot struct {
	weight int
	tell   func(*generator)
}

func plots() []plot {
	return []plot{
		{10, (*generator).lag},
		{6, (*generator).outage},
		{3, (*generator).restart},
		{6, func(g *generator) { g.ambush("crash") }},
		{6, func(g *generator) { g.ambush("pause") }},
		{6, func(g *generator) { g.ambush("fail") }},
		{6, (*generator).slowMotion},
		{5, (*generator).race},
		{1, (*generator).partition},
		{2, (*generator).linger},
	}
}

// watcher draws the operator or an agent.
func (g *generator) watcher() string {
	if node := sim.Pick(g.Gen, g.World.Nodes()...); node != nil && g.chance(70) {
		return "agent/" + node.Name()
	}
	return scenario.Operator
}

// someKinds returns an option that names kinds which the process watches, and
// mostly ones that have objects.
func (g *generator) someKinds(process string) string {
	watched := whatOf(g.ledger.watched, classOf(process))
	if g.chance(85) {
		watched = slices.DeleteFunc(watched, func(kind string) bool { return len(g.World.List(kind)) == 0 })
	}
	if len(watched) == 0 {
		return ""
	}
	var kinds []string
	for range sim.Pick(g.Gen, 1, 1, 1, 2) {
		include(&kinds, sim.Pick(g.Gen, watched...))
	}
	return ", kinds: [" + strings.Join(kinds, ", ") + "]"
}

func (g *generator) manner() string {
	return sim.Pick(g.Gen, "", "", ", as: coalesced", ", as: relist")
}

func (g *generator) troubled(verb, subject string) bool {
	return slices.Contains(g.ledger.troubles, trouble{verb, subject})
}

// relieve ends a trouble, if it lasts.
func (g *generator) relieve(verb, subject string) {
	switch {
	case !g.troubled(verb, subject):
	case verb == "release":
		g.do("release: %s%s", subject, g.manner())
	default:
		g.do("%s: %s", verb, subject)
	}
}

// conclude is the usual end of a plot: a look at the damage, the relief, and
// another look, before a sweep can repair anything.
func (g *generator) conclude(verb, subject string) {
	if g.chance(g.curiosity) {
		g.probe()
	}
	if g.chance(80) {
		g.relieve(verb, subject)
		if g.World.Calm() && g.chance(50) {
			g.probe()
		}
	}
}

// recover ends every trouble and waits for calm, in which most invariants bite.
func (g *generator) recover() {
	if g.World.Calm() {
		return
	}
	troubles := slices.Clone(g.ledger.troubles)
	for _, i := range g.Rand.Perm(len(troubles)) {
		g.relieve(troubles[i].verb, troubles[i].subject)
	}
	if slices.ContainsFunc(g.World.Nodes(), sim.Node.Tampered) {
		g.do("advance: 5m")
	} else if !g.World.Calm() {
		g.do("advance: 30s")
	}
	if g.World.Calm() {
		g.probe()
	}
}

// lag keeps events from a process, and lets them through in another order or form.
func (g *generator) lag() {
	process, kinds := g.watcher(), ""
	if g.chance(60) {
		kinds = g.someKinds(process)
	}
	g.do("hold: %s%s", process, kinds)
	g.churn(1, 4)
	if g.chance(35) && g.troubled("release", process) {
		g.trickle(process)
		g.churn(0, 1)
	}
	g.conclude("release", process)
}

func (g *generator) trickle(process string) {
	switch object := sim.Pick(g.Gen, whatOf(g.ledger.held, process)...); {
	case object != "" && g.chance(40):
		g.do("release: %s, only: [%s]%s", process, object, g.manner())
	case g.chance(50):
		g.do("release: %s, count: %d%s", process, g.between(1, 3), g.manner())
	default:
		g.do("release: %s%s%s", process, g.someKinds(process), g.manner())
	}
}

// outage has a process miss changes altogether.
func (g *generator) outage() {
	process := g.watcher()
	g.do("stop: %s", process)
	g.churn(1, 4)
	if g.chance(30) && g.troubled("start", process) {
		g.startBlind("start", process)
		return
	}
	g.conclude("start", process)
}

func (g *generator) restart() {
	if process := g.watcher(); g.chance(50) {
		g.startBlind("restart", process)
	} else {
		g.do("restart: %s", process)
		g.probe()
	}
}

// startBlind starts a process whose first listing comes late, or piece by piece.
func (g *generator) startBlind(verb, process string) {
	g.do("hold: %s%s", process, g.someKinds(process))
	g.do("%s: %s", verb, process)
	if g.chance(40) {
		g.trickle(process)
	}
	if g.chance(30) {
		g.do("advance: 5m")
	}
	g.churn(0, 2)
	g.probe()
	g.conclude("release", process)
}

// race applies changes that were each drawn with no knowledge of the others.
func (g *generator) race() {
	var subjects, first, last []string
	addressed := false
	for range g.between(2, 4) {
		steps := g.draw()
		if len(steps) != 1 || !slices.Contains([]string{"create", "update", "delete", "cni"}, steps[0].Verb) {
			continue
		}
		step := steps[0]
		isNode := classOf(step.Subject) == seam.KindNode
		if slices.Contains(subjects, step.Subject) || isNode && addressed {
			continue
		}
		subjects, addressed = append(subjects, step.Subject), addressed || isNode
		// A node takes its pods with it, so it goes after the steps that name them.
		if isNode {
			last = append(last, step.Text)
		} else {
			first = append(first, step.Text)
		}
	}
	if g.chance(30) {
		first = append(first, "{restart: "+g.watcher()+"}")
	}
	if all := append(first, last...); len(all) > 0 {
		g.do("together: [%s]", strings.Join(all, ", "))
	}
}

func (g *generator) partition() {
	if node := g.Node(); node != "" {
		g.do("cut: node/%s", node)
		g.churn(1, 2)
		g.conclude("heal", "node/"+node)
	}
}

// linger keeps a deleted pod or node terminating for a while.
func (g *generator) linger() {
	kind := sim.Pick(g.Gen, seam.KindPod, seam.KindPod, seam.KindNode)
	objects := g.World.List(kind)
	o := sim.Pick(g.Gen, objects...)
	if len(objects) < 2 || len(o.Finalizers) > 0 {
		return
	}
	const finalizer = "example.com/linger"
	g.do("update: %s, finalizers: [%s]", o.Ref(), finalizer)
	g.do("delete: %s", o.Ref())
	g.churn(1, 2)
	if now := g.World.Get(kind, o.Name); now != nil && now.UID == o.UID {
		others := slices.DeleteFunc(slices.Clone(now.Finalizers), func(f string) bool { return f == finalizer })
		g.do("update: %s, finalizers: %s", o.Ref(), words(others...))
	}
}
