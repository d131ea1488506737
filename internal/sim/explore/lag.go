package explore

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// lag keeps events from a process, and lets them through in another order or form.
func (g *generator) lag() {
	process, kinds := g.watcher(), ""
	if g.chance(60) {
		kinds = g.someKinds(process)
	}
	g.do("hold: %s%s", process, kinds)
	g.meanwhile(process)
	if g.chance(35) && g.troubled("release", process) {
		g.trickle(process)
		g.churn(0, 1)
	}
	g.conclude("release", process)
}

// meanwhile is what a process misses: any changes, or a turnover, in which
// something on another node goes and a newcomer may inherit what it held.
func (g *generator) meanwhile(process string) {
	old := sim.Pick(g.Gen, g.peersOf(nameOf(process))...)
	if old == nil || g.chance(55) {
		g.churn(1, 4)
		return
	}
	name, node := old.Name, old.Node
	if g.chance(70) {
		g.do("delete: pod/%s", name)
	} else {
		g.take(g.parse(g.replaceMachine(g.World.Node(node))...)...)
	}
	if g.chance(50) {
		g.do("advance: %s", longWait(g.run.Scenario.Language.Systems))
	}
	if o := g.World.Get(seam.KindNode, node); o != nil && !o.Terminating && !g.ended {
		g.take(g.parse(g.podOn(node)...)...)
	}
	g.probe()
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
	g.do("stop: %s", process)
	g.meanwhile(process)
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
