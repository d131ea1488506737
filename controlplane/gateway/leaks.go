package gateway

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func noLeaks(w sim.World) error {
	for _, node := range w.Nodes() {
		if err := rowsHaveOwners(w, node); err != nil {
			return err
		}
	}
	for _, set := range w.List(api.KindRouteSet) {
		if !set.Terminating && w.Get(srv6.KindVPC, set.Name) == nil {
			return &sim.Involving{Err: kit.Errorf("%s has no VPC", kit.Ref(set)), Objects: []*seam.Object{{Kind: srv6.KindVPC, Name: set.Name}}}
		}
	}
	for _, o := range w.List(api.KindGatewayMap) {
		if err := mapHasOwners(w, o); err != nil {
			return err
		}
	}
	return nil
}

func mapHasOwners(w sim.World, o *seam.Object) error {
	served := func(pod *seam.Object) bool {
		return srv6.InVPC(pod) && !seam.Finished(pod) && seam.Spec[seam.PodSpec](pod).Node == o.Name
	}
	if o.Terminating {
		return nil
	}
	if !slices.ContainsFunc(w.List(seam.KindPod), served) {
		return &sim.Involving{Err: kit.Errorf("%s is for a node with no VPC pod", kit.Ref(o)), Objects: []*seam.Object{{Kind: seam.KindNode, Name: o.Name}}}
	}
	var stale []string
	for name := range seam.Status[api.GatewayMap](o).Ports {
		if !served(w.Get(seam.KindPod, name)) {
			stale = append(stale, name)
		}
	}
	if len(stale) > 0 {
		port := slices.Min(stale)
		return &sim.Involving{Err: kit.Errorf("%s still has the port %s", kit.Ref(o), port), Objects: []*seam.Object{{Kind: seam.KindPod, Name: port}}}
	}
	return nil
}

func rowsHaveOwners(w sim.World, node sim.Node) error {
	return cmp.Or(
		eachRow(w, node, datapath.Ports, func(k datapath.PortKey) string { return k.Port },
			func(pod *sim.Pod, _ datapath.PortKey, port datapath.Port) bool { return port.Link == pod.Sandbox }),
		eachRow(w, node, datapath.Router, func(k datapath.RouterKey) string { return k.Port },
			func(pod *sim.Pod, k datapath.RouterKey, rule datapath.RouterRule) bool {
				return routeIsUsed(vpcOf(w, pod), k, rule)
			}),
		eachRow(w, node, datapath.NAT, func(k datapath.NATKey) string { return k.Port },
			func(pod *sim.Pod, k datapath.NATKey, rule datapath.NATRule) bool {
				return natRuleIsUsed(w, pod, k, rule)
			}),
		eachRow(w, node, datapath.Flows, func(k datapath.FlowKey) string { return k.Port },
			func(_ *sim.Pod, _ datapath.FlowKey, flow datapath.Flow) bool {
				return w.Now()-flow.LastSeen <= datapath.FlowIdle+seam.SweepInterval
			}),
	)
}

// routeIsUsed lets a tag be missing, which is no leak: reachable judges that.
func routeIsUsed(vpc *seam.Object, k datapath.RouterKey, rule datapath.RouterRule) bool {
	if vpc == nil {
		return rule.Action == datapath.ToSubnet
	}
	return slices.ContainsFunc(api.RoutesOf(vpc).Routes, func(r api.Route) bool {
		return r.To == k.To && r.Custom == k.Custom && r.Target.Action == rule.Action && r.Target.Address == rule.Via &&
			(rule.Gateway == "" || rule.Gateway == r.Target.Gateway)
	})
}

func natRuleIsUsed(w sim.World, pod *sim.Pod, k datapath.NATKey, rule datapath.NATRule) bool {
	if rule.Action == datapath.NATDrop {
		return true
	}
	granted := grant{api.Claim{IP: k.Address, Kind: rule.Action, Ports: rule.Ports}, pod.Name}
	return slices.Contains(grants(w), granted) && (k.Gateway == "" || lends(w, k.Gateway, pod, k.Address))
}

// eachRow requires every row's port to be a VPC pod's on this node, and the row
// to be one which that pod has a use for.
func eachRow[K seam.Key[K], V any](w sim.World, node sim.Node, table seam.TableName[K, V], portOf func(K) string, used func(*sim.Pod, K, V) bool) error {
	var port string
	err := kit.CheckRows(node, table, func(key K, value V) string {
		port = portOf(key)
		switch pod := w.Pod(port); {
		case pod == nil || pod.Node != node.Name() || vpcName(pod) == "":
			return "belongs to no VPC pod on this node"
		case !used(pod, key, value):
			return "is of no more use to pod/" + pod.Name
		}
		return ""
	})
	if err == nil {
		return nil
	}
	objects := []*seam.Object{w.Get(api.KindGatewayMap, node.Name())}
	if pod := w.Pod(port); pod != nil {
		objects = append(objects, derivedFor(pod)...)
	}
	return &sim.Involving{Err: err, Objects: append(objects, &seam.Object{Kind: seam.KindPod, Name: port})}
}
