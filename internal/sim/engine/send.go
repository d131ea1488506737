package engine

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/internal/sim/packet"
	"github.com/netchurn/netchurn/internal/sim/probe"
	"github.com/netchurn/netchurn/internal/sim/scenario"
	"github.com/netchurn/netchurn/internal/sim/sched"
	"github.com/netchurn/netchurn/sim"
)

// Ports that the engine chooses. The source ranges are apart, so that no packet
// is taken for one of an open flow.
const (
	defaultPort     = 7777
	firstSourcePort = 20000
	sourcePorts     = 30000
	clusterPort     = firstSourcePort + sourcePorts
	firstFlowPort   = clusterPort + 1
	flowPorts       = 10000
)

// flow is how a named flow was opened.
type flow struct {
	from string
	to   sim.Address
	send probe.Send
}

func (r *Run) send(o *scenario.Send) error {
	var from *pod
	s, to, err := r.plan(o)
	if err == nil && o.From != "" {
		from, err = r.runningPod(o.From)
	}
	if err != nil {
		return r.unsent(o.Expect, err)
	}
	if o.Close {
		delete(r.traffic.flows, o.Flow)
	} else if _, open := r.traffic.flows[o.Flow]; o.Flow != "" && !open {
		r.traffic.flows[o.Flow] = flow{o.From, to, s}
	}
	var target *sim.Pod
	if name, ok := strings.CutPrefix(string(to), "pod/"); ok {
		target = r.Pod(name)
	}
	s.ArrivalPort = o.Expect.Port
	shot, err := r.fire(from, target, s)
	if err != nil {
		return err
	}
	if from != nil && shot.receiver != nil && s.Protocol == "udp" && s.Port == defaultPort && s.Flow == "" && r.Calm() {
		r.remember(from.sandbox, shot)
	}
	expect := o.Expect
	if !expect.Drop && expect.Delivered == "" && (target != nil || to == "internet") {
		expect.Delivered = string(to)
	}
	return r.expect(expect, shot, o.Reply)
}

// plan fills in what a send leaves open.
func (r *Run) plan(o *scenario.Send) (s probe.Send, to sim.Address, err error) {
	if open, ok := r.traffic.flows[o.Flow]; ok {
		s, to = open.send, open.to
		s.Size, s.Reply, s.Close = o.Size, o.Reply, o.Close
		if o.From != open.from {
			to = o.To
		}
		return s, to, nil
	}
	r.traffic.sent++
	s = probe.Send{
		Protocol: cmp.Or(o.Protocol, "udp"), Port: cmp.Or(o.Port, defaultPort), SrcPort: o.SrcPort,
		Size: o.Size, Reply: o.Reply, Flow: o.Flow, Close: o.Close,
	}
	if o.Flow != "" {
		s.SrcPort = cmp.Or(s.SrcPort, uint16(firstFlowPort+sched.Hash(0, o.Flow)%flowPorts))
	}
	s.SrcPort = cmp.Or(s.SrcPort, uint16(firstSourcePort+sched.Mix(r.sched.Place()+r.traffic.sent)%sourcePorts))
	s.To, err = r.Resolve(o.To, r.family(o))
	return s, o.To, err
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
