package cluster

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"os"
	"slices"

	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

// Machine is one node's kernel.
type Machine struct {
	*namespace
	name, place string
	addresses   kernel.Addresses
	pinDir      string
	uplink      *uplink
	// peers are the uplink's neighbours.
	peers map[netip.Addr]peer
	xfrm  xfrmStat
	// tainted means that the namespaces hold state which wipe knows nothing of.
	tainted bool
	// daemons means that programs run here during probes.
	daemons bool
	// resolves is that of the wires which the machine makes.
	resolves bool
	// hasDatapath means that the built-in datapath is loaded, and commanded is set during WithPeersOnLink.
	hasDatapath, commanded bool
	// programs counts the outside programs that have run here, and unchecked means
	// that one has since the last probe.
	programs  int64
	unchecked bool

	residents []resident
	sandboxes map[string]*Sandbox
	// wires has every pod link that exists, in use or not, by its index here.
	wires map[int]*wire
	pool  slotPool

	record
}

var (
	_ kernel.Machine = (*Machine)(nil)
	_ Endpoint       = (*Machine)(nil)
	_ probing.Tracer = (*Machine)(nil)
)

func (c *Cluster) newMachine() (*Machine, error) {
	if err := c.CheckHeadroom(); err != nil {
		return nil, err
	}
	ns, err := c.newNamespace(routerSettings)
	if err != nil {
		return nil, err
	}
	m := &Machine{
		namespace: ns,
		pinDir:    fmt.Sprintf("%s/%d", descriptorPath(c.bpffs), ns.id),
		peers:     map[netip.Addr]peer{},
		xfrm:      xfrmStat{fd: -1},
		sandboxes: map[string]*Sandbox{},
		wires:     map[int]*wire{},
		record:    record{routes: map[kernel.RouteKey]kernel.Route{}, neighbors: map[kernel.NeighborKey]kernel.Neighbor{}},
	}
	if m.uplink, err = c.underlay.connect(ns); err == nil {
		err = errors.Join(os.Mkdir(m.pinDir, 0o700), ns.openHandle(), ns.Do(m.xfrm.open))
	}
	if err != nil {
		return nil, errors.Join(ExplainLimit(err), m.close())
	}
	return m, nil
}

func (m *Machine) Cluster() *Cluster            { return m.cluster }
func (m *Machine) Name() string                 { return m.name }
func (m *Machine) Place() string                { return m.place }
func (m *Machine) Addresses() kernel.Addresses  { return m.addresses }
func (m *Machine) Addrs() (ip, ipv6 netip.Addr) { return m.addresses.IP, m.addresses.IPv6 }
func (m *Machine) PinDir() string               { return m.pinDir }
func (m *Machine) Capacity() int                { return m.cluster.options.Capacity }

// ResolveNeighbors makes the links that Links adds from now on use ARP and
// neighbour discovery. Without it they suit the built-in datapath, which has neither.
// It also puts the other machines on the uplink's link, so that routes can lead via them.
func (m *Machine) ResolveNeighbors() {
	m.resolves = true
	m.cluster.failLater(m.syncPeers(m.cluster.underlay.owners()))
}

// Do, FD and Netlink let the caller change anything, so the tables are read anew.
func (m *Machine) Do(f func() error) error  { return m.lend().Do(f) }
func (m *Machine) FD() int                  { return m.lend().FD() }
func (m *Machine) Netlink() *netlink.Handle { return m.lend().Netlink() }

func (m *Machine) lend() *namespace {
	m.stale = true
	return m.namespace
}

// ReplaceFilter implements probing.Tracer. A filter is no row of the machine's tables.
func (m *Machine) ReplaceFilter(filter netlink.Filter) error {
	return m.namespace.Netlink().FilterReplace(filter)
}

func (m *Machine) Tracing() probing.Tracing {
	objects := &m.cluster.tracer.objects
	return probing.Tracing{Events: objects.ProbeEvents, State: objects.ProbeStates, Source: uint32(m.id)}
}

func (m *Machine) Interface(link string) (kernel.Interface, bool) {
	if link == kernel.Uplink {
		return m.uplink.iface, true
	}
	if s := m.sandboxes[link]; s != nil && s.linked {
		return s.slot.wire.iface, true
	}
	return kernel.Interface{}, false
}

func (m *Machine) Link(index int) (name string, ok bool) {
	if index == m.uplink.iface.Index {
		return kernel.Uplink, true
	}
	if w := m.wires[index]; w != nil && w.link != "" {
		return w.link, true
	}
	return "", false
}

func (m *Machine) Sandbox(id string) (kernel.Netns, bool) {
	if s := m.sandboxes[id]; s != nil {
		return s, true
	}
	return nil, false
}

// SetCut cuts or heals the machine's link to the underlay. The machine sees no
// change of carrier.
func (m *Machine) SetCut(cut bool) error { return m.cluster.underlay.plug(m.uplink, cut) }

// Rename gives the machine a name that no other has. Its kernel notices nothing. The
// underlay's routes to the new name take effect, and those to the old one wait.
func (m *Machine) Rename(name string) error {
	if name == m.name {
		return nil
	}
	if err := m.cluster.checkNameIsFree(name); err != nil {
		return fmt.Errorf("rename %s to %s: %w", m.place, name, err)
	}
	m.name, m.place = name, "node/"+name
	return m.cluster.syncRoutes()
}

