package explore

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// lag keeps events from a process, and lets them through in another order or form.
func (g *generator) lag() {
	process, kinds := g.watcher(), ""
	kind, missed := g.drawMissed(process)
	switch n := g.Rand.IntN(10); {
	case n < 4 && slices.Contains(g.history.watched[process.Kind], kind):
		kinds = ", kinds: [" + kind + "]"
	case n >= 8:
		kinds = g.someKinds(process)
	}
	g.do("hold: %s%s", process, kinds)
	missed()
	if g.chance(35) && g.disturbed(untilRelease, process) {
		g.releaseSome(process)
		g.someTurns(0, 1)
	}
	g.finishPattern(untilRelease, process)
}

// drawMissed draws changes for a process to miss. It returns the kind of the first object
// that they change, and a function that makes them.
func (g *generator) drawMissed(process ref.Ref) (kind string, happen func()) {
	peer, create := sim.Pick(g.Gen, g.peersOf(process.Name)...), g.earlierCreate()
	switch n := g.Rand.IntN(10); {
	case n < 4 && peer != nil:
		kind = sim.Pick(g.Gen, seam.KindPod, seam.KindPod, seam.KindNode)
		old := *peer
		return kind, func() { g.replacePeer(kind, old) }
	case n >= 8 && create != nil:
		return subjectOf(create).Kind, func() { g.reuseName(create) }
	}
	steps := g.draw()
	if len(steps) > 0 {
		kind = lastOf(steps[0]).Subject.Kind
	}
	return kind, func() {
		g.take(steps...)
		g.someTurns(0, 3)
	}
}

// replacePeer deletes a pod or replaces its node. It then creates pods there, one after another, that
// may get its address or the numbers that stood for it.
func (g *generator) replacePeer(kind string, old sim.Pod) {
	pod, node := old.Name, old.Node
	if kind == seam.KindPod {
		// What a node keeps for a network goes only with the last of its pods.
		drain := g.chance(60)
		for _, p := range slices.Clone(g.World.Pods()) {
			if p.Name == pod || drain && p.Node == node && p.Network == old.Network && len(p.Object.Finalizers) == 0 {
				g.do("delete: pod/%s%s", p.Name, sim.Pick(g.Gen, "", ", force: true"))
			}
		}
	} else {
		g.take(g.parse(g.replaceMachine(g.World.Node(node))...)...)
	}
	if g.chance(35) {
		g.wait(longWait(g.scenario.Language.Systems))
	}
	for round := 1; ; round++ {
		var heir []scenario.Step
		if o := g.World.Get(seam.KindNode, node); o != nil && !o.Terminating && !g.ended {
			if g.isReal() || g.chance(40) {
				heir = g.parse(g.podOn(node)...)
			} else {
				heir = g.strangerOn(node, yamldoc.EncodeSet(scenario.Pointers(old.Object.Spec)...))
			}
			heir = g.inheriting(heir, &old)
		}
		g.take(heir...)
		g.probe()
		if len(heir) == 0 || round == 3 || g.isReal() || g.chance(40) {
			return
		}
		g.do("delete: %s, force: true", heir[len(heir)-1].Subject)
	}
}

// inheriting mostly has the pod that steps create ask for the address of one that has gone.
func (g *generator) inheriting(steps []scenario.Step, gone *sim.Pod) []scenario.Step {
	if !endsWithPod(steps) || !gone.IP.IsValid() || g.isReal() || g.chance(30) {
		return steps
	}
	last := len(steps) - 1
	// A system's field of that name may be for something else.
	if heir, err := g.scenario.StepsOf(steps[last].Value.With("ip", yamldoc.Text(gone.IP.String()))); err == nil {
		steps[last] = heir[0]
	}
	return steps
}

// reuseName gives an object's name to another, with other fields if a move has
// any. A process that is behind may take the two objects for one.
func (g *generator) reuseName(create *yamldoc.Value) {
	object := subjectOf(create)
	exists := func() bool { return g.World.Get(object.Kind, object.Name) != nil }
	if object.Kind == seam.KindPod {
		g.take(g.parse(g.replacePod(g.Gen)...)...)
		return
	}
	if exists() {
		g.do("delete: %s", object)
	}
	for try := 0; try < 4*tries && !exists() && !g.ended; try++ {
		if steps := g.createsOf(g.changes.draw(g.Gen)); len(steps) > 0 && steps[0].Subject == object {
			g.take(steps[0])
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

// releaseSome lets only some held events through.
func (g *generator) releaseSome(process ref.Ref) {
	switch object := sim.Pick(g.Gen, g.history.held[process]...); {
	case object != ref.Ref{} && g.chance(40):
		g.do("release: %s, only: [%s]%s", process, object, g.partialReleaseMode())
	case g.chance(50):
		g.do("release: %s, count: %d%s", process, g.between(1, 3), g.partialReleaseMode())
	default:
		g.do("release: %s%s%s", process, g.someKinds(process), g.releaseMode())
	}
}

// outage stops a process, makes changes, and starts it again.
func (g *generator) outage() {
	process := g.watcher()
	_, missed := g.drawMissed(process)
	g.do("stop: %s", process)
	missed()
	if g.chance(30) && g.disturbed(untilStart, process) {
		g.startHeld("start", process)
		return
	}
	g.finishPattern(untilStart, process)
}

func (g *generator) restart() {
	if process := g.watcher(); g.chance(50) {
		g.startHeld("restart", process)
	} else {
		g.do("restart: %s", process)
		g.probe()
	}
}

// startHeld starts a process whose first listing comes late, or piece by piece.
func (g *generator) startHeld(verb string, process ref.Ref) {
	g.do("hold: %s%s", process, sim.Pick(g.Gen, "", g.someKinds(process)))
	g.do("%s: %s", verb, process)
	if g.chance(40) {
		g.releaseSome(process)
	}
	if g.chance(45) {
		g.wait("5m")
	}
	g.someTurns(0, 2)
	g.probe()
	g.finishPattern(untilRelease, process)
}

// someKinds returns an option that names kinds which the process watches, and
// mostly ones that have objects.
func (g *generator) someKinds(process ref.Ref) string {
	watched := slices.Clone(g.history.watched[process.Kind])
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

// partialReleaseMode has no relist for a real agent, which gets that whole.
func (g *generator) partialReleaseMode() string {
	if g.isReal() {
		return sim.Pick(g.Gen, "", ", as: coalesced")
	}
	return g.releaseMode()
}

func (g *generator) releaseMode() string {
	if g.isReal() {
		return sim.Pick(g.Gen, "", "", ", as: coalesced", ", as: relist")
	}
	return sim.Pick(g.Gen, "", "", ", as: coalesced", ", as: coalesced", ", as: relist", ", as: relist, deletes: last")
}
