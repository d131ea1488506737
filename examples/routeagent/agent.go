// Package routeagent is a small pod network of the route-per-node kind. Each node
// has a CIDR for its pods, and an agent that routes every other node's CIDR to it.
//
// agent.go is the control plane, which knows nothing of the simulator. system.go
// plugs it into netchurn.
package routeagent

import (
	"errors"
	"net/netip"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// BugTrustsDelete takes a deleted node's route away without looking at who has
// the CIDR now. Every test in which events come in order passes with it.
const BugTrustsDelete = "trusts-delete"

// NodeSpec is what this network adds to a node.
type NodeSpec struct {
	PodCIDR netip.Prefix `yaml:"podCIDR,fixed" family:"4" help:"The lowest free /24 of 10.244.0.0/16 if not given."`
}

func podCIDR(node *seam.Object) netip.Prefix { return seam.Spec[NodeSpec](node).PodCIDR }

type agent struct {
	seam.Process
	nodes  seam.Cache
	queue  seam.Queue
	links  seam.Table[kernel.LinkKey, kernel.Link]
	routes seam.Table[kernel.RouteKey, kernel.Route]
}

// Start begins one life of a node's agent.
func Start(p seam.Process) {
	a := &agent{Process: p, links: kernel.Links.On(p), routes: kernel.Routes.On(p)}
	a.queue = p.Queue("routes", func(cidr string) error { return a.reconcile(netip.MustParsePrefix(cidr)) })
	a.nodes = p.Client().Watch(seam.KindNode, a.onNode)

	// Nodes may have gone while the agent was down.
	resync := p.Queue("resync", func(string) error { return a.resync() })
	a.nodes.OnSynced(func() { resync.Add("") })
	p.Sweep("routes", a.resync)
	p.ServeCNI(a)
}

func (a *agent) onNode(e seam.Event) {
	if e.New == nil && a.Bugs().On(BugTrustsDelete) && a.routes.Delete(kernel.RouteKey{To: podCIDR(e.Old)}) == nil {
		return
	}
	for _, node := range []*seam.Object{e.Old, e.New} {
		// The queue tries again, with a back-off.
		if node != nil && a.reconcile(podCIDR(node)) != nil {
			a.queue.Add(podCIDR(node).String())
		}
	}
}

// resync looks at every CIDR that has a node or a route.
func (a *agent) resync() error {
	for _, node := range a.nodes.List() {
		a.queue.Add(podCIDR(node).String())
	}
	rows, err := a.routes.List()
	for _, row := range rows {
		if row.Value.Link == kernel.Uplink {
			a.queue.Add(row.Key.To.String())
		}
	}
	return err
}

// reconcile makes the route for a CIDR lead to the node that has it now.
func (a *agent) reconcile(cidr netip.Prefix) error {
	if !a.nodes.Synced() {
		return nil
	}
	var want kernel.Route
	for _, node := range a.nodes.List() {
		if podCIDR(node) == cidr && node.Name != a.Node() {
			want = kernel.Route{Link: kernel.Uplink, Via: seam.Spec[seam.NodeSpec](node).IP}
		}
	}
	key := kernel.RouteKey{To: cidr}
	got, err := a.routes.Get(key)
	switch {
	case err != nil && !errors.Is(err, seam.ErrNotFound):
		return err
	case got == want:
		return nil
	case want == kernel.Route{}:
		return a.routes.Delete(key)
	}
	return a.routes.Put(key, want)
}

// Add gives a sandbox a link, an address and a route.
func (a *agent) Add(call seam.Call) error {
	a.Lock().Lock()
	defer a.Lock().Unlock()
	// The cache may still hold an earlier node of this name, with another CIDR.
	node, err := a.Client().Get(seam.KindNode, a.Node())
	if err != nil {
		return err
	}
	ip, err := a.addressFor(call.Sandbox, podCIDR(node))
	if err != nil {
		return err
	}
	if err := a.links.Put(kernel.LinkKey{Name: call.Sandbox}, kernel.Link{IP: ip}); err != nil {
		return err
	}
	return a.routes.Put(kernel.RouteKey{To: netip.PrefixFrom(ip, 32)}, kernel.Route{Link: call.Sandbox})
}

// addressFor asks the kernel what is taken, so a restart has nothing to restore.
func (a *agent) addressFor(sandbox string, cidr netip.Prefix) (netip.Addr, error) {
	links, err := a.links.List()
	if err != nil {
		return netip.Addr{}, err
	}
	taken := map[netip.Addr]bool{}
	for _, link := range links {
		if link.Key.Name == sandbox {
			return link.Value.IP, nil
		}
		taken[link.Value.IP] = true
	}
	for ip := cidr.Addr().Next(); cidr.Contains(ip); ip = ip.Next() {
		if !taken[ip] {
			return ip, nil
		}
	}
	return netip.Addr{}, &seam.WaitError{Reason: "NoAddress"}
}

// Del removes the link, which takes its route along.
func (a *agent) Del(call seam.Call) error {
	a.Lock().Lock()
	defer a.Lock().Unlock()
	return a.links.Delete(kernel.LinkKey{Name: call.Sandbox})
}

// Check fails if the link is gone.
func (a *agent) Check(call seam.Call) error {
	_, err := a.links.Get(kernel.LinkKey{Name: call.Sandbox})
	return err
}
