package runner

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// traffic is what the engine remembers about packets.
type traffic struct {
	last    *sim.Probe
	packets int
	// sent counts the new sockets of each place.
	sent                   map[uint64]uint64
	sourcePorts, flowPorts portRange
	flows                  map[string]*flow
	// worked holds the event at which a pair last talked in a calm cluster.
	worked map[pair]int
	// routed is the stamp at which the underlay's routes were last set.
	routed      int64
	tableWrites int64
	converged   bool
}

func newTraffic() traffic {
	return traffic{
		sent: map[uint64]uint64{}, flows: map[string]*flow{}, worked: map[pair]int{},
		sourcePorts: portRange{first: firstSourcePort, size: sourcePorts}, flowPorts: portRange{first: firstFlowPort, size: flowPorts},
	}
}

// shot is a probe that has met its fate.
type shot struct {
	sim.Probe
	event int
	// receiver is the sandbox that read the payload, or nil.
	receiver *sandbox
}

// SyncUnderlay makes the underlay's routes true. The engine does so before each packet.
func (r *Run) SyncUnderlay() error {
	if r.traffic.routed == r.stamp() {
		return nil
	}
	r.traffic.routed = r.stamp()
	var routes []kernel.UnderlayRoute
	for _, s := range r.systems {
		if s.Traffic.Routes != nil {
			routes = append(routes, s.Traffic.Routes(r)...)
		}
	}
	return r.Lab.Cluster.SetRoutes(routes)
}

// Receivers returns everyone who could read a packet for the address, rightly or not.
func (r *Run) Receivers(dst netip.Addr) (receivers []cluster.Endpoint) {
	if dst == cluster.InternetIP || dst == cluster.InternetIPv6 {
		receivers = append(receivers, r.Lab.Cluster.Internet())
	}
	sandboxes := slices.Clone(r.byAddress[dst])
	for _, holder := range r.holders(dst) {
		if p := r.pods.get(holder.Name); p != nil && p.Running && !slices.Contains(sandboxes, p.sandbox) {
			sandboxes = append(sandboxes, p.sandbox)
		}
	}
	for _, sb := range sandboxes {
		receivers = append(receivers, sb.netns)
	}
	return receivers
}

func (r *Run) holders(addr netip.Addr) (pods []*sim.Pod) {
	for i := range r.systems {
		if holders := r.systems[i].Traffic.Holders; holders != nil {
			pods = append(pods, holders(r, addr)...)
		}
	}
	return pods
}

// fire sends from a pod, or from the internet if from is nil.
func (r *Run) fire(from *pod, to *sim.Pod, s probe.Send) (*shot, error) {
	if err := r.SyncUnderlay(); err != nil {
		return nil, err
	}
	p := sim.Probe{To: to, Dst: s.To, Protocol: s.Protocol, Port: s.Port}
	s.From, s.Receivers = r.Lab.Cluster.Internet(), r.Receivers(s.To)
	if from != nil {
		s.From, p.From = from.sandbox.netns, &from.Pod
	}
	var err error
	p.Fate, err = r.Lab.Prober.Send(s)
	return r.judge(p, err)
}

// judge traces a probe, and holds it and its reply to the invariants of every probe.
func (r *Run) judge(p sim.Probe, err error) (*shot, error) {
	unexplained := errors.Is(err, probe.ErrNoFate) || errors.Is(err, probe.ErrTwoFates)
	if err != nil && !unexplained {
		return nil, err
	}
	if p.Fate == nil {
		p.Fate = &kernel.Fate{}
	}
	s := &shot{Probe: p}
	if p.Fate.Delivered {
		s.receiver = r.sandboxAt(p.Fate.Place)
	}
	trespass := r.trespass(&s.Probe)
	r.namePlaces(p.Fate)
	s.event = r.recordPacket(&s.Probe)
	r.traffic.last = &s.Probe
	if broken := r.holds(scenario.ExplainedFate, func() error { return err }); broken != nil {
		return nil, r.withPacket(classify(broken), s, p.Fate)
	}
	broken := r.holds(scenario.TenantIsolation, func() error { return trespass })
	if broken == nil {
		broken = r.checkInvariants(sim.EveryProbe)
	}
	if broken != nil {
		return nil, r.withPacket(classify(broken), s, p.Fate)
	}
	if p.Fate.Reply == nil {
		return s, nil
	}
	reply := sim.Probe{To: p.From, Dst: p.Fate.Src.Addr(), Protocol: p.Protocol, Port: p.Fate.Src.Port(), Fate: p.Fate.Reply}
	if s.receiver != nil && s.receiver.owner != nil {
		reply.From = &s.receiver.owner.Pod
	}
	_, err = r.judge(reply, nil)
	return s, err
}

