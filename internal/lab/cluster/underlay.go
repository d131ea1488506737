package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/probe"
	"github.com/netchurn/netchurn/kernel"
)

// underlay is the namespace in which bpf/probe/switch.h runs.
type underlay struct {
	ns          *namespace
	ports, trie *ebpf.Map
	partitions  partitions
	switchTables
	// arp means that the machines' uplinks resolve their neighbours. See arp.go.
	arp bool
	// marker is a socket, or -1 until it is first needed.
	marker int

	// claims are oldest first.
	claims []claim
	routes []kernel.UnderlayRoute
	// installed is what the trie holds.
	installed map[bpf.ProbeRouteKey]int
}

type claim struct {
	addr    netip.Addr
	machine *Machine
}

func (c *Cluster) newUnderlay() (*underlay, error) {
	ns, err := c.newNamespace(hostSettings)
	if err != nil {
		return nil, err
	}
	objects := &c.tracer.objects
	return &underlay{
		ns: ns, ports: objects.Ports, trie: objects.Routes, marker: -1, installed: map[bpf.ProbeRouteKey]int{},
		partitions:   partitions{objects.Partitions, map[bpf.ProbePortPair]bool{}},
		switchTables: switchTables{stations: objects.Stations, members: objects.Members},
	}, nil
}

func (u *underlay) close() error { return errors.Join(closeAll(&u.marker), u.ns.close()) }

func (u *underlay) plug(l *uplink, cut bool) error {
	port := bpf.ProbePort{Mtu: uint32(l.mtu)}
	if cut {
		port.Cut = 1
	}
	if err := u.ports.Put(uint32(l.port), &port); err != nil {
		return fmt.Errorf("set an underlay port: %w", err)
	}
	l.cut = cut
	return nil
}

func (u *underlay) unplug(l *uplink) error {
	if err := u.ports.Delete(uint32(l.port)); err != nil && !errors.Is(err, ebpf.ErrKeyNotExist) {
		return fmt.Errorf("remove an underlay port: %w", err)
	}
	return errors.Join(u.partitions.healAll(l.port), u.forgetStations(l.port))
}

// claim makes addrs the machine's claims. Those that it had already keep their age.
func (u *underlay) claim(m *Machine, addrs []netip.Addr) {
	u.claims = slices.DeleteFunc(u.claims, func(c claim) bool { return c.machine == m && !slices.Contains(addrs, c.addr) })
	for _, addr := range addrs {
		if !slices.Contains(u.claims, claim{addr, m}) {
			u.claims = append(u.claims, claim{addr, m})
		}
	}
}

// SetRoutes replaces what the underlay routes, beyond the machines' own addresses.
// A route waits while its node has no machine. Of two equal routes, the first wins.
func (c *Cluster) SetRoutes(routes []kernel.UnderlayRoute) error {
	if slices.Equal(routes, c.underlay.routes) {
		return nil
	}
	for _, r := range routes {
		switch {
		case !r.To.IsValid():
			return fmt.Errorf("route to node/%s: no prefix", r.Node)
		case r.FirstPort > r.LastPort:
			return fmt.Errorf("route %s to node/%s: port %d is above port %d", r.To, r.Node, r.FirstPort, r.LastPort)
		case r.LastPort != 0 && !r.To.IsSingleIP():
			return fmt.Errorf("route %s to node/%s: ports need a single address", r.To, r.Node)
		}
	}
	c.underlay.routes = slices.Clone(routes)
	return c.syncRoutes()
}

// syncUnderlay follows a change of machines or of their addresses.
func (c *Cluster) syncUnderlay() error {
	owners := c.underlay.owners()
	for _, m := range c.machines {
		if err := m.syncPeers(owners); err != nil {
			return err
		}
	}
	return errors.Join(c.underlay.setMembers(c.machines), c.syncRoutes())
}

func (c *Cluster) wantedRoutes() map[bpf.ProbeRouteKey]int {
	u := c.underlay
	wanted := make(map[bpf.ProbeRouteKey]int, len(u.installed))
	add := func(key bpf.ProbeRouteKey, port int) {
		if _, taken := wanted[key]; !taken {
			wanted[key] = port
		}
	}
	add(hostKey(InternetIP), c.internet.uplink.port)
	add(hostKey(InternetIPv6), c.internet.uplink.port)
	for _, claim := range slices.Backward(u.claims) {
		add(hostKey(claim.addr), claim.machine.uplink.port)
	}
	ports := make(map[string]int, len(c.machines))
	for _, m := range c.machines {
		ports[m.name] = m.uplink.port
	}
	for _, r := range u.routes {
		if port, ok := ports[r.Node]; ok {
			for _, key := range routeKeys(r) {
				add(key, port)
			}
		}
	}
	return wanted
}

func (c *Cluster) syncRoutes() error {
	u, wanted := c.underlay, c.wantedRoutes()
	for key, port := range wanted {
		if u.installed[key] == port {
			continue
		}
		if err := u.trie.Put(&key, uint32(port)); err != nil {
			return ExplainLimit(fmt.Errorf("add an underlay route: %w", err))
		}
		u.installed[key] = port
	}
	for key := range u.installed {
		if _, ok := wanted[key]; ok {
			continue
		}
		if err := u.trie.Delete(&key); err != nil {
			return fmt.Errorf("delete an underlay route: %w", err)
		}
		delete(u.installed, key)
	}
	return nil
}

// The widths of a route key's fields.
const (
	etherTypeBits = 16
	addressBits   = 128
	portBits      = 16
)

// EtherType is that of a packet to addr.
func EtherType(addr netip.Addr) uint16 {
	if addr.Is4() {
		return unix.ETH_P_IP
	}
	return unix.ETH_P_IPV6
}

func prefixKey(prefix netip.Prefix) bpf.ProbeRouteKey {
	key := bpf.ProbeRouteKey{Bits: uint32(etherTypeBits + prefix.Bits()), Ethertype: EtherType(prefix.Addr())}
	copy(key.Address[:], prefix.Masked().Addr().AsSlice())
	return key
}

func hostKey(addr netip.Addr) bpf.ProbeRouteKey {
	return prefixKey(netip.PrefixFrom(addr, addr.BitLen()))
}

// routeKeys splits a range of ports into aligned blocks, each a prefix.
func routeKeys(r kernel.UnderlayRoute) []bpf.ProbeRouteKey {
	key := prefixKey(r.To)
	if r.LastPort == 0 {
		return []bpf.ProbeRouteKey{key}
	}
	var keys []bpf.ProbeRouteKey
	for port, last := uint(r.FirstPort), uint(r.LastPort); port <= last; {
		free := min(bits.TrailingZeros(port), bits.Len(last-port+1)-1)
		key.Bits = uint32(etherTypeBits + addressBits + portBits - free)
		binary.BigEndian.PutUint16(key.Port[:], uint16(port))
		keys = append(keys, key)
		port += 1 << free
	}
	return keys
}
