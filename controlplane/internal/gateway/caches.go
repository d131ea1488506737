package gateway

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

// orphanRoutes let the pods of a deleted VPC reach each other and nothing else.
func orphanRoutes() []api.Route {
	within := api.Target{Action: datapath.ToSubnet}
	return []api.Route{
		{To: netip.PrefixFrom(netip.IPv4Unspecified(), 0), Target: within},
		{To: netip.PrefixFrom(netip.IPv6Unspecified(), 0), Target: within},
	}
}

func (a *agent) routeSetChanged(e seam.Event) {
	vpc := e.Latest().Name
	if e.New != nil {
		a.offerRoutes(vpc, seam.Status[api.RouteSet](e.New))
	} else if _, ok := a.routes[vpc]; ok {
		a.vpcQueue.Add(vpc)
	}
}

// offerRoutes updates a VPC's ports, if it has any here and the set is newer
// than theirs.
func (a *agent) offerRoutes(vpc string, set api.RouteSet) {
	if have, ok := a.routes[vpc]; ok && set.Version > have.Version {
		a.takeRoutes(vpc, set)
	}
}

func (a *agent) takeRoutes(vpc string, set api.RouteSet) {
	a.routes[vpc] = set
	for _, name := range a.portNames() {
		if a.ports[name].vpc == vpc {
			a.routerQueue.Add(name)
		}
	}
}

// confirmVPC asks about a VPC whose route set is missing, since that alone does
// not show that the VPC is gone.
func (a *agent) confirmVPC(vpc string) error {
	before := a.routes[vpc].Version
	live, err := a.get(srv6.KindVPC, vpc)
	if live != nil {
		a.offerRoutes(vpc, api.RoutesOf(live))
	} else if have, ok := a.routes[vpc]; err == nil && ok && have.Version == before {
		a.takeRoutes(vpc, api.RouteSet{Version: have.Version, Routes: orphanRoutes()})
	}
	return err
}

// fetchRoutes finds a VPC's routes without waiting for a watch or the operator.
func (a *agent) fetchRoutes(vpc string) (api.RouteSet, error) {
	if set, ok := a.routes[vpc]; ok {
		return set, nil
	}
	if live, err := a.get(api.KindRouteSet, vpc); err != nil || live != nil {
		return seam.Status[api.RouteSet](live), err
	}
	live, err := a.get(srv6.KindVPC, vpc)
	if live == nil {
		return api.RouteSet{Routes: orphanRoutes()}, err
	}
	return api.RoutesOf(live), nil
}

// entry is a port's part of the gateway map, and the resource version of that map.
type entry struct {
	api.Port
	version int64
}

func entryIn(gatewayMap *seam.Object, name string) entry {
	if gatewayMap == nil {
		return entry{}
	}
	return entry{seam.Status[api.GatewayMap](gatewayMap).Ports[name], gatewayMap.ResourceVersion}
}

// entryOf ignores an entry that was meant for an earlier pod in another VPC.
func (a *agent) entryOf(name string) api.Port {
	if e := a.entries[name]; e.VPC == a.ports[name].vpc {
		return e.Port
	}
	return api.Port{}
}

// gatewayMapChanged leaves running ports alone when the map is deleted: either
// their DELs are on the way, or the operator will write the map again.
func (a *agent) gatewayMapChanged(e seam.Event) {
	if e.Latest().Name != a.p.Node() {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(a.entries)) {
		next := entryIn(e.New, name)
		if _, hasPort := a.ports[name]; !hasPort && next.VPC == "" {
			delete(a.entries, name)
		} else if e.New != nil {
			a.offerEntry(name, next)
		}
	}
}

// offerEntry updates a port if the entry differs from the one it has. An older
// map, which a watch may deliver after a live read, is ignored.
func (a *agent) offerEntry(name string, next entry) {
	have := a.entries[name]
	if next.version < have.version {
		return
	}
	a.entries[name] = next
	if !next.Equal(have.Port) {
		a.natQueue.Add(name)
	}
	if next.Role.Tagged() != have.Role.Tagged() || !next.Role.Tagged() && next.VPC != have.VPC {
		a.routerQueue.Add(name)
	}
}

// fetchEntry finds an entry that answers the pod's spec, from memory if it can.
func (a *agent) fetchEntry(pod *seam.Object) (e entry, ok bool, err error) {
	e = a.entries[pod.Name]
	if watched := entryIn(a.gatewayMaps.Get(a.p.Node()), pod.Name); watched.version > e.version {
		e = watched
	}
	if e.Answers(pod) {
		return e, true, nil
	}
	live, err := a.get(api.KindGatewayMap, a.p.Node())
	if live == nil {
		// With no map there is no version to order it by, so it only replaces e.
		e.Port = api.Port{}
	} else {
		e = entryIn(live, pod.Name)
	}
	return e, e.Answers(pod), err
}

// remember makes a port known, so that updates reach it from now on. The watches
// may have run ahead of set and e while those were fetched.
func (a *agent) remember(name string, p port, set api.RouteSet, e entry) {
	a.ports[name] = p
	if _, ok := a.routes[p.vpc]; !ok {
		a.routes[p.vpc] = set
	}
	a.offerRoutes(p.vpc, seam.Status[api.RouteSet](a.routeSets.Get(p.vpc)))
	a.offerEntry(name, e)
	if watched := entryIn(a.gatewayMaps.Get(a.p.Node()), name); watched.version > e.version {
		a.offerEntry(name, watched)
	}
}
