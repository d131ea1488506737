package runner

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/packet"
	"github.com/netchurn/netchurn/sim/internal/service"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// sender carries out the verbs send and inject.
type sender struct {
	world  *world.World
	oracle *oracle.Oracle
	flows  map[string]*flow

	// stepSeed is that of the step under way. socketsMade counts the new sockets of
	// each such seed, since a step may be repeated.
	stepSeed               uint64
	socketsMade            map[uint64]uint64
	sourcePorts, flowPorts portRange
}

func newSender(w *world.World, o *oracle.Oracle) *sender {
	// The ranges are apart from each other and from the oracle's ports, so that no packet
	// is taken for one of an open flow.
	const firstPort = 20000
	return &sender{
		world: w, oracle: o, flows: map[string]*flow{}, socketsMade: map[uint64]uint64{},
		sourcePorts: portRange{first: firstPort, size: oracle.SourcePort - firstPort},
		flowPorts:   portRange{first: oracle.SourcePort + 1, size: oracle.FirstSparePort - oracle.SourcePort - 1},
	}
}

func (s *sender) send(step *scenario.Send) error {
	var from world.Sender
	l, err := s.plan(step)
	if err == nil {
		from, err = s.world.Sender(step.From)
	}
	if err != nil {
		if step.Close {
			delete(s.flows, step.Flow)
			s.world.Lab.Prober.EndFlow(step.Flow)
		}
		return s.oracle.Unsent(step.Expect, err)
	}
	if step.Flow != "" && step.SrcPort != 0 {
		s.oracle.ReservePort(step.SrcPort)
	}
	var target *sim.Pod
	if l.to.Kind == ref.KindPod {
		target = s.world.Pod(l.to.Name)
	}
	sent, err := s.oracle.Send(from, target, s.withListeningNode(l, step.Expect))
	if err != nil {
		return err
	}
	onOpenFlow := s.flows[step.Flow] != nil
	s.updateFlow(l, sent.Fate)
	s.oracle.Remember(from.Pod, sent)
	expect := step.Expect
	if !expect.Drop && expect.Delivered == "" && (target != nil || l.to == ref.Internet) {
		expect.Delivered = l.to.String()
	}
	if err := s.oracle.Expect(expect, sent, step.Reply); err != nil || !s.isService(l.to) {
		return err
	}
	return s.oracle.ExpectBackend(expect, sent, onOpenFlow)
}

// withListeningNode has the node that a step names open a socket. In version 1 it opens
// none for a packet that is to be dropped, since files count on that to see a closed port.
func (s *sender) withListeningNode(l leg, expect scenario.Expect) probe.Send {
	n := s.world.Machine(l.to.Name)
	if l.to.Kind == ref.KindNode && n != nil && (!expect.Drop || s.world.Scenario.Defaults().NodesListen) {
		l.send.Receivers = []cluster.Endpoint{n.Host}
	}
	return l.send
}

// plan fills in what a step leaves open.
func (s *sender) plan(step *scenario.Send) (_ leg, err error) {
	if open := s.flows[step.Flow]; open != nil {
		return s.planOnFlow(open, step)
	}
	l := leg{from: step.From, to: ref.Parse(string(step.To)), send: probe.Send{
		Protocol: cmp.Or(step.Protocol, probe.UDP), Port: cmp.Or(step.Port, oracle.DefaultPort), SrcPort: step.SrcPort,
		Size: step.Size, Reply: step.Reply, Flow: step.Flow, Close: step.Close,
	}}
	if s.isService(l.to) {
		chooseServicePort(service.Last(s.world, l.to.Name), step, &l.send)
	}
	if l.send.SrcPort == 0 {
		l.send.SrcPort = s.sourcePort(step.Flow)
	}
	l.send.To, err = s.world.Resolve(step.To, cmp.Or(step.Family, s.defaultFamily(l)))
	return l, err
}

// defaultFamily is IPv4, unless the address is IPv6 or an end has IPv6 alone.
func (s *sender) defaultFamily(l leg) int {
	if addr, err := netip.ParseAddr(l.to.Kind); err == nil {
		return world.Family(addr)
	}
	for _, end := range []ref.Ref{l.from, l.to} {
		if p := s.world.Pod(end.Name); end.Kind == ref.KindPod && p != nil && p.Running && !p.IP.IsValid() {
			return 6
		}
	}
	return 4
}

func (s *sender) inject(step *scenario.Inject) error {
	n, err := s.world.ExistingMachine(step.Node)
	if err != nil {
		return err
	}
	if err := s.world.SyncUnderlay(); err != nil {
		return err
	}
	if step.Spec != nil {
		built, err := step.Spec.Build(s.world, n.Name())
		if err != nil {
			return s.oracle.Unsent(step.Expect, err)
		}
		return s.injectOne(n, built, step.Expect)
	}
	for i, p := range step.Captured {
		if err := s.injectOne(n, p, step.Expect); err != nil {
			f := failureOf(err)
			f.Problem = strings.TrimSuffix(fmt.Sprintf("packet %d of the capture: %s", i+1, f.Problem), ": ")
			return f
		}
	}
	return nil
}

func (s *sender) injectOne(n *world.Node, p *packet.Packet, expect scenario.Expect) error {
	// A crafted packet may move a replay window, or be taken for an error about a path.
	s.world.NoteUnknownChange()
	in := p.Probe()
	in.At, in.Receivers = n.Host, s.world.Receivers(p.Dst)
	fate, err := s.world.Lab.Prober.Inject(in)
	sent, err := s.oracle.Judge(sim.Probe{Injected: n.Name(), Dst: p.Dst, Protocol: p.Protocol, Port: p.Port, Fate: fate}, err)
	if err != nil {
		return err
	}
	return s.oracle.Expect(expect, sent, false)
}
