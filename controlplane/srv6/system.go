// Package srv6 is not part of the API: it plugs the tenant networks into the engine.
package srv6

import (
	"maps"
	"reflect"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	control "github.com/netchurn/netchurn/controlplane/internal/srv6"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// limits join a scenario's cluster.limits.
type limits struct {
	Arguments uint16 `yaml:"arguments" help:"How many arguments a node hands out; 4095 at most, and if not given."`
}

var block = sid.DefaultBlock()

func argumentLimit(w sim.World) int {
	if n := int(sim.Setting[limits](w.Settings()).Arguments); n > 0 {
		return min(n, sid.MaxArgument)
	}
	return sid.MaxArgument
}

// System returns the tenant networks.
func System() sim.System {
	return sim.System{
		Name: "srv6", LooseNodes: true,
		Bugs: []sim.Bug{
			{Name: control.BugCollisionUnchecked, Description: "ADD does not check whether a concurrent ADD took its argument"},
			{Name: control.BugCollisionFatal, Description: "An argument collision fails the ADD, and the pod waits for a retry"},
			{Name: control.BugRollbackUnguarded, Description: "A failed ADD deletes the vrf_table row, whoever uses it"},
			{Name: control.BugLegacyArgument, Description: "An instance's stored argument is trusted, even out of range"},
			{Name: control.BugNodeIDWraps, Description: "A node's srv6ID is narrowed to 16 bits before it is checked"},
			{Name: control.BugStaleSeg6Route, Description: "Seg6local routes of older software stay, and go on decapsulating"},
			{Name: control.BugLocatorNeverCollected, Description: "Locator rows are added and never removed"},
			{Name: control.BugTenantTagUnchecked, Description: "The tenant tag is not sent, so a reused argument crosses tenants"},
		},
		Limits: reflect.TypeFor[limits](),
		Kinds:  kinds(),
		Tables: []sim.Table{
			sim.ByAddress(kit.Table(datapath.Locators, datapath.Load, (*datapath.Node).Locators)),
			sim.ByAddress(kit.Table(datapath.Functions, datapath.Load, (*datapath.Node).Functions)),
			sim.ByAddress(kit.Table(datapath.VRFs, datapath.Load, (*datapath.Node).VRFs)),
			sim.ByAddress(kit.Table(datapath.VRFLinks, datapath.Load, (*datapath.Node).VRFLinks)),
			sim.ByAddress(kit.Table(datapath.RemoteSIDs, datapath.Load, (*datapath.Node).RemoteSIDs)),
			sim.Requiring("seg6", kit.Table(datapath.Seg6Routes, datapath.Load, (*datapath.Node).Seg6Routes)),
		},
		Addresses: []sim.AddressForm{{Prefix: "sid", Kind: seam.KindPod, Resolve: resolveSID}},
		Reasons:   datapath.Reasons(), PossibleReasons: possibleReasons,
		Invariants: []sim.Invariant{
			{Name: "unique-argument", When: sim.AfterStep, Check: uniqueArgument},
			{Name: "no-leaks", When: sim.Converged, Check: noLeaks},
		},
		Moves:    moves(),
		Generate: generate,
		Operator: func(p seam.Process, _ sim.World) { control.StartOperator(p) },
		Agent: func(p seam.Process, w sim.World) {
			control.StartAgent(p, control.Config{Block: block, Arguments: argumentLimit(w)})
		},
		Traffic: sim.Traffic{
			Network: func(_ sim.World, pod *sim.Pod) string { return vpcOf(pod) },
			Routes:  locatorRoutes,
			Via:     via, Ways: []string{"srv6"}, Rows: kernelDecapsulation,
			Tenant:  tenant,
			Excuses: excuses(),
		},
	}
}

func possibleReasons(w sim.World) []string {
	if w.Version(api.KindVPC) == 0 {
		return nil
	}
	return []string{"unknown_function", "unknown_argument", "wrong_tenant", "segments_left", "unknown_option", "unexpected_next_header", "ecn_violation"}
}

func kinds() []sim.Kind {
	return []sim.Kind{
		{Name: seam.KindPod, Spec: reflect.TypeFor[api.PodSpec](), Status: reflect.TypeFor[api.PodStatus]()},
		{
			Name: seam.KindNode, Spec: reflect.TypeFor[api.NodeSpec](), Status: reflect.TypeFor[api.NodeStatus](),
			Admit:   admitNode,
			Affects: kit.Affects[api.NodeSpec](sim.OtherNodes|sim.Internet, func(node *seam.Object, pod *sim.Pod) bool { return vpcOf(pod) != "" && pod.Node == node.Name }),
		},
		{
			Name: api.KindVPC, Spec: reflect.TypeFor[api.VPCSpec](), Status: reflect.TypeFor[api.VPCStatus](),
			Affects: kit.Affects[api.VPCSpec](sim.AllPaths, func(vpc *seam.Object, pod *sim.Pod) bool { return vpcOf(pod) == vpc.Name }),
			// The datapath looks for a tenant's pods in the tenant's own routing table.
			Requires: func(*seam.Object) []string { return []string{features.FIBTable} },
		},
		{
			Name: api.KindVRFInstance, Spec: reflect.TypeFor[api.VRFInstanceSpec](), Status: reflect.TypeFor[api.VRFInstanceStatus](),
			Derived: true, Admit: admitInstance,
			Disturbs: func(o *seam.Object, pod *sim.Pod) bool { return o.Name == api.InstanceName(pod.Node, vpcOf(pod)) },
		},
		{
			Name: api.KindAdvertisement, Spec: reflect.TypeFor[api.AdvertisementSpec](), Derived: true,
			Disturbs: func(ad *seam.Object, pod *sim.Pod) bool { return ad.Name == pod.Sandbox },
		},
	}
}

func admitNode(w sim.World, node *seam.Object) *seam.Object {
	if seam.Spec[api.NodeSpec](node).SRv6ID != nil {
		return node
	}
	number := w.Node(node.Name).Number()
	return seam.WithSpec(node, api.NodeSpec{SRv6ID: &number})
}

// admitInstance adds the label that any writer of an instance would have.
func admitInstance(_ sim.World, instance *seam.Object) *seam.Object {
	out := *instance
	node, _ := api.SplitInstanceName(instance.Name)
	out.Labels = map[string]string{api.LabelNode: node}
	maps.Copy(out.Labels, instance.Labels)
	return &out
}

func vpcOf(pod *sim.Pod) string { return seam.Spec[api.PodSpec](pod.Object).VPC }

func statusOf(pod *sim.Pod) api.PodStatus { return seam.Status[api.PodStatus](pod.Object) }
