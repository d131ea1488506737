package explore

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// history is what a run has shown so far, beyond the present state of its World.
// Every list is in the order of first appearance, so that draws from it repeat.
type history struct {
	effectWatcher
	scenario     *scenario.Scenario
	disturbances []disturbance
	// watched and written hold the kinds and the targets of each class of process.
	watched map[string][]string
	written map[string][]ref.Ref
	// hearsOfPeers has the classes of process that have had an event about another node than their own.
	hearsOfPeers []string
	// held has the objects whose events are kept from each process.
	held map[ref.Ref][]ref.Ref
	// routes has the keys of those that processes have put on each node.
	routes map[string][]string
	// fired counts crashes, pauses and failed operations.
	fired int
	// creates are the steps that created objects other than nodes.
	creates []*yamldoc.Value
	// ranges are those that nodes have been given. A machine keeps its own when its object goes.
	ranges []netip.Prefix
	// addresses are all that machines have had.
	addresses []kernel.Addresses
	// podAddresses are the addresses that pods have had, IPv4 if they had both.
	podAddresses []podAddress
}

func newHistory(sc *scenario.Scenario) *history {
	return &history{
		scenario: sc, routes: map[string][]string{},
		effectWatcher: effectWatcher{effects: effects{}},
		watched:       map[string][]string{}, written: map[string][]ref.Ref{}, held: map[ref.Ref][]ref.Ref{},
	}
}

type podAddress struct {
	network string
	addr    netip.Addr
}

func addressOf(pod *sim.Pod) podAddress { return podAddress{pod.Network, cmp.Or(pod.IP, pod.IPv6)} }

// disturbance is a hold, a stop, a pause or a cut, which lasts until a step ends it.
type disturbance struct {
	until   ending
	subject ref.Ref
}

// ending is the verb that ends a disturbance.
type ending string

const (
	untilRelease ending = "release"
	untilStart   ending = "start"
	untilResume  ending = "resume"
	untilHeal    ending = "heal"
)

func include[T comparable](list *[]T, item T) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func includeAt[K, T comparable](lists map[K][]T, key K, item T) {
	if list := lists[key]; !slices.Contains(list, item) {
		lists[key] = append(list, item)
	}
}

func (h *history) ended(until ending, subject ref.Ref) {
	h.disturbances = slices.DeleteFunc(h.disturbances, func(t disturbance) bool { return t == disturbance{until, subject} })
}

func (h *history) observe(e *trace.Event) {
	switch e.Type {
	case trace.Crash, trace.Stop:
		h.ended(untilResume, e.Actor)
		include(&h.disturbances, disturbance{untilStart, e.Actor})
	case trace.Pause:
		include(&h.disturbances, disturbance{untilResume, e.Actor})
	case trace.Start:
		h.ended(untilStart, e.Actor)
	case trace.Resume:
		h.ended(untilResume, e.Actor)
	case trace.Watch:
		if e.Key == "" && canName(h.scenario, e.Target) {
			includeAt(h.watched, e.Actor.Kind, e.Target.Name)
		} else if e.Target == ref.API(ref.KindNode) && e.Key != e.Actor.Name {
			include(&h.hearsOfPeers, e.Actor.Kind)
		}
	case trace.Read:
		h.did(e.Actor, operation{e.Target, true})
	case trace.Held:
		if canName(h.scenario, e.Target) {
			includeAt(h.held, e.Actor, e.Object())
		}
	}
	if e.Type == trace.Crash || e.Type == trace.Pause || e.Type == trace.Failed || e.Type == trace.FailedRead {
		h.fired++
	}
	if e.Type == trace.Put && e.Target == ref.Table(string(kernel.Routes)) && h.scenario.Agents.Named(e.Actor.Kind) != nil {
		includeAt(h.routes, e.Node, e.Key)
	}
	if e.IsWrite() && canName(h.scenario, e.Target) {
		includeAt(h.written, e.Actor.Kind, e.Target)
		h.did(e.Actor, operation{target: e.Target})
	}
}

// watches reports whether such a process was seen to watch the object's kind. Of nodes, many watch only their own.
func (h *history) watches(process, object ref.Ref) bool {
	isPeer := object.Kind == ref.KindNode && process.Name != "" && process.Name != object.Name
	return slices.Contains(h.watched[process.Kind], object.Kind) && (!isPeer || slices.Contains(h.hearsOfPeers, process.Kind))
}

// canName reports whether a step can name a target. A real agent also uses kinds and maps that the scenario does not declare.
func canName(sc *scenario.Scenario, target ref.Ref) bool {
	switch {
	case len(sc.Agents) == 0:
		return true
	case target.Kind == ref.KindAPI:
		return sc.Language.Kinds[target.Name] != nil
	}
	return slices.Contains(agents.KernelTables, target.Name) || slices.Contains(sc.Agents.Maps(), target.Name)
}

// note records a step that has been taken.
func (h *history) note(step scenario.Step, w sim.World) {
	switch action := step.Action.(type) {
	case *scenario.Together:
		for _, inner := range action.Steps {
			h.note(inner, w)
		}
	case *scenario.Hold:
		include(&h.disturbances, disturbance{untilRelease, action.Process})
	case *scenario.Release:
		if step.Value.Get("kinds") == nil && action.Count == 0 && len(action.Only) == 0 {
			h.ended(untilRelease, action.Process)
			delete(h.held, action.Process)
		}
	case *scenario.Cut:
		include(&h.disturbances, disturbance{untilHeal, ref.Node(action.Node)})
	case *scenario.Heal:
		h.ended(untilHeal, ref.Node(action.Node))
	case *scenario.Create:
		if action.Object.Kind != seam.KindNode {
			h.creates = append(h.creates, step.Value)
		} else if cidr := seam.Spec[seam.NodeRanges](action.Object).PodCIDR; cidr.IsValid() {
			include(&h.ranges, cidr)
		}
	}
	for _, node := range w.Nodes() {
		include(&h.addresses, node.Machine().Addresses())
	}
	for _, pod := range w.Pods() {
		if pod.Running {
			include(&h.podAddresses, addressOf(pod))
		}
	}
	h.disturbances = slices.DeleteFunc(h.disturbances, func(t disturbance) bool { return !exists(w, h.scenario, t.subject) })
}

// exists is false for a node that has no machine, and for its agents.
func exists(w sim.World, sc *scenario.Scenario, subject ref.Ref) bool {
	ofNode := subject.Kind == ref.KindNode || slices.Contains(sc.ProcessesOn(subject.Name), subject)
	return !ofNode || w.Node(subject.Name) != nil
}
