// Package plain is the pod network of a cluster without the datapath. The kernel
// routes, and the underlay knows where every pod is.
package plain

import (
	"net/netip"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// System gives each pod a veth, and the lowest free addresses of its node.
func System() sim.System {
	return sim.System{
		Name:       "plain",
		PodNetwork: true,
		LooseNodes: true,
		Agent:      func(p seam.Process, w sim.World) { p.ServeCNI(&plugin{p, w.Node(p.Node())}) },
		Traffic:    sim.Traffic{Routes: Routes, WayOut: func(sim.World, *sim.Pod, int) bool { return true }},
	}
}

// PodCIDRs returns the ranges of a machine's pods, which outlast its node object.
func PodCIDRs(node sim.Node) (ipv4, ipv6 netip.Prefix) { return node.(*world.Node).PodCIDRs() }

// Routes sends the address of each running pod to its node.
func Routes(w sim.World) (routes []kernel.UnderlayRoute) {
	for _, pod := range w.Pods() {
		for _, addr := range []netip.Addr{pod.IP, pod.IPv6} {
			if addr.IsValid() {
				routes = append(routes, kernel.UnderlayRoute{To: host(addr), Node: pod.Node})
			}
		}
	}
	return routes
}

func host(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

// plugin remembers nothing: the table of links says which addresses are taken.
type plugin struct {
	seam.Process
	node sim.Node
}

func (p *plugin) Add(call seam.Call) error {
	p.Lock().Lock()
	defer p.Lock().Unlock()
	link, err := p.linkFor(call.Sandbox)
	if err != nil {
		return err
	}
	if err := kernel.Links.On(p).Put(kernel.LinkKey{Name: call.Sandbox}, link); err != nil {
		return err
	}
	for _, addr := range []netip.Addr{link.IP, link.IPv6} {
		if err := kernel.Routes.On(p).Put(kernel.RouteKey{To: host(addr)}, kernel.Route{Link: call.Sandbox}); err != nil {
			return err
		}
	}
	return nil
}

func (p *plugin) linkFor(sandbox string) (kernel.Link, error) {
	links, err := kernel.Links.On(p).List()
	if err != nil {
		return kernel.Link{}, err
	}
	taken := map[netip.Addr]bool{}
	for _, row := range links {
		if row.Key.Name == sandbox {
			return row.Value, nil
		}
		taken[row.Value.IP], taken[row.Value.IPv6] = true, true
	}
	ipv4, ipv6 := PodCIDRs(p.node)
	link := kernel.Link{IP: ipv4.Addr().Next(), IPv6: ipv6.Addr().Next()}
	for taken[link.IP] || taken[link.IPv6] {
		link.IP, link.IPv6 = link.IP.Next(), link.IPv6.Next()
	}
	if !ipv4.Contains(link.IP) || !ipv6.Contains(link.IPv6) {
		return link, &seam.WaitError{Reason: "NoAddress"}
	}
	return link, nil
}

func (p *plugin) Del(call seam.Call) error {
	p.Lock().Lock()
	defer p.Lock().Unlock()
	return kernel.Links.On(p).Delete(kernel.LinkKey{Name: call.Sandbox})
}

func (p *plugin) Check(call seam.Call) error {
	_, err := kernel.Links.On(p).Get(kernel.LinkKey{Name: call.Sandbox})
	return err
}
