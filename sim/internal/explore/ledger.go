package explore

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// ledger is what a run has shown so far, beyond the present state of its World.
// Everything in it is in the order of its first appearance.
type ledger struct {
	experience
	// troubles are those that last until a step ends them.
	troubles []trouble
	// watched and written hold the kinds and the targets of each class of process.
	watched, written []point
	// held are the objects whose events are kept from a process.
	held []point
	// fired counts crashes, pauses and failed writes.
	fired int
	// creates made the objects that are neither nodes nor derived.
	creates []*yamldoc.Value
	// addresses are all that machines have had.
	addresses []kernel.Addresses
	// tenancies are the addresses that pods have had, IPv4 if they had both.
	tenancies []tenancy
}

type tenancy struct {
	network string
	addr    netip.Addr
}

func tenancyOf(pod *sim.Pod) tenancy { return tenancy{pod.Network, cmp.Or(pod.IP, pod.IPv6)} }

// ghosts are the addresses that pods of a network have had, and none has now.
func (l *ledger) ghosts(network string, w sim.World) (addrs []netip.Addr) {
	for _, t := range l.tenancies {
		if t.network == network && !slices.ContainsFunc(w.Pods(), func(pod *sim.Pod) bool { return tenancyOf(pod) == t }) {
			addrs = append(addrs, t.addr)
		}
	}
	return addrs
}

// trouble is named by the step that ends it: release, start, resume or heal.
type trouble struct{ verb, subject string }

// point pairs a process, or a class of them, with something that it works on.
type point struct{ who, what string }

func include[T comparable](list *[]T, item T) {
	if !slices.Contains(*list, item) {
		*list = append(*list, item)
	}
}

func (l *ledger) end(verb, subject string) {
	l.troubles = slices.DeleteFunc(l.troubles, func(t trouble) bool { return t == trouble{verb, subject} })
}

func (l *ledger) observe(e *trace.Event) {
	switch e.Type {
	case trace.Crash, trace.Stop:
		l.end("resume", e.Actor.String())
		include(&l.troubles, trouble{"start", e.Actor.String()})
	case trace.Pause:
		include(&l.troubles, trouble{"resume", e.Actor.String()})
	case trace.Start:
		l.end("start", e.Actor.String())
	case trace.Resume:
		l.end("resume", e.Actor.String())
	case trace.Watch:
		if e.Key == "" {
			include(&l.watched, point{classOf(e.Actor.String()), nameOf(e.Target.String())})
		}
	case trace.Held:
		include(&l.held, point{e.Actor.String(), nameOf(e.Target.String()) + "/" + e.Key})
	}
	if e.Type == trace.Crash || e.Type == trace.Pause || e.Type == trace.Failed {
		l.fired++
	}
	if e.IsWrite() {
		include(&l.written, point{classOf(e.Actor.String()), e.Target.String()})
		l.wrote(e)
	}
}

// note follows a step that has been taken.
func (l *ledger) note(step scenario.Step, w sim.World) {
	switch action := step.Action.(type) {
	case *scenario.Together:
		for _, inner := range action.Steps {
			l.note(inner, w)
		}
	case *scenario.Hold:
		include(&l.troubles, trouble{"release", step.Subject.String()})
	case *scenario.Release:
		if step.Value.Get("kinds") == nil && action.Count == 0 && len(action.Only) == 0 {
			l.end("release", step.Subject.String())
			l.held = slices.DeleteFunc(l.held, func(p point) bool { return p.who == step.Subject.String() })
		}
	case *scenario.Machine:
		switch step.Verb {
		case "cut":
			include(&l.troubles, trouble{"heal", step.Subject.String()})
		case "heal":
			l.end("heal", step.Subject.String())
		}
	case *scenario.Create:
		if action.Object.Kind != seam.KindNode {
			l.creates = append(l.creates, step.Value)
		}
	}
	for _, node := range w.Nodes() {
		include(&l.addresses, node.Machine().Addresses())
	}
	for _, pod := range w.Pods() {
		if pod.Running {
			include(&l.tenancies, tenancyOf(pod))
		}
	}
	l.troubles = slices.DeleteFunc(l.troubles, func(t trouble) bool { return !exists(w, t.subject) })
}

// exists is false for a node that has no machine, and for its agent.
func exists(w sim.World, subject string) bool {
	class := classOf(subject)
	return class != "agent" && class != seam.KindNode || w.Node(nameOf(subject)) != nil
}

func whatOf(points []point, who string) (what []string) {
	for _, p := range points {
		if p.who == who {
			what = append(what, p.what)
		}
	}
	return what
}
