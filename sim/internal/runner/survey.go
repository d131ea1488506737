package runner

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// allPairsUpTo is the largest network in which a probe tries every pair of pods.
const allPairsUpTo = 32

// pair has no to if it is a pod and the internet.
type pair struct {
	from, to *sandbox
	family   int
}

func (r *Run) remember(from *sandbox, s *shot) {
	r.traffic.worked[pair{from, s.receiver, familyOf(s.Dst)}] = s.event
}

// probeCluster checks undisturbed and, if strict, reachable.
func (r *Run) probeCluster(strict bool) error {
	strict = strict && !r.allowed(scenario.Reachable)
	calm := r.Calm()
	r.refreshPods()
	var networks sorted[*[]*pod]
	for _, p := range r.pods.values() {
		if !p.Running {
			if strict && !r.mayBePending(p) {
				_, err := r.runningPod(p.Name)
				return &Failure{Symptom: scenario.Reachable, Problem: err.Error() + ", with no excuse"}
			}
			continue
		}
		if networks.get(p.Network) == nil {
			networks.add(p.Network, new([]*pod))
		}
		members := networks.get(p.Network)
		*members = append(*members, p)
	}
	for _, members := range networks.values() {
		for _, pair := range pairs(*members) {
			if err := r.probePair(pair, strict, calm); err != nil {
				return err
			}
		}
		for _, p := range *members {
			for _, family := range []int{4, 6} {
				if err := r.probeWayOut(p, family, strict, calm); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (r *Run) mayBePending(p *pod) bool {
	return p.Object.Terminating || slices.ContainsFunc(r.systems, func(s sim.System) bool {
		return s.Traffic.ExcusePending != nil && s.Traffic.ExcusePending(r, &p.Pod)
	})
}

// pairs is every pair of a small network. For a large one, it has every pair of
// nodes, and every pod sending and receiving.
func pairs(pods []*pod) (out []pair) {
	add := func(from, to *pod) {
		for _, family := range []int{4, 6} {
			if from != to && from.Addr(family).IsValid() && to.Addr(family).IsValid() {
				out = append(out, pair{from.sandbox, to.sandbox, family})
			}
		}
	}
	if len(pods) <= allPairsUpTo {
		for _, from := range pods {
			for _, to := range pods {
				add(from, to)
			}
		}
		return out
	}
	var nodes sorted[*[]*pod]
	for _, p := range pods {
		if nodes.get(p.Node) == nil {
			nodes.add(p.Node, new([]*pod))
		}
		local := nodes.get(p.Node)
		*local = append(*local, p)
	}
	for i, here := range nodes.values() {
		for j, there := range nodes.values() {
			if i != j {
				add((*here)[j%len(*here)], (*there)[i%len(*there)])
			}
		}
		for k, p := range *here {
			next := *nodes.values()[(i+1)%nodes.len()]
			add(p, (*here)[(k+1)%len(*here)])
			add(next[k%len(next)], p)
		}
	}
	return out
}

func (r *Run) probePair(p pair, strict, calm bool) error {
	from, to := p.from.owner, p.to.owner
	s, err := r.fire(from, &to.Pod, probe.Send{To: to.Addr(p.family), Protocol: "udp", Port: defaultPort, SrcPort: clusterPort, Often: true})
	if err != nil {
		return err
	}
	detour := detour(s.Fate, from.Node, to.Node)
	if s.receiver == p.to && detour == "" {
		if calm {
			r.remember(p.from, s)
		}
		return nil
	}
	f := &Failure{
		Symptom: scenario.Reachable, Problem: fmt.Sprintf("pod/%s -> pod/%s over IPv%d", from.Name, to.Name, p.family),
		Want: "delivered to pod/" + to.Name, Got: r.describe(&s.Probe),
	}
	if s.Fate.Delivered && detour != "" {
		f.Got += ", by way of " + detour
	}
	if worked := r.traffic.worked[p]; worked > max(p.from.disturbed, p.to.disturbed) && !r.allowed(scenario.Undisturbed) {
		r.workedAt(f, worked)
	} else if !strict {
		return nil
	}
	if r.clashes(p.from.node) != nil || r.clashes(p.to.node) != nil || r.excused(s) {
		return nil
	}
	return r.withPacket(f, s, s.Fate)
}

// detour names a node on the path that is neither end's.
func detour(f *kernel.Fate, from, to string) string {
	for _, hop := range f.Path {
		if name, ok := strings.CutPrefix(hop.Place, "node/"); ok && name != from && name != to {
			return hop.Place
		}
	}
	return ""
}

func (r *Run) excused(s *shot) bool {
	return slices.ContainsFunc(r.systems, func(system sim.System) bool {
		return system.Traffic.ExcuseDrop != nil && system.Traffic.ExcuseDrop(r, &s.Probe)
	})
}

func (r *Run) probeWayOut(p *pod, family int, strict, calm bool) error {
	route := pair{from: p.sandbox, family: family}
	worked := r.traffic.worked[route]
	owed := worked > p.sandbox.disturbed && !r.allowed(scenario.Undisturbed)
	wayOut := func(s sim.System) bool { return s.Traffic.WayOut != nil && s.Traffic.WayOut(r, &p.Pod, family) }
	if !strict && !owed || !p.Addr(family).IsValid() || !slices.ContainsFunc(r.systems, wayOut) {
		return nil
	}
	send := probe.Send{To: cluster.InternetIP, Protocol: "udp", Port: defaultPort, SrcPort: clusterPort, Often: true, Reply: true}
	if family == 6 {
		send.To = cluster.InternetIPv6
	}
	s, err := r.fire(p, nil, send)
	if err != nil {
		return err
	}
	fate, got := s.Fate, r.describe(&s.Probe)
	if fate.Delivered && fate.Place == kernel.Internet && fate.Reply != nil {
		if fate = fate.Reply; fate.Delivered && fate.Place == "pod/"+p.Name {
			if calm {
				r.traffic.worked[route] = s.event
			}
			return nil
		}
		got += ", but the reply was " + r.describe(r.traffic.last)
	}
	if r.excused(s) || r.excused(&shot{Probe: *r.traffic.last}) {
		return nil
	}
	f := &Failure{
		Symptom: scenario.Reachable, Problem: fmt.Sprintf("pod/%s -> internet over IPv%d", p.Name, family),
		Want: "delivered to internet, and answered", Got: got,
	}
	if owed {
		r.workedAt(f, worked)
	}
	return r.withPacket(f, s, fate)
}

// workedAt makes f a failure of undisturbed.
func (r *Run) workedAt(f *Failure, event int) {
	f.Symptom = scenario.Undisturbed
	f.Problem += fmt.Sprintf(" worked at line %d, and no step has touched it since", r.events[event-1].Line)
}
