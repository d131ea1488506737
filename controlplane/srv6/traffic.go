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

// locators is the underlay's routing. Of two nodes with one srv6ID, the one that
// had it first keeps the route.
type locators struct {
	version int64
	holders map[int]string
	routes  []kernel.UnderlayRoute
}

func currentLocators(w sim.World) *locators {
	l := sim.State[locators](w)
	if l.holders != nil && l.version == w.Version(seam.KindNode) {
		return l
	}
	holders := map[int]string{}
	for _, node := range w.List(seam.KindNode) {
		if id := api.SRv6ID(node); holders[id] == "" || l.holders[id] == node.Name {
			holders[id] = node.Name
		}
	}
	*l = locators{version: w.Version(seam.KindNode), holders: holders}
	for _, node := range w.List(seam.KindNode) {
		id := api.SRv6ID(node)
		if locator, err := sid.Locator(block, id); err == nil && holders[id] == node.Name {
			l.routes = append(l.routes, kernel.UnderlayRoute{To: locator, Node: node.Name})
		}
	}
	return l
}

func locatorRoutes(w sim.World) []kernel.UnderlayRoute { return currentLocators(w).routes }

// hasLocator reports whether the underlay sends the node's SIDs to it.
func hasLocator(w sim.World, node string) bool {
	id := api.SRv6ID(w.Get(seam.KindNode, node))
	return sid.CheckNode(id) == nil && currentLocators(w).holders[id] == node
}

// via looks for a frame on the underlay that is addressed to our block.
func via(p *sim.Probe) string {
	for _, hop := range p.Fate.Path {
		if ip, ok := kit.OnUplink(hop); ok && hop.Point == kernel.Received && ip.Dst.Is6() && block.Contains(ip.Dst) {
			return "srv6"
		}
	}
	return ""
}

func excuseDrop(w sim.World, p *sim.Probe) bool {
	if p.From == nil || p.To == nil || vpcOf(p.From) == "" {
		return false
	}
	// Nodes may have last heard of a missing VPC under different tags.
	parted := w.Get(api.KindVPC, vpcOf(p.From)) == nil && statusOf(p.From).Tag != statusOf(p.To).Tag
	return p.From.Node != p.To.Node && (parted || !hasLocator(w, p.From.Node) || !hasLocator(w, p.To.Node))
}

func excusePending(w sim.World, pod *sim.Pod) bool {
	if vpcOf(pod) == "" {
		return false
	}
	vpc := seam.Spec[api.VPCSpec](w.Get(api.KindVPC, vpcOf(pod)))
	return !vpc.Valid() || sid.CheckNode(api.SRv6ID(w.Get(seam.KindNode, pod.Node))) != nil ||
		noAddress(w, pod, vpc) || noArgument(w, pod)
}

func noAddress(w sim.World, pod *sim.Pod, vpc api.VPCSpec) bool {
	if len(statusOf(pod).Addresses()) > 0 {
		return false
	}
	var held, named []netip.Addr
	for _, other := range w.Pods() {
		if vpcOf(other) == vpcOf(pod) {
			held = append(held, statusOf(other).Addresses()...)
			named = append(named, seam.Spec[api.PodSpec](other.Object).Addresses()...)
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
