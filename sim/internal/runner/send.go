package runner

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
)

func (r *Run) send(o *scenario.Send) error {
	var from *pod
	l, err := r.plan(o)
	if err == nil && o.From != "" {
		from, err = r.runningPod(o.From)
	}
	if err != nil {
		return r.unsent(o.Expect, err)
	}
	var target *sim.Pod
	if name, ok := strings.CutPrefix(string(l.to), "pod/"); ok {
		target = r.Pod(name)
	}
	l.send.ArrivalPort = o.Expect.Port
	shot, err := r.fire(from, target, l.send)
	if err != nil {
		return err
	}
	r.follow(l, shot.Fate)
	if from != nil && shot.receiver != nil && r.Calm() {
		r.remember(from.sandbox, shot)
		if reply := shot.Fate.Reply; reply != nil && reply.Delivered && reply.Place == l.from {
			r.traffic.worked[pair{shot.receiver, from.sandbox, familyOf(shot.Dst)}] = shot.event
		}
	}
	expect := o.Expect
	if !expect.Drop && expect.Delivered == "" && (target != nil || l.to == kernel.Internet) {
		expect.Delivered = string(l.to)
	}
	return r.expect(expect, shot, o.Reply)
}

// plan fills in what a send leaves open.
func (r *Run) plan(o *scenario.Send) (_ leg, err error) {
	if open := r.traffic.flows[o.Flow]; open != nil {
		return r.resume(open, o)
	}
	s := probe.Send{
		Protocol: cmp.Or(o.Protocol, probe.UDP), Port: cmp.Or(o.Port, defaultPort), SrcPort: o.SrcPort,
		Size: o.Size, Reply: o.Reply, Flow: o.Flow, Close: o.Close,
	}
	if s.SrcPort == 0 {
		s.SrcPort = r.sourcePort(o.Flow)
	}
	s.To, err = r.Resolve(o.To, r.family(o))
	return leg{sender(o), o.To, s}, err
}

// family is IPv4, unless the step says otherwise or an end has IPv6 alone.
func (r *Run) family(o *scenario.Send) int {
	if o.Family != 0 {
		return o.Family
	}
	if addr, err := netip.ParseAddr(string(o.To)); err == nil {
		return familyOf(addr)
	}
	for _, name := range []string{o.From, strings.TrimPrefix(string(o.To), "pod/")} {
		if p := r.Pod(name); p != nil && p.Running && !p.IP.IsValid() {
			return 6
		}
	}
	return 4
}

func familyOf(addr netip.Addr) int {
	if addr.Is4() {
		return 4
	}
	return 6
}

// unsent is the verdict on a packet that lacks a sender or an address.
func (r *Run) unsent(e scenario.Expect, why error) error {
	if e.Any || r.options.InvariantsOnly {
		return nil
	}
	return &Failure{Symptom: SymptomExpect, Want: describeExpect(e), Got: "nothing was sent: " + why.Error()}
}

func (r *Run) inject(o *scenario.Inject) error {
	n, err := r.node(o.Node)
	if err != nil {
		return err
	}
	if err := r.SyncUnderlay(); err != nil {
		return err
	}
	packets := o.Captured
	if o.Spec != nil {
		built, err := o.Spec.Build(r, n.name)
		if err != nil {
			return r.unsent(o.Expect, err)
		}
		packets = []*packet.Packet{built}
	}
	for i, p := range packets {
		if err := r.injectOne(n, p, o.Expect); err != nil {
			f := classify(err)
			if o.Spec == nil {
				f.Problem = strings.TrimSuffix(fmt.Sprintf("packet %d of the capture: %s", i+1, f.Problem), ": ")
			}
			return f
		}
	}
	return nil
}

func (r *Run) injectOne(n *node, p *packet.Packet, expect scenario.Expect) error {
	fate, err := r.Lab.Prober.Inject(probe.Inject{
		At: n.machine, Packet: p.Data, EtherType: p.EtherType,
		Protocol: p.Protocol, Port: cmp.Or(expect.Port, p.Port), IPv6: p.Dst.Is6(), Receivers: r.Receivers(p.Dst),
	})
	shot, err := r.judge(sim.Probe{Injected: n.name, Dst: p.Dst, Protocol: p.Protocol, Port: p.Port, Fate: fate}, err)
	if err != nil {
		return err
	}
	return r.expect(expect, shot, false)
}