func (r *Run) recordPacket(p *sim.Probe) int {
	r.traffic.packets++
	e := trace.Event{
		Cause: r.cause, Actor: kernel.Internet, Type: trace.Packet,
		Target: p.Dst.String(), Key: p.Protocol, Detail: r.describe(p), Fate: p.Fate,
	}
	switch {
	case p.From != nil:
		e.Actor, e.Node = "pod/"+p.From.Name, p.From.Node
	case p.Injected != "":
		e.Actor, e.Node = kernel.Underlay, p.Injected
	}
	return r.record(e)
}

func (r *Run) sandboxAt(place string) *sandbox {
	if id, ok := strings.CutPrefix(place, "pod/"); ok {
		return r.sandboxes[id]
	}
	return nil
}

// namePlaces turns the names of sandboxes into those of their pods. One that its
// pod has left keeps its own.
func (r *Run) namePlaces(f *kernel.Fate) {
	name := func(place *string) {
		if sb := r.sandboxAt(*place); sb != nil && sb.owner != nil {
			*place = "pod/" + sb.owner.Name
		}
	}
	name(&f.Place)
	for i := range f.Path {
		name(&f.Path[i].Place)
	}
}

// trespass is the invariant tenant-isolation.
func (r *Run) trespass(p *sim.Probe) error {
	if p.From == nil {
		return nil
	}
	r.refreshPods()
	for _, hop := range p.Fate.Path {
		sb := r.sandboxAt(hop.Place)
		if sb == nil || hop.Point != kernel.Received || sb.network == p.From.Network || len(r.holders(p.Dst)) > 0 {
			continue
		}
		return fmt.Errorf("a packet from pod/%s, in %s, reached pod/%s, in %s", p.From.Name, networkName(p.From.Network), sb.pod.Name, networkName(sb.network))
	}
	return nil
}

func networkName(network string) string {
	if network == "" {
		return "the cluster network"
	}
	return network
}

// via names the way that a delivered probe took.
func (r *Run) via(p *sim.Probe) string {
	for _, s := range slices.Backward(r.systems) {
		if s.Traffic.Via != nil {
			if way := s.Traffic.Via(p); way != "" {
				return way
			}
		}
	}
	crossed := slices.ContainsFunc(p.Fate.Path, func(h kernel.Hop) bool { return h.Frame != nil && !strings.HasPrefix(h.Place, "pod/") })
	if crossed || p.Injected != "" {
		return "plain"
	}
	return "local"
}

// describe tells a probe's fate.
func (r *Run) describe(p *sim.Probe) string {
	f := p.Fate
	switch {
	case f.Delivered:
		return "delivered to " + f.Place + " via " + r.via(p)
	case f.Reason == "":
		return "no fate"
	case f.ICMP != nil:
		return fmt.Sprintf("dropped at %s: %s, with ICMP type %d code %d", f.Place, f.Reason, f.ICMP.Type, f.ICMP.Code)
	}
	return "dropped at " + f.Place + ": " + f.Reason
}

// withPacket adds a packet's path, and the rows that it used, to a failure. fate
// is the shot's or its reply's.
func (r *Run) withPacket(f *Failure, s *shot, fate *kernel.Fate) *Failure {
	f.Fate, f.Packet = fate, s.event
	if fate != s.Fate {
		f.Packet++
	}
	var rows []Row
	for _, hop := range fate.Path {
		for _, row := range hop.Rows {
			rows = append(rows, Row{strings.TrimPrefix(hop.Place, "node/"), row.Table, row.Key})
		}
	}
	f.Rows = append(rows, f.Rows...)
	return f
}
