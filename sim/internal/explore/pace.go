package explore

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// This file has what a generated run does otherwise if its processes are real programs, for
// which a start costs a second, and a wait costs all of its length.

// A run of real agents ends once it has more steps than these beyond its set-up.
const minRealSteps, maxRealSteps = 0, 5

// mostRealNodes bounds the machines, each of which has to start every agent.
const mostRealNodes = 3

func (g *generator) isReal() bool { return len(g.scenario.Agents) > 0 }

// takeRealSteps keeps a run short, so that it has few causes and is soon shrunk. Each node
// gets a pod, and then come a few changes or patterns.
func (g *generator) takeRealSteps() {
	for _, node := range g.World.Nodes() {
		if !slices.ContainsFunc(g.World.Pods(), func(p *sim.Pod) bool { return p.Node == node.Name() }) && len(g.World.Pods()) < mostRealNodes {
			g.take(g.parse(g.podOn(node.Name())...)...)
		}
	}
	if g.focus.total > 0 && (!g.changesNodes || g.chance(30)) {
		if steps := g.drawFrom(&g.focus); g.chance(50) {
			g.take(steps...)
		} else {
			g.disturbAChange(steps)
			// A later change might repair what this one has broken.
			if g.chance(60) {
				return
			}
		}
	}
	g.takeRealTurns()
}

func (g *generator) takeRealTurns() {
	length := len(g.draft.steps) + g.between(minRealSteps, maxRealSteps)
	for turn := 0; turn < tries && len(g.draft.steps) <= length && !g.ended; turn++ {
		g.turn(g.patternChance + 20)
	}
	if !g.hasPair() {
		g.take(g.parse(g.createPod(g.Gen)...)...)
	}
	g.mayDeleteAllPods()
}

// mayDeleteAllPods ends half of the runs in which an agent watches pods. What it keeps for a
// pod is a leak only once the pod has gone, and a run is too short for that to come by chance.
func (g *generator) mayDeleteAllPods() {
	watchesPods := func(a *agents.Agent) bool { return slices.Contains(g.history.watched[a.Name], ref.KindPod) }
	if !slices.ContainsFunc(g.scenario.Agents, watchesPods) || !g.chance(50) {
		return
	}
	g.probe()
	for _, pod := range slices.Clone(g.World.Pods()) {
		g.do("delete: pod/%s", pod.Name)
	}
}

// agentOn draws one of a node's agents.
func (g *generator) agentOn(node string) ref.Ref {
	if !g.isReal() {
		return ref.Agent(node)
	}
	if agents := g.scenario.ProcessesOn(node); len(agents) > 0 {
		return sim.Pick(g.Gen, agents...)
	}
	return g.operator()
}

// operator draws a process that runs once. Real agents may have none, and then it draws any.
func (g *generator) operator() ref.Ref {
	if !g.isReal() {
		return ref.Operator
	}
	return sim.Pick(g.Gen, g.scenario.Agents...).Process(cmp.Or(g.Node(), nodeNames()[0]))
}

// realProcessFor draws a process that a step will put to work: the one that it starts or
// releases, or else one that watches its kind, mostly on another node than the step's own.
func (g *generator) realProcessFor(step scenario.Step) ref.Ref {
	subject := lastOf(step).Subject
	if g.scenario.IsProcess(subject) {
		return subject
	}
	process := g.watcher()
	for try := 1; try < tries && (process.Name == subject.Name || !slices.Contains(g.history.watched[process.Kind], subject.Kind)); try++ {
		process = g.watcher()
	}
	return process
}

// wait lets time pass. Real agents get their time when the run converges.
func (g *generator) wait(duration string) {
	if !g.isReal() {
		g.do("advance: %s", duration)
	}
}

// affords reports whether a step is worth its cost in real time, and makes sense there.
func (g *generator) affords(step scenario.Step) bool {
	if !g.isReal() {
		return true
	}
	switch action := step.Action.(type) {
	case *scenario.Together:
		return !slices.ContainsFunc(action.Steps, func(inner scenario.Step) bool { return !g.affords(inner) })
	case *scenario.Signal:
		return exists(g.World, g.scenario, action.Process)
	}
	return true
}

// realMoves take the place of the moves that only a simulated agent can be asked to bear.
func (g *generator) realMoves() []sim.Move {
	return []sim.Move{
		{Name: "remove a route", Weight: 2, Make: g.removeRoute},
		{Name: "give a node another range", Weight: 3, Make: g.changeRange},
	}
}

// removeRoute takes away one that an agent was seen to put, as other software on a node may.
func (g *generator) removeRoute(sim.Gen) []string {
	node := g.World.Node(g.Node())
	if node == nil {
		return nil
	}
	rows, _ := kernel.Routes.On(node).List() // With no rows, there is no move.
	var prefixes []string
	for _, row := range rows {
		if slices.Contains(g.history.routes[node.Name()], row.Key.String()) {
			prefixes = append(prefixes, row.Key.To.String())
		}
	}
	if len(prefixes) == 0 {
		return nil
	}
	return step("tamper: node/%s, table: routes, delete: {to: %q}", node.Name(), sim.Pick(g.Gen, prefixes...))
}

// changeRange has a machine register anew, and get another range from the allocator.
func (g *generator) changeRange(sim.Gen) []string {
	node := liveNode(g.Gen)
	if node == nil {
		return nil
	}
	name := ref.Node(node.Name()).String()
	return g.withPod(node.Name(), g.withRestarts(node.Name(), []string{"delete: " + name + ", keepMachine: true, keepPods: false", "create: " + name + g.freshRange()}))
}

// withRestarts mostly follows a change of a node with a restart of its real agents, as a
// DaemonSet or an administrator would bring about.
func (g *generator) withRestarts(node string, steps []string) []string {
	if !g.isReal() || steps == nil || !g.chance(60) {
		return steps
	}
	for _, process := range g.scenario.ProcessesOn(node) {
		steps = append(steps, "restart: "+process.String())
	}
	return steps
}

// ignoredByAgents reports whether a system's moves are for Services, which no agent
// serves; or for plugins that come with an agent, and so are not under test themselves.
func (g *generator) ignoredByAgents(s sim.System) bool {
	hasKind := func(name string) bool {
		return slices.ContainsFunc(s.Kinds, func(k sim.Kind) bool { return k.Name == name })
	}
	if hasKind(ref.KindService) {
		return !slices.ContainsFunc(g.scenario.Agents, g.servesServices)
	}
	return s.Agent != nil && g.scenario.Agents.WithCNI() != nil
}

func (g *generator) servesServices(a *agents.Agent) bool {
	if a.Services != nil {
		return *a.Services
	}
	return slices.Contains(g.history.watched[a.Name], ref.KindService)
}

// realNodeShares is how much of a run goes to changes of nodes. A failure that these cause hides
// all that it makes unreachable, so where systems have moves, nearly half of the runs have none.
func (g *generator) realNodeShares(systems []sim.System) int {
	if slices.ContainsFunc(systems, func(s sim.System) bool { return len(s.Moves) > 0 }) && g.chance(45) {
		return 0
	}
	return sim.Pick(g.Gen, 6, 12, 24)
}
