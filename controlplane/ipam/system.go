// Package ipam is not part of the API: it plugs multi-pool IPAM into the engine.
package ipam

import (
	"reflect"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// System describes multi-pool IPAM.
func System() sim.System {
	return sim.System{
		Name: "ipam", LooseNodes: true,
		Bugs: []sim.Bug{
			{Name: ipam.BugForgetsOrphans, Description: "Blocks of a deleted or shrunk pool are dropped from the books"},
			{Name: ipam.BugOrphansLostOnRestart, Description: "Orphans are not rebuilt when the operator starts"},
			{Name: ipam.BugOrphanStolen, Description: "A pool of another name may cover an orphan"},
			{Name: ipam.BugShrinkSkipsCIDR, Description: "A pool's list of CIDRs is edited while it is walked"},
			{Name: ipam.BugGrantsBeforeRestore, Description: "Grants begin before every node has been read"},
		},
		Kinds: []sim.Kind{
			{Name: ipam.KindPool, Spec: reflect.TypeFor[ipam.PoolSpec](), Status: reflect.TypeFor[ipam.PoolStatus]()},
			{Name: seam.KindPod, Spec: reflect.TypeFor[ipam.PodSpec]()},
			{Name: seam.KindNode, Status: reflect.TypeFor[ipam.NodeStatus]()},
		},
		Objects: defaultPool,
		Tables:  []sim.Table{sim.ByAddress(kit.Table(datapath.LocalPods, datapath.Load, (*datapath.Node).LocalPods))},
		Invariants: []sim.Invariant{
			{Name: "unique-address", When: sim.AfterStep, Check: uniqueBlocks},
			{Name: "granted-in-pool", When: sim.AfterStep, Check: grantedInPool},
			{Name: "rightly-refused", When: sim.AfterStep, Check: rightlyRefused},
			{Name: "address-in-block", When: sim.AfterStep, Check: addressesInBlocks},
			{Name: "address-in-block", When: sim.AfterStep, Check: noAddressFromOrphan},
			{Name: "no-leaks", When: sim.Converged, Check: noStrayRows},
			{Name: "no-leaks", When: sim.Converged, Check: noSpareBlocks},
		},
		Warnings: []sim.Warning{{Name: "unused-range", Check: func(w sim.World) []string { return *sim.State[unusedRanges](w) }}},
		Moves:    moves(),
		Operator: func(p seam.Process, w sim.World) { ipam.StartOperator(p, configOf(w)) },
		Agent:    func(p seam.Process, w sim.World) { ipam.StartAgent(p, configOf(w)) },
		Observe:  observe,
		Traffic:  sim.Traffic{Excuses: []sim.Excuse{{Name: "no-pool", Pending: noPool}, {Name: "no-address", Pending: noAddress}}},
	}
}

func configOf(w sim.World) ipam.Config {
	return ipam.Config{PodsOutliveNodes: w.Settings().KeepsPods, DelMayBeLost: w.Settings().Version >= 2}
}

func defaultPool(sim.Settings) []*seam.Object {
	return []*seam.Object{seam.WithSpec(&seam.Object{Kind: ipam.KindPool, Name: ipam.DefaultPool}, ipam.PoolSpec{
		IPv4: ipam.Range{CIDRs: []string{"10.0.0.0/12"}, MaskSize: 24},
		IPv6: ipam.Range{CIDRs: []string{"fd00::/104"}, MaskSize: 120},
	})}
}
