package oracle

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// The excuses that the engine itself verifies. Systems add their own.
const (
	excuseLinkCut      = "link-cut"
	excuseLinkMTU      = "mtu-mismatch"
	excuseNoNode       = "node-deleted"
	excuseNoAPI        = "api-unreachable"
	excuseAddressClash = "address-clash"
	excuseBehind       = "process-behind"
	excuseTampered     = "tampered"
	excuseDelPending   = "del-pending"
	excuseTerminating  = "terminating"
	excuseAllowed      = "allowed"
	excuseExpectAny    = "expect-any"
	excuseKeepAlive    = "keep-alive"
)

// excuse is why a lost packet or a pending pod is no fault. The zero value is no excuse.
type excuse struct {
	name string
	// subject is the process or node that the excuse rests on, if any.
	subject  ref.Ref
	evidence string
	// wholePath means that no other packet would get through either.
	wholePath bool
}

var allowed = excuse{name: excuseAllowed, evidence: "the scenario allows " + scenario.Reachable}

// excusePacket traces the excuse, and counts the packet and its reply under it.
func (o *Oracle) excusePacket(p *Packet, e excuse) {
	last, packets := p, 1
	if p.reply != nil {
		last, packets = p.reply, 2
	}
	o.tally.Excuse(e.name, packets)
	lost := &o.world.Trace.Events[last.event-1]
	o.traceExcuse(trace.Event{Cause: lost.ID, Actor: lost.Actor, Node: lost.Node}, e)
}

func (o *Oracle) traceExcuse(event trace.Event, e excuse) {
	event.Type, event.Target, event.Key, event.Detail = trace.Excused, ref.Ref{Kind: e.name}, e.subject.String(), e.evidence
	o.world.Trace.Record(event)
}

// systemExcuse returns the first excuse of any system that applies.
func (o *Oracle) systemExcuse(applies func(sim.Excuse) bool) excuse {
	for _, s := range o.world.Systems() {
		unnamed := sim.Excuse{Name: s.Name, Pending: s.Traffic.ExcusePending, Drop: s.Traffic.ExcuseDrop}
		for _, e := range append(slices.Clip(s.Traffic.Excuses), unnamed) {
			if applies(e) {
				return excuse{name: e.Name, evidence: "by the rules of the system " + s.Name}
			}
		}
	}
	return excuse{}
}

// standingExcuse finds a cause that explains the loss whatever the processes do. lost is
// the packet sent, or its reply.
func (o *Oracle) standingExcuse(p path, sent, lost *Packet) excuse {
	if e := underlayExcuse(p, lost.Fate); e.name != "" {
		return e
	}
	for _, sb := range p.ends() {
		n := sb.Node
		switch {
		case p.way() == sim.SameNode:
		case n.Object() == nil && o.world.Control.Watched(seam.KindNode) && !endedInOwnPod(p, lost) && !o.filteredByCommand(lost):
			return excuse{excuseNoNode, ref.Node(n.Name()), "its machine runs on with no node object", true}
		case n.Clashes() != nil && !endedInOwnPod(p, lost):
			return excuse{excuseAddressClash, ref.Node(n.Name()), "it shares an address with node/" + n.Clashes()[0].Name(), true}
		}
	}
	views := slices.Compact([]*sim.Probe{&sent.Probe, &lost.Probe})
	if answer := lostAnswer(p, sent); answer != nil {
		views = append(views, answer)
	}
	return o.systemExcuse(func(e sim.Excuse) bool {
		return e.Drop != nil && slices.ContainsFunc(views, func(view *sim.Probe) bool { return e.Drop(o.world, view) })
	})
}

// underlayExcuse finds the cut, or the difference between two links, for which the underlay dropped a packet.
func underlayExcuse(p path, lost *kernel.Fate) excuse {
	if lost.Place != kernel.Underlay || p.way() == sim.SameNode {
		return excuse{}
	}
	here, farMTU := p.from.Node, kernel.UplinkMTU
	if p.to != nil {
		farMTU = p.to.Node.Host.UplinkMTU()
	}
	switch lost.Reason {
	case cluster.LinkCut:
		for _, sb := range p.ends() {
			if sb.Node.Cut() {
				return excuse{excuseLinkCut, ref.Node(sb.Node.Name()), "its link is cut", true}
			}
		}
		if p.to != nil && here.CutFrom(p.to.Node) {
			return excuse{excuseLinkCut, ref.Node(here.Name()), "it is cut from node/" + p.to.Node.Name(), true}
		}
	case cluster.LinkMTU:
		if mtu := here.Host.UplinkMTU(); mtu != farMTU {
			return excuse{excuseLinkMTU, ref.Node(here.Name()), fmt.Sprintf("its link has an MTU of %d, and the far end's has %d", mtu, farMTU), false}
		}
	}
	return excuse{}
}

