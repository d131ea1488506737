package oracle

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/service"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// Flow is a UDP flow that a step has opened, from the end that opened it.
type Flow struct {
	From world.Sender
	Send probe.Send
}

// flowsPerBackend is how many new flows a node sends for each backend, and for one more that
// it may wrongly have. With equal shares, such a one is missed about once in 160,000 times or less.
const flowsPerBackend = 12

// mostFlows bounds them for a Service with many backends.
const mostFlows = 20 * flowsPerBackend

// KeepAlive sends a packet on each flow. Its fate is no verdict, since the agents still have time.
func (o *Oracle) KeepAlive(flows []Flow) error {
	for _, f := range flows {
		sent, err := o.Send(f.From, nil, f.Send)
		if err != nil {
			return err
		}
		o.excusePacket(sent, excuse{name: excuseKeepAlive, evidence: "it only keeps flow " + f.Send.Flow + " in use"})
	}
	return nil
}

// ProbeServices is the invariant service-backend, for a converged cluster. New flows go first,
// so that an open flow fails only for what the kernel remembers of it.
func (o *Oracle) ProbeServices(open []Flow) error {
	if o.Allowed(scenario.ServiceBackend) {
		return nil
	}
	for _, front := range service.Frontends(o.world) {
		for _, pods := range groupPods(o.world.AllPods(), func(p *world.Pod) string { return p.Node }) {
			if err := o.tryNewFlows(front, pods); err != nil {
				return err
			}
		}
	}
	for _, f := range open {
		if err := o.tryService(f); err != nil {
			return err
		}
	}
	return nil
}

// tryNewFlows has the pods of one node take turns, until each has sent and the node has sent enough.
func (o *Oracle) tryNewFlows(front service.Frontend, pods []*world.Pod) error {
	pods = slices.DeleteFunc(pods, func(p *world.Pod) bool { return !p.Running || !p.IP.IsValid() })
	target, _ := service.TargetOf(o.world, front)
	flows := len(pods)
	if flows > 0 && len(target.Backends) > 0 {
		flows = max(flows, min(flowsPerBackend*(len(target.Backends)+1), mostFlows))
	}
	for i := range flows {
		s := probe.Send{To: front.Addr.Addr(), Port: front.Addr.Port(), Protocol: front.Protocol, SrcPort: o.nextSourcePort()}
		if err := o.tryService(Flow{world.Sender{Pod: pods[i%len(pods)]}, s}); err != nil {
			return err
		}
	}
	return nil
}

// tryService passes over a flow that is not to a Service.
func (o *Oracle) tryService(f Flow) error {
	front := service.Frontend{Addr: netip.AddrPortFrom(f.Send.To, f.Send.Port), Protocol: f.Send.Protocol}
	target, isService := service.TargetOf(o.world, front)
	if !isService {
		return nil
	}
	sender := f.From.Node
	if f.From.Pod != nil {
		sender = f.From.Pod.Current.Node
	}
	if !o.areMembers(sender, target.Backends) {
		o.tally.NotTried++
		return nil
	}
	if f.Send.Reply = true; f.Send.Flow != "" {
		target = target.OfOpenFlow()
	}
	sent, err := o.Send(f.From, nil, f.Send)
	if err != nil {
		return err
	}
	fate, got := o.faultOfService(sent, target)
	if fate == nil || len(target.Backends) == 0 && !sent.Fate.Delivered {
		return nil
	}
	flow, harm := "a new flow", harmToService(sent, target)
	defect := result.Defect{Fault: result.Harm, What: "a new flow " + harm}
	var tracked result.Row
	if f.Send.Flow != "" {
		tracked = trackedRow(sender, sent, f.Send)
		flow, defect = "the open flow "+f.Send.Flow, result.Defect{Fault: result.Extra, What: "tracked connection, by which an open flow " + harm}
	}
	return o.blame(sent, &result.Failure{
		Symptom: scenario.ServiceBackend, Defect: defect, WrongRow: tracked, Objects: []ref.Ref{target.Service}, Want: describeTarget(target), Got: got,
		Problem: fmt.Sprintf("%s from %s to %s at %s", flow, o.world.Trace.Events[sent.event-1].Actor, target.Service, front),
	}, fate)
}

