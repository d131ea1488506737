package srv6

import (
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// locators is the underlay's routing. Of two nodes with one srv6ID, the one that
// had it first keeps the route, for as long as it has a machine.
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
		if id := api.SRv6ID(node); w.Node(node.Name) != nil && (holders[id] == "" || l.holders[id] == node.Name) {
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

// kernelDecapsulation names the route by which the kernel may have opened a packet for one of our
// SIDs. The kernel gets its turn only if the datapath has left the packet alone.
func kernelDecapsulation(fate *kernel.Fate) []kernel.RowRef {
	for _, hop := range slices.Backward(fate.Path) {
		if hop.Dropped != "" && hop.Place != kernel.Underlay || slices.ContainsFunc(hop.Rows, isVRFRow) {
			return nil
		}
		if ip, ok := kit.OnUplink(hop); ok && hop.Point == kernel.Received {
			// The kernel drops what no such route takes, and then the missing locator tells more.
			if !block.Contains(ip.Dst) || !fate.Delivered && ref.Parse(fate.Place).Kind != ref.KindPod {
				return nil
			}
			return []kernel.RowRef{{Table: string(datapath.Seg6Routes), Key: datapath.Seg6Key{SID: ip.Dst}.String()}}
		}
	}
	return nil
}

func isVRFRow(row kernel.RowRef) bool { return row.Table == string(datapath.VRFs) }

// tenant reads an injected packet's VPC from its outer header: by the tag in its source
// or, if it has none, by whose SID it is for. A packet that is for no SID is in no VPC.
func tenant(w sim.World, p *sim.Probe) (vpc string, known bool) {
	if len(p.Fate.Path) == 0 {
		return "", false
	}
	outer, ok := kit.OnUplink(p.Fate.Path[0])
	if !ok || !block.Contains(outer.Dst) {
		return "", ok
	}
	tagged := block.Contains(outer.Src) && sid.Tag(outer.Src) != 0
	for _, pod := range w.Pods() {
		status := statusOf(pod)
		if !pod.Running || tagged && status.Tag != sid.Tag(outer.Src) || !tagged && status.SID != outer.Dst {
			continue
		}
		// Nodes that have one ID may have one SID. The node that the packet comes to opens it, or else passes it to the ID's holder.
		if tagged || pod.Node == p.Injected {
			return vpcOf(pod), true
		}
		if !known || hasLocator(w, pod.Node) {
			vpc, known = vpcOf(pod), true
		}
	}
	return vpc, known
}