// lostAnswer returns a TCP probe as one from its receiver, if its first segment got there.
// What was dropped may then be an answer.
func lostAnswer(p path, sent *Packet) *sim.Probe {
	arrived := func(hop kernel.Hop) bool { return hop.Point == kernel.Received && hop.Place == p.receiver().String() }
	if sent.Protocol != probe.TCP || !slices.ContainsFunc(sent.Fate.Path, arrived) {
		return nil
	}
	answer := sent.Probe
	answer.From, answer.To, answer.Dst = sent.To, sent.From, sent.From.Addr(p.family)
	return &answer
}

// endedInOwnPod reports whether the kernel dropped the packet inside a pod of the path,
// and not for being misdelivered. The state of a node does not explain that.
func endedInOwnPod(p path, lost *Packet) bool {
	at, reason := ref.Parse(lost.Fate.Place), ref.Parse(lost.Fate.Reason)
	return reason.Kind == "kernel" && reason.Name != "IP_INADDRERRORS" &&
		slices.ContainsFunc(p.ends(), func(sb *world.Sandbox) bool { return at == ref.Pod(sb.Object.Name) })
}

// lagExcuse finds a process of the path that has yet to act on it, or a tampered node.
// tooBig means that the same packet has just got through at a smaller size.
func (o *Oracle) lagExcuse(p path, lost *Packet, tooBig bool) excuse {
	if o.due(p) {
		return excuse{}
	}
	now := o.now()
	// Only a CNI call or a tampered link changes what is inside a pod, or its MTU.
	if endedInOwnPod(p, lost) || tooBig {
		now.behind = slices.DeleteFunc(slices.Clone(now.behind), func(who ref.Ref) bool {
			return o.world.Scenario.IsProcess(who) && who.Kind != ref.KindCNI || who.Kind == ref.KindKubelet
		})
	}
	if o.filteredByCommand(lost) {
		now.behind = slices.DeleteFunc(slices.Clone(now.behind), func(who ref.Ref) bool { return who.Kind != ref.KindCNI && who.Kind != ref.KindPod })
	}
	if who, ok := now.behindOn(p); ok {
		return o.behindExcuse(who)
	}
	return excuse{}
}

// filteredByCommand reports whether a firewall or a queue dropped the packet on a node
// where a command or a plugin has run. No agent's backlog made those, unless the agents are real.
func (o *Oracle) filteredByCommand(lost *Packet) bool {
	at := ref.Parse(lost.Fate.Place)
	if at.Kind != ref.KindNode || lost.Fate.Reason != "kernel/NETFILTER_DROP" && lost.Fate.Reason != "kernel/QDISC_DROP" {
		return false
	}
	n := o.world.Machine(at.Name)
	return n != nil && n.Host.Tainted() && len(o.world.Scenario.Agents) == 0
}

func (o *Oracle) behindExcuse(who ref.Ref) excuse {
	switch who.Kind {
	case ref.KindNode:
		return excuse{excuseTampered, who, "no sweep has followed the step that tampered with it", true}
	case ref.KindUplink:
		return excuse{excuseTampered, ref.Node(who.Name), "no sweep has followed the flap that cost it a row", true}
	case ref.KindKubelet:
		return excuse{excuseNoAPI, ref.Node(who.Name), "its kubelet has work that waits for the API", true}
	case ref.KindPod:
		return excuse{excuseDelPending, who, "an old sandbox has its address until DEL is called", true}
	}
	return excuse{excuseBehind, who, "it is " + o.world.Control.Behind(who).String() + ", with work to do", true}
}

// pendingExcuse finds why a pod is right not to run.
func (o *Oracle) pendingExcuse(p *world.Pod, converged bool) excuse {
	if p.Object.Terminating {
		return excuse{name: excuseTerminating, evidence: "the pod is being deleted"}
	}
	n := o.world.Machine(p.Node)
	switch {
	case n.Object() == nil:
		return excuse{name: excuseNoNode, subject: ref.Node(p.Node), evidence: "its machine runs on with no node object"}
	case !o.world.ReachesAPI(n):
		return excuse{name: excuseNoAPI, subject: ref.Node(p.Node), evidence: "it cannot reach the API"}
	}
	if e := o.systemExcuse(func(e sim.Excuse) bool { return e.Pending != nil && e.Pending(o.world, &p.Pod) }); e.name != "" || converged {
		return e
	}
	// A CNI call needs these two to be running, whether or not they have a backlog.
	for _, who := range []ref.Ref{ref.CNI(p.Name), ref.Agent(p.Node)} {
		if o.world.Control.Behind(who).Stopped {
			return o.behindExcuse(who)
		}
	}
	// The calls for another sandbox of the node may hold its lock, or an address.
	for _, sb := range n.Sandboxes {
		if who := ref.CNI(sb.Object.Name); slices.Contains(o.now().behind, who) || (sb.Owner == nil || !sb.Owner.Running) && o.world.Control.Behind(who).Stopped {
			return o.behindExcuse(who)
		}
	}
	if i := slices.IndexFunc(o.now().behind, func(who ref.Ref) bool { return serves(who, p.Node) }); i >= 0 {
		return o.behindExcuse(o.now().behind[i])
	}
	return excuse{}
}
