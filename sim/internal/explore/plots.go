package explore

import (
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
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

// watcher draws the operator or an agent, more often one that has pods to fail.
func (g *generator) watcher() string {
	node, pod := sim.Pick(g.Gen, g.World.Nodes()...), sim.Pick(g.Gen, g.World.Pods()...)
	switch {
	case node == nil || g.chance(30):
		return ref.Operator.Kind
	case pod != nil && g.chance(60):
		return "agent/" + pod.Node
	}
	return "agent/" + node.Name()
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
		if g.World.Calm() {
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
		isNode := classOf(step.Subject.String()) == seam.KindNode
		if slices.Contains(subjects, step.Subject.String()) || isNode && addressed {
			continue
		}
		subjects, addressed = append(subjects, step.Subject.String()), addressed || isNode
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
	if all := slices.Concat(first, last); len(all) > 0 {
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