// SetAddresses renumbers the machine. Its tables stay as they are.
func (m *Machine) SetAddresses(a kernel.Addresses) error {
	err := checkAddresses(a)
	if err == nil && a != m.addresses {
		err = m.setAddresses(a)
	}
	if err != nil {
		return fmt.Errorf("set the addresses of %s: %w", m.place, err)
	}
	return nil
}

func checkAddresses(a kernel.Addresses) error {
	if err := checkFamilies(a.IP, a.IPv6); err != nil {
		return err
	}
	return checkUnicast(a.RouterIP)
}

func checkFamilies(ip, ipv6 netip.Addr) error {
	switch {
	case ip.Is6():
		return fmt.Errorf("%s is not an IPv4 address", ip)
	case ipv6.Is4() || ipv6.Is4In6():
		return fmt.Errorf("%s is not an IPv6 address", ipv6)
	}
	return errors.Join(checkUnicast(ip), checkUnicast(ipv6))
}

func checkUnicast(addr netip.Addr) error {
	if addr.IsUnspecified() || addr.IsMulticast() || addr.IsLoopback() {
		return fmt.Errorf("%s is not an address that an interface can have", addr)
	}
	return nil
}

// setAddresses keeps RouterIP on the loopback, so that IP is the uplink's source.
func (m *Machine) setAddresses(a kernel.Addresses) error {
	index, old := m.uplink.iface.Index, m.addresses
	err := m.apply(slices.Concat(readdress(index, old.IP, a.IP), readdress(index, old.IPv6, a.IPv6),
		readdress(loopback, old.RouterIP, a.RouterIP), m.uplink.renewLinkLocal())...)
	if err != nil {
		return err
	}
	m.addresses = a
	m.noteDaemonAddresses()
	held := slices.DeleteFunc([]netip.Addr{a.IP, a.IPv6, a.RouterIP}, func(a netip.Addr) bool { return !a.IsValid() })
	m.cluster.underlay.claim(m, held)
	return errors.Join(m.cluster.syncUnderlay(), eachResident(m, readdresser.Readdress))
}

func readdress(index int, from, to netip.Addr) []rtnl.Request {
	if from == to {
		return nil
	}
	return append(rtnl.DeleteAddress(index, from), rtnl.AddAddress(index, to)...)
}

// Reboot removes the sandboxes, empties the tables and resets the residents. The
// machine keeps its name and addresses, and a cut link stays cut.
func (m *Machine) Reboot() error {
	if err := m.wipe(); err != nil {
		return fmt.Errorf("reboot %s: %w", m.place, err)
	}
	return nil
}

func (m *Machine) wipe() error {
	m.cluster.release(m)
	var errs []error
	foreign := m.forgetForeign()
	if m.cluster.options.Reuse {
		errs = append(errs, m.stripLinks())
	} else {
		errs = append(errs, m.apply(rtnl.DeleteGroup(podLinkGroup)))
	}
	for _, id := range slices.Backward(slices.Sorted(maps.Keys(m.sandboxes))) {
		errs = append(errs, m.sandboxes[id].remove())
	}
	for key := range m.routes {
		errs = append(errs, m.deleteRoute(key))
	}
	errs = append(errs, m.forgetPaths())
	for _, r := range slices.Backward(m.residents) {
		errs = append(errs, r.Reset())
	}
	m.pool.endQuarantine()
	m.stale = m.stale || foreign
	return errors.Join(errs...)
}

// stripLinks unlinks every sandbox of a machine that is about to lose all its state.
func (m *Machine) stripLinks() error {
	var requests []rtnl.Request
	for key, route := range m.routes {
		index, _ := m.indexOf(route.Link)
		requests = append(requests, rtnl.DeleteRoute(rtnl.Route{Table: key.Table, To: key.To, Index: index}))
	}
	for key := range m.neighbors {
		index, _ := m.indexOf(key.Link)
		requests = append(requests, rtnl.DeleteNeighbor(index, key.IP))
	}
	clear(m.routes)
	clear(m.neighbors)
	errs := []error{m.apply(requests...)}
	for _, s := range m.sandboxes {
		errs = append(errs, s.unlinkBy((*slot).strip))
	}
	return errors.Join(errs...)
}

func (m *Machine) close() error {
	m.cluster.release(m)
	var errs []error
	for _, r := range slices.Backward(m.residents) {
		if pump, ok := r.Resident.(probing.Pump); ok {
			m.cluster.pumps.remove(pump.Descriptors()...)
		}
		errs = append(errs, r.Close())
	}
	for _, s := range m.sandboxes {
		m.cluster.release(s)
		errs = append(errs, s.slot.close())
		s.gone = true
	}
	for _, slot := range m.pool.all() {
		errs = append(errs, slot.close())
	}
	m.residents, m.pool = nil, slotPool{}
	clear(m.sandboxes)
	clear(m.routes)
	clear(m.neighbors)
	return errors.Join(append(errs, os.RemoveAll(m.pinDir), closeAll(&m.xfrm.fd), m.namespace.close())...)
}
