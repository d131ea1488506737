package gateway

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// rightAddress is the invariant external-address. An agent that has not been
// told yet is not wrong, so it holds only while the packet's path is calm.
func rightAddress(w sim.World) error {
	p := w.Probe()
	if via(p) != viaNAT || !p.Calm {
		return nil
	}
	if err := reachedHolder(w, p); err != nil {
		return err
	}
	if !p.Fate.Delivered || p.From == nil || vpcOf(w, p.From) == nil {
		return nil
	}
	src := p.Fate.Src.Addr()
	allowed := sourcesFor(w, p.From, p.Dst)
	if slices.Contains(allowed, src) || answersInbound(w, p.From, src, p.Dst) {
		return nil
	}
	return &sim.Involving{
		Err: kit.Errorf("%s reached %s as %s, but its routes, gateways and addresses allow %v", ref.Pod(p.From.Name), p.Dst, src, allowed),
		Objects: append(derivedFor(p.From),
			&seam.Object{Kind: api.KindGateway, Name: targetOf(vpcOf(w, p.From), p.Dst).Gateway}),
	}
}

// derivedFor names the objects from which an agent makes a pod's rules, and the pod's VPC.
func derivedFor(pod *sim.Pod) []*seam.Object {
	return []*seam.Object{
		{Kind: srv6.KindVPC, Name: vpcName(pod)}, {Kind: api.KindRouteSet, Name: vpcName(pod)}, {Kind: api.KindGatewayMap, Name: pod.Node},
	}
}

// reachedHolder looks at the first pod that got the packet. The path of a TCP probe that
// was lost goes on with the answers, which are for other addresses.
func reachedHolder(w sim.World, p *sim.Probe) error {
	for i, hop := range p.Fate.Path {
		at := ref.Parse(hop.Place)
		if hop.Point != kernel.Received || at.Kind == ref.KindNode {
			continue
		}
		if at.Kind == ref.KindPod && slices.ContainsFunc(p.Fate.Path[:i], datapath.Translated) && !holds(w, at.Name, p.Dst) {
			involved := &sim.Involving{Err: kit.Errorf("a packet for %s reached %s, which does not have that address", p.Dst, at)}
			for _, pod := range append(holders(w, p.Dst), w.Pod(at.Name)) {
				if pod != nil {
					involved.Objects = append(involved.Objects, pod.Object, w.Get(api.KindGatewayMap, pod.Node))
				}
			}
			return involved
		}
		break
	}
	return nil
}

func holds(w sim.World, pod string, addr netip.Addr) bool {
	return slices.ContainsFunc(grants(w), func(g grant) bool { return g.pod == pod && g.IP == addr })
}

// sourcesFor returns the addresses by which the specs let a pod open a flow to
// dst: the best kind of those that belong to the route's gateway.
func sourcesFor(w sim.World, pod *sim.Pod, dst netip.Addr) (sources []netip.Addr) {
	vpc := vpcOf(w, pod)
	if vpc == nil {
		return nil
	}
	target := targetOf(vpc, dst)
	if target.Action != datapath.ToGateway {
		return nil
	}
	var best datapath.NATAction
	tagged := seam.Spec[api.PodSpec](pod.Object).Role.Tagged()
	// A pod's grants come with the preferred first.
	for _, g := range grants(w) {
		if g.pod != pod.Name || g.IP.Is4() != dst.Is4() || tagged && !lends(w, target.Gateway, pod, g.IP) {
			continue
		}
		if best == "" || best == g.Kind {
			best, sources = g.Kind, append(sources, g.IP)
		}
	}
	return sources
}

// lends reports whether a gateway gives its tag to a pod's address.
func lends(w sim.World, gateway string, pod *sim.Pod, addr netip.Addr) bool {
	spec := seam.Spec[api.GatewaySpec](w.Get(api.KindGateway, gateway))
	return spec.VPC == vpcName(pod) && spec.Covers(addr)
}

// answersInbound reports whether remote has opened a flow to an address of the pod.
func answersInbound(w sim.World, pod *sim.Pod, addr, remote netip.Addr) bool {
	flows, err := datapath.Flows.On(w.Node(pod.Node)).List()
	return err == nil && holds(w, pod.Name, addr) && slices.ContainsFunc(flows, func(row seam.Row[datapath.FlowKey, datapath.Flow]) bool {
		return row.Key.Port == pod.Name && row.Key.Remote.Addr() == remote && row.Value.Address == addr && row.Value.Opened == datapath.Inbound
	})
}
