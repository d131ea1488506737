package oracle

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// The ports of the packets that ProbeCluster sends. Steps send to DefaultPort too.
const (
	DefaultPort = 7777
	SourcePort  = 50000
)

// Remember notes that a step's packet, and its reply, got through in a calm cluster.
// The invariant undisturbed then holds their paths to it.
func (o *Oracle) Remember(from *world.Pod, p *Packet) {
	if from == nil || p.receiver == nil || !o.world.Calm() {
		return
	}
	family := world.Family(p.Dst)
	o.worked[path{from.Current, p.receiver, family}] = p.event
	if p.reply != nil && p.reply.receiver == from.Current {
		o.worked[path{p.receiver, from.Current, family}] = p.event
	}
}

// ProbeCluster sends within each network, and to the internet. It checks the invariant
// undisturbed and, if strict, reachable.
func (o *Oracle) ProbeCluster(strict bool) error {
	strict = strict && !o.Allowed(scenario.Reachable)
	calm := o.world.Calm()
	var running []*world.Pod
	for _, p := range o.world.AllPods() {
		if _, err := o.world.RunningPod(p.Name); err == nil {
			running = append(running, p)
		} else if strict && !o.mayBePending(p) {
			return &result.Failure{Symptom: scenario.Reachable, Origin: "pending", Problem: err.Error() + ", with no excuse", Objects: []ref.Ref{ref.Pod(p.Name)}}
		}
	}
	for _, members := range groupPods(running, func(p *world.Pod) string { return p.Network }) {
		for _, path := range pathsAmong(members) {
			if err := o.probePath(path, strict, calm); err != nil {
				return err
			}
		}
		for _, p := range members {
			for _, family := range []int{4, 6} {
				if err := o.probeWayOut(p, family, strict, calm); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (o *Oracle) mayBePending(p *world.Pod) bool {
	return p.Object.Terminating || slices.ContainsFunc(o.world.Systems(), func(s sim.System) bool {
		return s.Traffic.ExcusePending != nil && s.Traffic.ExcusePending(o.world, &p.Pod)
	})
}

// owed reports whether a path has worked, and no step has disturbed it since.
func (o *Oracle) owed(p path) bool {
	return o.worked[p] > max(o.disturbed[p.from], o.disturbed[p.to]) && !o.Allowed(scenario.Undisturbed)
}

func (o *Oracle) probePath(p path, strict, calm bool) error {
	from, to := p.from.Owner, p.to.Owner
	sent, err := o.Send(from, &to.Pod, probe.Send{To: to.Addr(p.family), Protocol: probe.UDP, Port: DefaultPort, SrcPort: SourcePort, Often: true})
	if err != nil {
		return err
	}
	detour := detour(sent.Fate, from.Node, to.Node)
	if sent.receiver == p.to && detour == "" {
		if calm {
			o.worked[p] = sent.event
		}
		return nil
	}
	if !strict && !o.owed(p) || p.from.Node.Clashes() != nil || p.to.Node.Clashes() != nil || o.excused(sent) {
		return nil
	}
	got := o.describe(&sent.Probe)
	if sent.Fate.Delivered && detour != "" {
		got += ", by way of " + detour
	}
	return sent.blame(o.unreachable(p, ref.Pod(to.Name), "delivered to pod/"+to.Name, got), sent.Fate)
}

// detour names a node on the packet's way that is neither end's.
func detour(f *kernel.Fate, from, to string) string {
	for _, hop := range f.Path {
		if at := ref.Parse(hop.Place); at.Kind == ref.KindNode && at.Name != from && at.Name != to {
			return hop.Place
		}
	}
	return ""
}

func (o *Oracle) excused(p *Packet) bool {
	return p != nil && slices.ContainsFunc(o.world.Systems(), func(s sim.System) bool {
		return s.Traffic.ExcuseDrop != nil && s.Traffic.ExcuseDrop(o.world, &p.Probe)
	})
}

func (o *Oracle) probeWayOut(pod *world.Pod, family int, strict, calm bool) error {
	p := path{from: pod.Current, family: family}
	wayOut := func(s sim.System) bool { return s.Traffic.WayOut != nil && s.Traffic.WayOut(o.world, &pod.Pod, family) }
	if !strict && !o.owed(p) || !pod.Addr(family).IsValid() || !slices.ContainsFunc(o.world.Systems(), wayOut) {
		return nil
	}
	send := probe.Send{To: cluster.InternetIP, Protocol: probe.UDP, Port: DefaultPort, SrcPort: SourcePort, Often: true, Reply: true}
	if family == 6 {
		send.To = cluster.InternetIPv6
	}
	sent, err := o.Send(pod, nil, send)
	if err != nil {
		return err
	}
	fate, got := sent.Fate, o.describe(&sent.Probe)
	if fate.Delivered && fate.Place == kernel.Internet && sent.reply != nil {
		if sent.reply.receiver == pod.Current {
			if calm {
				o.worked[p] = sent.event
			}
			return nil
		}
		fate, got = sent.reply.Fate, got+", but the reply was "+o.describe(&sent.reply.Probe)
	}
	if o.excused(sent) || o.excused(sent.reply) {
		return nil
	}
	return sent.blame(o.unreachable(p, ref.Internet, "delivered to internet, and answered", got), fate)
}

// unreachable is a failure of undisturbed if the path is owed, and of reachable otherwise.
func (o *Oracle) unreachable(p path, to ref.Ref, want, got string) *result.Failure {
	f := &result.Failure{Symptom: scenario.Reachable, Problem: fmt.Sprintf("pod/%s -> %s over IPv%d", p.from.Owner.Name, to, p.family), Want: want, Got: got}
	if o.owed(p) {
		const since = ", and no step has touched it since"
		f.Symptom, f.Unnumbered = scenario.Undisturbed, f.Problem+" worked before"+since
		f.Problem += fmt.Sprintf(" worked at line %d%s", o.world.Trace.Events[o.worked[p]-1].Line, since)
	}
	return f
}
