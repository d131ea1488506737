package oracle

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// probeDestinations holds the addresses that systems add to the invariant reachable. Nothing
// says which processes serve one, so they are probed only while the whole cluster is calm.
func (o *Oracle) probeDestinations(converged bool) error {
	for _, s := range o.world.Systems() {
		if s.Traffic.Destinations == nil || o.Allowed(scenario.Reachable) || !converged && !o.world.Calm() {
			continue
		}
		for _, d := range s.Traffic.Destinations(o.world) {
			for _, p := range o.world.AllPods() {
				if !p.Addr(world.Family(d.Addr)).IsValid() || p.Network != d.Network {
					continue
				}
				if err := o.tryDestination(p, d); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (o *Oracle) tryDestination(from *world.Pod, d sim.Destination) error {
	if !o.areMembers(from.Current.Node, d.Pods) {
		o.tally.NotTried++
		return nil
	}
	s := probe.Send{To: d.Addr, Port: cmp.Or(d.Port, DefaultPort), Protocol: cmp.Or(d.Protocol, probe.UDP), SrcPort: o.nextSourcePort(), Often: true}
	sent, err := o.Send(world.Sender{Pod: from}, nil, s)
	if err != nil || reachedOneOf(sent, d.Pods) || len(d.Pods) == 0 && !sent.Fate.Delivered {
		return err
	}
	return o.blame(sent, &result.Failure{
		Symptom: scenario.Reachable, Origin: "destination", Problem: fmt.Sprintf("pod/%s -> %s, port %d/%s", from.Name, d.Addr, s.Port, s.Protocol),
		Want: "delivered to " + cmp.Or(podNames(d.Pods), "nobody"), Got: o.describe(&sent.Probe),
	}, sent.Fate)
}

// areMembers is false if the sender is outside the cluster, or if it or one of the pods is on
// a machine that has no node object or shares an address.
func (o *Oracle) areMembers(sender *world.Node, pods []*sim.Pod) bool {
	nodes := []*world.Node{sender}
	for _, p := range pods {
		nodes = append(nodes, o.world.Machine(p.Node))
	}
	return !slices.ContainsFunc(nodes, func(n *world.Node) bool { return n == nil || n.Object() == nil || n.Clashes() != nil })
}

func reachedOneOf(sent *Packet, pods []*sim.Pod) bool {
	return sent.receiver != nil && sent.receiver.Owner != nil && slices.Contains(pods, &sent.receiver.Owner.Pod)
}