// trackedRow names a flow's entry in the table conntrack, if a pod sent it.
func trackedRow(n *world.Node, sent *Packet, s probe.Send) result.Row {
	if sent.From == nil {
		return result.Row{}
	}
	from := netip.AddrPortFrom(sent.From.Addr(world.Family(s.To)), s.SrcPort)
	return result.Row{Node: n.Name(), Table: "conntrack", Key: fmt.Sprintf("%s %s > %s", s.Protocol, from, netip.AddrPortFrom(s.To, s.Port))}
}

// faultOfService returns the fate of the packet or the reply that did not go as it should
// have for a Service with backends, and tells how. It returns nil if both did.
func (o *Oracle) faultOfService(sent *Packet, target service.Target) (_ *kernel.Fate, got string) {
	got = o.describe(&sent.Probe)
	switch reply := sent.reply; {
	case !reachedOneOf(sent, target.Backends):
		return sent.Fate, got
	case sent.Fate.Port != target.Port:
		return sent.Fate, fmt.Sprintf("%s, on port %d", got, sent.Fate.Port)
	case reply == nil:
	case !reply.Fate.Delivered || sent.From != nil && reply.Fate.Place != ref.Pod(sent.From.Name).String():
		return reply.Fate, got + ", but the reply was " + o.describe(&reply.Probe)
	case sent.Protocol == probe.UDP && reply.Fate.Src != netip.AddrPortFrom(sent.Dst, sent.Port):
		// The probe's socket takes an answer from anyone, and a client's does not.
		return reply.Fate, fmt.Sprintf("%s, but the reply came from %s", got, reply.Fate.Src)
	}
	return nil, ""
}

// harmToService says what became of a packet for which faultOfService has found fault.
func harmToService(sent *Packet, target service.Target) string {
	switch {
	case !sent.Fate.Delivered:
		return "is lost"
	case target.Gone:
		return "outlives its Service's port"
	case !reachedOneOf(sent, target.Backends):
		return "reaches what is no backend"
	case sent.Fate.Port != target.Port:
		return "reaches the wrong port"
	}
	return "gets no right reply"
}

func describeTarget(target service.Target) string {
	switch {
	case target.Gone:
		return "delivered to nobody, since no Service has that address and port now"
	case len(target.Backends) == 0:
		return "delivered to nobody, since it has no ready backend"
	}
	return fmt.Sprintf("delivered to %s on port %d, and answered", podNames(target.Backends), target.Port)
}

func podNames(pods []*sim.Pod) string {
	names := make([]string, len(pods))
	for i, p := range pods {
		names[i] = ref.Pod(p.Name).String()
	}
	return strings.Join(names, " or ")
}

// ExpectBackend holds a step's packet to a Service to one of its backends, unless the step
// says what it expects. A TCP connection that is open already stays with the pod that it has.
func (o *Oracle) ExpectBackend(e scenario.Expect, sent *Packet, onOpenFlow bool) error {
	target, known := service.TargetOf(o.world, service.Frontend{Addr: netip.AddrPortFrom(sent.Dst, sent.Port), Protocol: sent.Protocol})
	if !known || e.Any || e.Drop || e.Delivered != "" || o.invariantsOnly || onOpenFlow && sent.Protocol == probe.TCP {
		return nil
	}
	if onOpenFlow {
		target = target.OfOpenFlow()
	}
	fate, got := o.faultOfService(sent, target)
	if fate == nil {
		return nil
	}
	want := "delivered to a ready backend of " + target.Service.String()
	return o.blame(sent, &result.Failure{Symptom: result.SymptomExpect, Want: want, Got: got, Objects: []ref.Ref{target.Service}}, fate)
}
