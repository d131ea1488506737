package gateway

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
)

// StartOperator publishes a route set for each VPC, and a gateway map for each
// node that has a VPC pod.
func StartOperator(p seam.Process) {
	startRouteSets(p)
	startGatewayMaps(p)
}

func startRouteSets(p seam.Process) {
	client := p.Client()
	var vpcs seam.Cache
	queue := p.Queue("routesets", func(name string) error {
		vpc := vpcs.Get(name)
		if vpc == nil {
			if !vpcs.Synced() {
				return nil
			}
			return withdraw(client, api.KindRouteSet, name)
		}
		return publish(client, api.KindRouteSet, name, api.RoutesOf(vpc), func(a, b api.RouteSet) bool {
			return a.Version == b.Version && slices.Equal(a.Routes, b.Routes)
		})
	})
	enqueue := func(e seam.Event) { queue.Add(e.Latest().Name) }
	vpcs = client.Watch(srv6.KindVPC, enqueue)
	sets := client.Watch(api.KindRouteSet, enqueue)
	all := func() {
		for _, o := range slices.Concat(vpcs.List(), sets.List()) {
			queue.Add(o.Name)
		}
	}
	vpcs.OnSynced(all)
	p.Sweep("routesets", func() error { all(); return nil })
}

// mapper publishes the gateway maps.
type mapper struct {
	client               seam.Client
	pods, gateways, maps seam.Cache
	queue                seam.Queue
	claims               api.Claims
	// addresses has the CIDRs of each gateway.
	addresses blocks.Index
	// onNode holds the names of each node's VPC pods.
	onNode lazymap.Sets[string, string]
}

func startGatewayMaps(p seam.Process) {
	m := &mapper{client: p.Client(), claims: api.Claims{}}
	m.queue = p.Queue("gatewaymaps", m.reconcile)
	m.pods = m.client.Watch(seam.KindPod, m.podChanged)
	m.gateways = m.client.Watch(api.KindGateway, func(e seam.Event) {
		m.addresses.Set(e.Latest().Name, seam.Spec[api.GatewaySpec](e.New).Addresses)
		m.enqueueAll()
	})
	m.maps = m.client.Watch(api.KindGatewayMap, func(e seam.Event) { m.queue.Add(e.Latest().Name) })
	m.pods.OnSynced(m.enqueueAll)
	m.gateways.OnSynced(m.enqueueAll)
	p.Sweep("gatewaymaps", func() error { m.enqueueAll(); return nil })
}

func nodeOf(pod *seam.Object) string { return seam.Spec[seam.PodSpec](pod).Node }

func (m *mapper) enqueueAll() {
	for _, node := range slices.Sorted(maps.Keys(m.onNode)) {
		m.queue.Add(node)
	}
	for _, o := range m.maps.List() {
		m.queue.Add(o.Name)
	}
}

func (m *mapper) podChanged(e seam.Event) {
	e = seam.WithoutFinished(e)
	if e.Old != nil && e.New != nil && e.Old.UID == e.New.UID && e.Old.Generation == e.New.Generation {
		if !seam.Status[api.PodStatus](e.Old).Port.Equal(seam.Status[api.PodStatus](e.New).Port) {
			m.queue.Add(nodeOf(e.New))
		}
		return
	}
	if srv6.InVPC(e.Old) {
		m.claims.Remove(e.Old)
		m.onNode.Remove(nodeOf(e.Old), e.Old.Name)
		m.enqueueWithRivals(e.Old)
	}
	if srv6.InVPC(e.New) {
		m.claims.Add(e.New)
		m.onNode.Add(nodeOf(e.New), e.New.Name)
		m.enqueueWithRivals(e.New)
	}
}

func (m *mapper) enqueueWithRivals(pod *seam.Object) {
	m.queue.Add(nodeOf(pod))
	for _, e := range api.PortOf(pod).External {
		for _, rival := range slices.Sorted(maps.Keys(m.claims[e.IP])) {
			m.queue.Add(nodeOf(m.pods.Get(rival)))
		}
	}
}

func (m *mapper) reconcile(node string) error {
	if !m.pods.Synced() || !m.gateways.Synced() {
		return nil
	}
	if len(m.onNode[node]) == 0 {
		return withdraw(m.client, api.KindGatewayMap, node)
	}
	var pods []*seam.Object
	ports := map[string]api.Port{}
	for _, name := range slices.Sorted(maps.Keys(m.onNode[node])) {
		pod := m.pods.Get(name)
		pods = append(pods, pod)
		if port := m.portOf(pod); port.VPC != "" {
			ports[name] = port
		}
	}
	err := publish(m.client, api.KindGatewayMap, node, api.GatewayMap{Ports: ports}, func(a, b api.GatewayMap) bool {
		return maps.EqualFunc(a.Ports, b.Ports, api.Port.Equal)
	})
	if err != nil {
		return err
	}
	// The status follows the map, since its change wakes an ADD that waits for it.
	for _, pod := range pods {
		err = errors.Join(err, m.report(pod, ports[pod.Name]))
	}
	return err
}

func (m *mapper) portOf(pod *seam.Object) api.Port {
	port := m.claims.Judge(pod)
	for i, e := range port.External {
		for _, name := range m.addresses.Overlapping(netip.PrefixFrom(e.IP, e.IP.BitLen())) {
			if e.Refused == "" && seam.Spec[api.GatewaySpec](m.gateways.Get(name)).VPC == port.VPC {
				port.External[i].Gateways = append(port.External[i].Gateways, name)
			}
		}
	}
	return port
}

func (m *mapper) report(pod *seam.Object, port api.Port) error {
	if seam.Status[api.PodStatus](pod).Port.Equal(port) {
		return nil
	}
	_, err := seam.Mutate(m.client, seam.KindPod, pod.Name, func(live *seam.Object) *seam.Object {
		if live.UID != pod.UID || seam.Status[api.PodStatus](live).Port.Equal(port) {
			return nil
		}
		return seam.WithStatus(live, api.PodStatus{Port: port})
	})
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("report the port of %s: %w", pod.Ref(), err)
	}
	return nil
}

// publish makes status that of the named object, and writes nothing if it is already.
func publish[T any](c seam.Client, kind, name string, status T, equal func(a, b T) bool) error {
	_, err := seam.Mutate(c, kind, name, func(live *seam.Object) *seam.Object {
		if equal(seam.Status[T](live), status) {
			return nil
		}
		return seam.WithStatus(live, status)
	})
	if errors.Is(err, seam.ErrNotFound) {
		_, err = c.Create(seam.WithStatus(&seam.Object{Kind: kind, Name: name}, status))
	}
	if err != nil {
		return fmt.Errorf("publish %s/%s: %w", kind, name, err)
	}
	return nil
}

func withdraw(c seam.Client, kind, name string) error {
	live, err := c.Get(kind, name)
	if err == nil && !live.Terminating {
		err = c.Delete(&seam.Object{Kind: kind, Name: name, UID: live.UID})
	}
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("withdraw %s/%s: %w", kind, name, err)
	}
	return nil
}
