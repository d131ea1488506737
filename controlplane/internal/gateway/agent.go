package gateway

import (
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// port is the agent's memory of one of its ports, whose name is the pod's.
type port struct {
	sandbox string
	vpc     string
}

// agent keeps the rules of one node's ports. All writes hold the node's lock.
type agent struct {
	p      seam.Process
	client seam.Client

	links     seam.Table[kernel.LinkKey, kernel.Link]
	portTable seam.Table[datapath.PortKey, datapath.Port]
	flows     seam.Table[datapath.FlowKey, datapath.Flow]
	router    layer[datapath.RouterKey, datapath.RouterRule]
	nat       layer[datapath.NATKey, datapath.NATRule]

	pods, routeSets, gatewayMaps    seam.Cache
	routerQueue, natQueue, vpcQueue seam.Queue

	ports map[string]port
	// routes has the route set of each VPC that has a port here.
	routes map[string]api.RouteSet
	// entries is the gateway map as it was last taken in, by port.
	entries map[string]entry
}

// StartAgent keeps a node's ports, and adds the CNI plugin that creates them.
// That plugin must follow the one that makes the pod's link.
func StartAgent(p seam.Process) {
	a := &agent{
		p: p, client: p.Client(),
		links: kernel.Links.On(p), portTable: datapath.Ports.On(p), flows: datapath.Flows.On(p),
		router: layer[datapath.RouterKey, datapath.RouterRule]{
			name: datapath.Router, table: datapath.Router.On(p), portOf: func(k datapath.RouterKey) string { return k.Port },
		},
		nat: layer[datapath.NATKey, datapath.NATRule]{
			name: datapath.NAT, table: datapath.NAT.On(p), portOf: func(k datapath.NATKey) string { return k.Port },
		},
		ports: map[string]port{}, routes: map[string]api.RouteSet{}, entries: map[string]entry{},
	}
	a.routerQueue = p.Queue("router", a.updater(func(name string, r rules) error { return a.router.sync(name, r.router) }))
	a.natQueue = p.Queue("nat", a.updater(func(name string, r rules) error { return a.nat.sync(name, r.nat) }))
	a.vpcQueue = p.Queue("vpcs", a.confirmVPC)
	adopt := p.Queue("ports", func(string) error { return a.resync(repair) })

	a.pods = a.client.Watch(seam.KindPod, nil)
	a.routeSets = a.client.Watch(api.KindRouteSet, a.routeSetChanged)
	a.gatewayMaps = a.client.Watch(api.KindGatewayMap, a.gatewayMapChanged)
	for _, cache := range []seam.Cache{a.pods, a.routeSets, a.gatewayMaps} {
		cache.OnSynced(func() {
			if a.synced() {
				adopt.Add(p.Node())
			}
		})
	}
	p.Sweep("ports", a.sweep)
	p.ServeCNI(a)
}

func (a *agent) synced() bool {
	return a.pods.Synced() && a.routeSets.Synced() && a.gatewayMaps.Synced()
}

// updater makes a reconciler for one layer of a port.
func (a *agent) updater(write func(name string, r rules) error) func(string) error {
	return func(name string) error {
		a.p.Lock().Lock()
		defer a.p.Lock().Unlock()
		if _, ok := a.ports[name]; !ok {
			return nil
		}
		return write(name, a.rules(name))
	}
}

// rules derives what a port should have from the two caches.
func (a *agent) rules(name string) rules {
	return derive(name, a.routes[a.ports[name].vpc].Routes, a.entryOf(name))
}

func (a *agent) portNames() []string { return slices.Sorted(maps.Keys(a.ports)) }

// forget drops a port from memory, with what was cached for it alone. Its entry
// stays for as long as the gateway map has one.
func (a *agent) forget(name string) {
	gone, ok := a.ports[name]
	if !ok {
		return
	}
	delete(a.ports, name)
	if entryIn(a.gatewayMaps.Get(a.p.Node()), name).VPC == "" {
		delete(a.entries, name)
	}
	for _, other := range a.ports {
		if other.vpc == gone.vpc {
			return
		}
	}
	delete(a.routes, gone.vpc)
}

// remove takes a port out of memory and the kernel. Its row goes first, so that
// no packet meets half of its rules. Updates must reach it until its NAT rules have gone,
// or one of those could shadow the next holder of its address.
func (a *agent) remove(name string, hasRow bool) error {
	if hasRow {
		if err := a.portTable.Delete(datapath.PortKey{Port: name}); err != nil {
			return fmt.Errorf("delete port %s: %w", name, err)
		}
	}
	if err := a.nat.sync(name, nil); err != nil {
		return err
	}
	a.forget(name)
	return a.router.sync(name, nil)
}

// portRow reads a port's row, if it has one.
func (a *agent) portRow(name string) (row datapath.Port, ok bool, err error) {
	row, err = a.portTable.Get(datapath.PortKey{Port: name})
	if notfound.Ignore(err) != nil {
		return row, false, fmt.Errorf("read port %s: %w", name, err)
	}
	return row, err == nil, nil
}

// putRow switches a port's rules on, unless its row is right already.
func (a *agent) putRow(name string, have datapath.Port) error {
	want := a.ports[name]
	if have.Link == want.sandbox {
		return nil
	}
	if err := a.portTable.Put(datapath.PortKey{Port: name}, datapath.Port{Link: want.sandbox}); err != nil {
		return fmt.Errorf("put port %s: %w", name, err)
	}
	return nil
}

// get is a live read that returns nil for a missing object.
func (a *agent) get(kind, name string) (*seam.Object, error) {
	o, err := notfound.AsNil(a.client.Get(kind, name))
	if err != nil {
		return nil, fmt.Errorf("get %s/%s: %w", kind, name, err)
	}
	return o, nil
}
