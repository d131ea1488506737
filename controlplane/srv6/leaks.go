package srv6

import (
	"cmp"
	"net/netip"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	control "github.com/netchurn/netchurn/controlplane/internal/srv6"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// owners indexes the running VPC pods by what they may own.
type owners struct {
	bySandbox map[string]*sim.Pod
	byAddress map[datapath.RemoteKey]*sim.Pod
	byNumber  users
	// instances holds the names of those that a pod, running or not, needs.
	instances map[string]bool
}

func findOwners(w sim.World) owners {
	o := owners{map[string]*sim.Pod{}, map[datapath.RemoteKey]*sim.Pod{}, users{}, map[string]bool{}}
	for _, pod := range w.Pods() {
		if vpcOf(pod) == "" {
			continue
		}
		o.instances[api.InstanceName(pod.Node, vpcOf(pod))] = true
		if pod.Running {
			o.bySandbox[pod.Sandbox] = pod
			o.byNumber[number{pod.Node, "argument", statusOf(pod).Argument}] = pod
			o.byAddress[datapath.RemoteKey{Tag: statusOf(pod).Tag, IP: pod.IP}] = pod
			o.byAddress[datapath.RemoteKey{Tag: statusOf(pod).Tag, IP: pod.IPv6}] = pod
		}
	}
	return o
}

func noLeaks(w sim.World) error {
	o := findOwners(w)
	for _, instance := range w.List(api.KindVRFInstance) {
		if !o.instances[instance.Name] && !instance.Terminating {
			node, vpc := api.SplitInstanceName(instance.Name)
			return &sim.Involving{
				Err:     kit.Errorf("%s serves no pod", kit.Ref(instance)),
				Objects: []*seam.Object{{Kind: seam.KindNode, Name: node}, {Kind: api.KindVPC, Name: vpc}},
			}
		}
	}
	for _, ad := range w.List(api.KindAdvertisement) {
		if o.bySandbox[ad.Name] == nil && !ad.Terminating {
			return &sim.Involving{
				Err:     kit.Errorf("%s is of no running pod", kit.Ref(ad)),
				Objects: []*seam.Object{{Kind: seam.KindPod, Name: api.PodOf(ad.Name)}},
			}
		}
	}
	for _, node := range w.Nodes() {
		if err := cmp.Or(nodeLeaks(node), o.podLeaks(node)); err != nil {
			return &sim.Involving{Err: err, Objects: []*seam.Object{node.Object()}}
		}
	}
	return nil
}

func nodeLeaks(node sim.Node) error {
	id := api.SRv6ID(node.Object())
	valid := sid.CheckNode(id) == nil
	return cmp.Or(
		kit.EveryRow(node, datapath.Locators, "is not the node's locator", func(k datapath.LocatorKey, _ datapath.Locator) bool {
			return valid && k.Block == block && int(k.Node) == id
		}),
		kit.EveryRow(node, datapath.Functions, "serves no locator", func(k datapath.FunctionKey, _ datapath.Function) bool {
			return valid && k.Block == block
		}),
		kit.EveryRow(node, datapath.Seg6Routes, "decapsulates in our block", func(k datapath.Seg6Key, _ datapath.Seg6Route) bool {
			return !block.Contains(k.SID)
		}))
}

func (o owners) podLeaks(node sim.Node) error {
	const ownerless = "is of no running pod"
	holds := func(pod *sim.Pod, addr netip.Addr) bool { return pod != nil && (addr == pod.IP || addr == pod.IPv6) }
	return cmp.Or(
		kit.EveryRow(node, datapath.VRFs, ownerless, func(k datapath.VRFKey, v datapath.VRF) bool {
			pod := o.byNumber[number{node.Name(), "argument", int(k.Argument)}]
			return k.Block == block && pod != nil && v.Table == statusOf(pod).Table && v.Tag == statusOf(pod).Tag
		}),
		kit.EveryRow(node, datapath.VRFLinks, ownerless, func(k kernel.LinkKey, _ datapath.VRFLink) bool {
			return o.bySandbox[k.Name] != nil
		}),
		kit.EveryRow(node, datapath.RemoteSIDs, ownerless, func(k datapath.RemoteKey, v datapath.RemoteSID) bool {
			pod := o.byAddress[k]
			return pod != nil && statusOf(pod).SID == v.SID
		}),
		kit.EveryRow(node, kernel.Routes, ownerless, func(k kernel.RouteKey, v kernel.Route) bool {
			pod := o.bySandbox[v.Link]
			return k.Table < control.FirstTable || holds(pod, k.To.Addr()) && k.To.IsSingleIP() && k.Table == statusOf(pod).Table
		}),
		kit.EveryRow(node, kernel.Neighbors, "is not an address of the link's pod", func(k kernel.NeighborKey, _ kernel.Neighbor) bool {
			pod := o.bySandbox[k.Link]
			return pod == nil || holds(pod, k.IP)
		}))
}
