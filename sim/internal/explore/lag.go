package explore

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// lag keeps events from a process, and lets them through in another order or form.
func (g *generator) lag() {
	process, kinds := g.watcher(), ""
	kind, missed := g.missable(process)
	switch n := g.Rand.IntN(10); {
	case n < 5 && slices.Contains(g.ledger.watched, point{classOf(process), kind}):
		kinds = ", kinds: [" + kind + "]"
	case n >= 8:
		kinds = g.someKinds(process)
	}
	g.do("hold: %s%s", process, kinds)
	missed()
	if g.chance(35) && g.troubled("release", process) {
		g.trickle(process)
		g.churn(0, 1)
	}
	g.conclude("release", process)
}

// missable draws what a process is to miss, and the kind that it begins with.
func (g *generator) missable(process string) (kind string, happen func()) {
	peer, create := sim.Pick(g.Gen, g.peersOf(nameOf(process))...), g.earlierCreate()
	switch n := g.Rand.IntN(10); {
	case n < 3 && peer != nil:
		kind = sim.Pick(g.Gen, seam.KindPod, seam.KindNode)
		return kind, func() { g.turnover(kind, peer.Name, peer.Node) }
	case n >= 7 && create != nil:
		return classOf(subjectOf(create)), func() { g.impostor(create) }
	}
	steps := g.draw()
	if len(steps) > 0 {
		kind = classOf(lead(steps[0]).Subject.String())
	}
	return kind, func() {
		g.take(steps...)
		g.churn(0, 3)
	}
}

// turnover has a pod or its node go, and a newcomer inherit what it held.
func (g *generator) turnover(kind, pod, node string) {
	if kind == seam.KindPod {
		g.do("delete: pod/%s", pod)
	} else {
		g.take(g.parse(g.replaceMachine(g.World.Node(node))...)...)
	}
	if g.chance(50) {
		g.do("advance: %s", longWait(g.run.World().Scenario.Language.Systems))
	}
	if o := g.World.Get(seam.KindNode, node); o != nil && !o.Terminating && !g.ended {
		g.take(g.parse(g.podOn(node)...)...)
	}
	g.probe()
}

// impostor gives an object's name to another, with other fields if a move has
// any. Whoever is behind may see the two as one.
func (g *generator) impostor(create *yamldoc.Value) {
	ref := subjectOf(create)
	exists := func() bool { return g.World.Get(classOf(ref), nameOf(ref)) != nil }
	if classOf(ref) == seam.KindPod {
		g.take(g.parse(g.replacePod(g.Gen)...)...)
		return
	}
	if exists() {
		g.do("delete: %s", ref)
	}
	for try := 0; try < 4*tries && !exists() && !g.ended; try++ {
		texts := g.changes.draw(g.Gen).Make(g.Gen)
		if len(texts) > 0 && strings.HasPrefix(texts[0]+",", "create: "+ref+",") {
			g.take(g.parse(texts[0])...)
		}
	}
	if !exists() {
		g.do("%s", inside(create))
	}
}

// peersOf returns the pods elsewhere that pods on a node can talk to, or all
// running pods if no node is named.
func (g *generator) peersOf(node string) (peers []*sim.Pod) {
	for _, pod := range g.World.Pods() {
		talks := func(local *sim.Pod) bool { return local.Running && local.Node == node && local.Network == pod.Network }
		if pod.Running && pod.Node != node && len(pod.Object.Finalizers) == 0 && (node == "" || slices.ContainsFunc(g.World.Pods(), talks)) {
			peers = append(peers, pod)
		}
	}
	return peers
}

// longWait outlasts every grace period, and the sweeps before and after it.
func longWait(systems []sim.System) string {
	var grace time.Duration
	for _, system := range systems {
		grace = max(grace, system.Grace)
	}
	return strconv.Itoa(int((grace+2*seam.SweepInterval).Minutes())+1) + "m"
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
	_, missed := g.missable(process)
	g.do("stop: %s", process)
	missed()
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
	g.do("hold: %s%s", process, sim.Pick(g.Gen, "", g.someKinds(process)))
	g.do("%s: %s", verb, process)
	if g.chance(40) {
		g.trickle(process)
	}
	if g.chance(45) {
		g.do("advance: 5m")
	}
	g.churn(0, 2)
	g.probe()
	g.conclude("release", process)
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
	return sim.Pick(g.Gen, "", ", as: coalesced", ", as: relist")
}
