// Package gateway is not part of the API: it plugs the VPC router and NAT into the engine.
package gateway

import (
	"reflect"
	"slices"

	control "github.com/netchurn/netchurn/controlplane/internal/gateway"
	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// System describes the VPC router and NAT. It must come after srv6, whose links
// its ports sit on.
func System() sim.System {
	return sim.System{
		Name: "gateway", LooseNodes: true,
		Bugs: []sim.Bug{
			{Name: control.BugRouterUntagged, Description: "A port copies its VPC's cached routes without gateway tags, counting on an update"},
			{Name: control.BugNATUntagged, Description: "NAT rules are created without gateway tags, counting on the next map to differ"},
			{Name: control.BugBlindResync, Description: "Every sweep rewrites every rule, which raises the epoch and loses cached flows"},
		},
		Kinds: []sim.Kind{
			{Name: srv6.KindVPC, Spec: reflect.TypeFor[api.VPCSpec](), Affects: routesAffect},
			{Name: seam.KindPod, Spec: reflect.TypeFor[api.PodSpec](), Status: reflect.TypeFor[api.PodStatus](), Affects: kit.Affects[api.PodSpec](sim.Internet, isSelfOrRival)},
			{Name: api.KindGateway, Spec: reflect.TypeFor[api.GatewaySpec](), Affects: kit.Affects[api.GatewaySpec](sim.Internet, servesVPCOf)},
			{Name: api.KindRouteSet, Status: reflect.TypeFor[api.RouteSet](), Derived: true},
			{Name: api.KindGatewayMap, Status: reflect.TypeFor[api.GatewayMap](), Derived: true},
		},
		Tables: []sim.Table{
			sim.ByAddress(kit.Table(datapath.Ports, datapath.Load, (*datapath.Node).Ports)),
			sim.ByAddress(kit.Table(datapath.Router, datapath.Load, (*datapath.Node).Router)),
			kit.Table(datapath.NAT, datapath.Load, (*datapath.Node).NAT),
			sim.Expiring(kit.Table(datapath.Flows, datapath.Load, (*datapath.Node).Flows)),
		},
		Reasons: datapath.Reasons(), PossibleReasons: possibleReasons,
		Invariants: []sim.Invariant{
			{Name: "external-address", When: sim.EveryProbe, Check: rightAddress},
			{Name: "no-leaks", When: sim.Converged, Check: noLeaks},
		},
		Moves:    moves(),
		Operator: func(p seam.Process, _ sim.World) { control.StartOperator(p) },
		Agent:    func(p seam.Process, _ sim.World) { control.StartAgent(p) },
		Traffic: sim.Traffic{
			Routes: underlayRoutes, Holders: holders, WayOut: wayOut,
			Via: via, Ways: []string{viaNAT},
			Excuses: []sim.Excuse{{Name: "snat-range-full", Drop: snatRangeFull}, {Name: "routed-away", Drop: routedAway}},
		},
	}
}

func possibleReasons(w sim.World) []string {
	switch {
	case w.Version(srv6.KindVPC) == 0:
		return nil
	case w.Version(api.KindGateway) == 0:
		return []string{"router_drop"}
	}
	return []string{"router_drop", "no_nat_rule", "no_nat_flow", "snat_exhausted", "nat_unsupported", "flow_table_full"}
}

func vpcName(pod *sim.Pod) string { return seam.Spec[srv6.PodSpec](pod.Object).VPC }

func servesVPCOf(o *seam.Object, pod *sim.Pod) bool {
	return seam.Spec[api.GatewaySpec](o).VPC == vpcName(pod)
}

// routesAffect spares the paths within the VPC if only default routes that lead to no pod change.
func routesAffect(change seam.Event, pod *sim.Pod) sim.Paths {
	if change.Latest().Name != vpcName(pod) {
		return 0
	}
	before, after := seam.Spec[api.VPCSpec](change.Old).Routes, seam.Spec[api.VPCSpec](change.New).Routes
	inward := func(routes []api.Route) []api.Route {
		return slices.DeleteFunc(slices.Clone(routes), func(r api.Route) bool { return r.To.Bits() == 0 && !r.Target.Address.IsValid() })
	}
	switch {
	case !slices.Equal(inward(before), inward(after)):
		return sim.AllPaths
	case !slices.Equal(before, after):
		return sim.Internet
	}
	return 0
}

// isSelfOrRival is true for the pod itself, and for one that claims an external address of its.
func isSelfOrRival(o *seam.Object, pod *sim.Pod) bool {
	for _, theirs := range api.PortOf(o).External {
		for _, ours := range api.PortOf(pod.Object).External {
			if theirs.Claim().Overlaps(ours.Claim()) {
				return true
			}
		}
	}
	return o.Name == pod.Name
}
