package srv6

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func excuses() []sim.Excuse {
	inVPC := func(pending func(sim.World, *sim.Pod) bool) func(sim.World, *sim.Pod) bool {
		return func(w sim.World, pod *sim.Pod) bool { return vpcOf(pod) != "" && pending(w, pod) }
	}
	return []sim.Excuse{
		{Name: "no-vpc", Pending: inVPC(noVPC), Drop: tagsDiffer},
		{Name: "no-locator", Pending: inVPC(invalidNodeID), Drop: locatorMissing},
		{Name: "no-address", Pending: inVPC(noAddress)},
		{Name: "no-argument", Pending: inVPC(noArgument)},
	}
}

func specOfVPC(w sim.World, pod *sim.Pod) api.VPCSpec {
	return seam.Spec[api.VPCSpec](w.Get(api.KindVPC, vpcOf(pod)))
}

func noVPC(w sim.World, pod *sim.Pod) bool { return !specOfVPC(w, pod).Valid() }

func invalidNodeID(w sim.World, pod *sim.Pod) bool {
	return sid.CheckNode(api.SRv6ID(w.Get(seam.KindNode, pod.Node))) != nil
}

// foundNoTenant reports a packet between nodes for which no table of its VPC was found.
func foundNoTenant(p *sim.Probe) bool {
	return kit.BetweenNodes(p) && vpcOf(p.From) != "" &&
		slices.Contains([]string{"no_route", "loop", "unknown_function", "unknown_argument", "wrong_tenant"}, p.Fate.Reason)
}

// tagsDiffer is for a VPC that is gone: nodes may have last heard of it under different tags.
func tagsDiffer(w sim.World, p *sim.Probe) bool {
	return foundNoTenant(p) && w.Get(api.KindVPC, vpcOf(p.From)) == nil && statusOf(p.From).Tag != statusOf(p.To).Tag
}

// locatorMissing includes a packet that went to the node which does hold the locator: the underlay lost
// it on the way, or that node sent it back until its hop limit ran out.
func locatorMissing(w sim.World, p *sim.Probe) bool {
	astray := p.Fate.Place == kernel.Underlay || p.Fate.Reason == "kernel/IP_INHDR"
	if astray && kit.BetweenNodes(p) && vpcOf(p.From) != "" && !hasLocator(w, p.To.Node) {
		return true
	}
	return foundNoTenant(p) && (!hasLocator(w, p.From.Node) || !hasLocator(w, p.To.Node))
}

func noAddress(w sim.World, pod *sim.Pod) bool {
	vpc := specOfVPC(w, pod)
	if len(statusOf(pod).Addresses()) > 0 {
		return false
	}
	var held, named []netip.Addr
	for _, other := range w.List(seam.KindPod) {
		if spec := seam.Spec[api.PodSpec](other); spec.VPC == vpcOf(pod) && !seam.Finished(other) {
			held = append(held, seam.Status[api.PodStatus](other).Addresses()...)
			named = append(named, spec.Addresses()...)
		}
	}
	taken := func(addr netip.Addr) bool { return slices.Contains(held, addr) || slices.Contains(named, addr) }
	return slices.ContainsFunc([]int{4, 6}, func(family int) bool {
		if addr := seam.Spec[api.PodSpec](pod.Object).Named(family); addr.IsValid() {
			return !vpc.Contains(addr) || slices.Contains(held, addr)
		}
		return vpc.Has(family) && !vpc.Free(family, taken).IsValid()
	})
}

// noArgument reports whether other VPCs hold every argument of the pod's node.
// That each has a right to its own is for no-leaks to say.
func noArgument(w sim.World, pod *sim.Pod) bool {
	held, limit := map[int]bool{}, argumentLimit(w)
	for _, instance := range w.List(api.KindVRFInstance) {
		argument := seam.Spec[api.VRFInstanceSpec](instance).Argument
		mine := instance.Name == api.InstanceName(pod.Node, vpcOf(pod))
		if instance.Labels[api.LabelNode] == pod.Node && !mine && argument >= 1 && argument <= limit {
			held[argument] = true
		}
	}
	return len(held) == limit
}
