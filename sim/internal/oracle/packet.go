package oracle

import (
	"cmp"
	"errors"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/trace"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// Packet is a probe whose fate is known and traced.
type Packet struct {
	sim.Probe
	event int
	// receiver is the sandbox that read the payload, or nil.
	receiver *world.Sandbox
	// reply is the answer, if one was sent.
	reply   *Packet
	isReply bool
}

// Send sends a packet and judges it. to is the pod that it is meant for, or nil.
func (o *Oracle) Send(from world.Sender, to *sim.Pod, s probe.Send) (*Packet, error) {
	if err := o.world.Address(&s, from); err != nil {
		return nil, err
	}
	p := sim.Probe{To: to, Dst: s.To, Protocol: s.Protocol, Port: s.Port}
	switch {
	case from.Pod != nil:
		p.From = &from.Pod.Pod
	case from.Node != nil:
		p.FromNode = from.Node.Name()
	}
	var err error
	p.Fate, err = o.world.Lab.Prober.Send(s)
	return o.Judge(p, err)
}

// Judge takes what the prober returned for a packet. It traces the packet and its
// reply, and holds both to the invariants of every probe.
func (o *Oracle) Judge(sent sim.Probe, err error) (*Packet, error) {
	return o.judge(&Packet{Probe: sent}, err)
}

func (o *Oracle) judge(p *Packet, err error) (*Packet, error) {
	if err != nil && !errors.Is(err, probe.ErrNoFate) && !errors.Is(err, probe.ErrTwoFates) {
		return nil, err
	}
	if p.Fate == nil {
		p.Fate = &kernel.Fate{}
	}
	if p.Fate.Delivered {
		p.receiver = o.world.SandboxAt(p.Fate.Place)
	}
	p.Calm = o.calmOnItsWay(p)
	// Isolation is about sandboxes, so it is judged before their places are renamed.
	crossing := o.checkIsolation(p)
	o.record(p)
	f := o.violation(scenario.ExplainedFate, func() error { return err })
	if f == nil {
		f = o.violation(scenario.TenantIsolation, func() error { return crossing })
		// The system that gave out an external address can say more of a packet for it.
		if f == nil || len(o.world.Holders(p.Dst)) > 0 {
			f = cmp.Or(o.brokenInvariant(sim.EveryProbe), f)
		}
	}
	if f != nil {
		return nil, o.blame(p, f, p.Fate)
	}
	if p.Fate.Reply == nil {
		return p, nil
	}
	reply := sim.Probe{To: p.From, Dst: p.Fate.Src.Addr(), Protocol: p.Protocol, Port: p.Fate.Src.Port(), Fate: p.Fate.Reply}
	if p.receiver != nil && p.receiver.Owner != nil {
		reply.From = &p.receiver.Owner.Pod
	} else if at := ref.Parse(p.Fate.Place); at.Kind == ref.KindNode {
		reply.FromNode = at.Name
	}
	p.reply, err = o.judge(&Packet{Probe: reply, isReply: true}, nil)
	return p, err
}

// record names the packet's places after pods, and traces it.
func (o *Oracle) record(p *Packet) {
	w := o.world
	p.Fate.Place = w.PodPlace(p.Fate.Place)
	for i := range p.Fate.Path {
		p.Fate.Path[i].Place = w.PodPlace(p.Fate.Path[i].Place)
	}
	e := trace.Event{
		Cause: w.Trace.Cause, Actor: ref.Internet, Type: trace.Packet,
		Target: ref.Ref{Kind: p.Dst.String()}, Key: p.Protocol, Detail: o.describe(&p.Probe), Fate: p.Fate,
	}
	switch {
	case p.From != nil:
		e.Actor, e.Node = ref.Pod(p.From.Name), p.From.Node
	case p.FromNode != "":
		e.Actor, e.Node = ref.Node(p.FromNode), p.FromNode
	case p.Injected != "":
		e.Actor, e.Node = ref.Underlay, p.Injected
	}
	p.event, w.LastProbe = w.Trace.Record(e), &p.Probe
}

// via names the way that a delivered probe took.
func (o *Oracle) via(p *sim.Probe) string {
	systems := o.world.Systems()
	for i := len(systems) - 1; i >= 0; i-- {
		if via := systems[i].Traffic.Via; via != nil {
			if way := via(p); way != "" {
				return way
			}
		}
	}
	crossed := slices.ContainsFunc(p.Fate.Path, func(h kernel.Hop) bool { return h.Frame != nil && ref.Parse(h.Place).Kind != ref.KindPod })
	if crossed || p.Injected != "" {
		return "plain"
	}
	return "local"
}

// describe tells a probe's fate.
func (o *Oracle) describe(p *sim.Probe) string {
	if p.Fate.Delivered {
		return "delivered to " + p.Fate.Place + " via " + o.via(p)
	}
	return packet.DescribeLoss(p.Fate)
}
