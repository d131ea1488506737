package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/netip"
	"slices"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/kernel"
)

// record is a cache of a machine's links, routes and neighbours. The tables' own
// writes keep it up to date. Whatever lets other code into the machine makes it
// stale, and the next use reads the kernel. A row that the kernel still agrees with
// stays as it was put, with its defaults left out.
type record struct {
	stale bool
	// outsideChanges counts the reads that found the record wrong.
	outsideChanges int64

	routes    map[kernel.RouteKey]kernel.Route
	neighbors map[kernel.NeighborKey]kernel.Neighbor
	// otherLinks are the node's links that are not wires, by their names in the tables.
	otherLinks map[string]otherLink
	// otherRoutes and otherNeighbors are the rows that the tables did not put.
	otherRoutes    map[kernel.RouteKey][]netlink.Route
	otherNeighbors map[kernel.NeighborKey]bool
}

type otherLink struct {
	netlink.Link
	row kernel.Link
	// farMAC is that of the other end, if this is a veth into a sandbox.
	farMAC net.HardwareAddr
}

// Invalidate makes the next use of the machine's tables read the kernel.
func (m *Machine) Invalidate() {
	m.stale = true
	for _, s := range m.sandboxes {
		s.stale = true
	}
}

// OutsideChanges is a number that rises when links, routes or neighbours have
// changed other than through the tables, or cannot be read.
func (m *Machine) OutsideChanges() int64 {
	if m.readAll() != nil {
		m.outsideChanges++
	}
	return m.outsideChanges
}

// forgetForeign drops what others made from the record, since that is theirs to
// remove, and reports whether there was any.
func (r *record) forgetForeign() bool {
	maps.DeleteFunc(r.routes, func(key kernel.RouteKey, _ kernel.Route) bool { return r.otherRoutes[key] != nil })
	maps.DeleteFunc(r.neighbors, func(key kernel.NeighborKey, _ kernel.Neighbor) bool { return r.otherNeighbors[key] })
	found := len(r.otherLinks)+len(r.otherRoutes)+len(r.otherNeighbors) > 0
	r.otherRoutes, r.otherNeighbors = nil, nil
	return found
}

// indexOf finds Uplink, or the node's end of any row of Links.
func (m *Machine) indexOf(name string) (int, bool) {
	if iface, ok := m.Interface(name); ok {
		return iface.Index, true
	}
	if other, ok := m.otherLinks[name]; ok {
		return other.Attrs().Index, true
	}
	return 0, false
}

// LinkNames reads the kernel, and returns by index the names that links have in the tables.
func (m *Machine) LinkNames() (map[int]string, error) {
	m.Invalidate()
	return m.readLinks()
}

func (m *Machine) farMAC(link string) net.HardwareAddr {
	if iface, ok := m.Interface(link); ok {
		return iface.PeerMAC
	}
	return m.otherLinks[link].farMAC
}

func (m *Machine) readAll() error {
	err := m.readNode()
	for _, s := range m.sandboxes {
		err = cmp.Or(err, s.read())
	}
	return err
}

// readNode brings the record of the node's own namespace up to date.
func (m *Machine) readNode() error {
	if !m.stale {
		return nil
	}
	m.stale = false
	names, err := m.readLinks()
	if err == nil {
		err = errors.Join(m.readRoutes(names), m.readNeighbors(names))
	}
	if err != nil {
		m.stale = true
		return fmt.Errorf("read the tables of %s: %w", m.place, err)
	}
	return nil
}

// readLinks returns the name that each link has in the tables, by index. A link
// that the tables do not show has none.
func (m *Machine) readLinks() (map[int]string, error) {
	links, err := m.links()
	if err != nil {
		return nil, err
	}
	names, others := map[int]string{}, map[string]otherLink{}
	var addrs addresses
	for _, link := range links {
		attrs := link.Attrs()
		if name, ok := m.Link(attrs.Index); ok {
			names[attrs.Index] = name
			m.readWireEnd(attrs)
			continue
		}
		if attrs.Index == loopback {
			names[loopback] = attrs.Name
		}
		if isKernelsOwn(link) || attrs.Group == probing.LinkGroup || attrs.Name == wireName(attrs.Index) {
			continue
		}
		if addrs == nil {
			if addrs, err = m.namespace.addresses(); err != nil {
				return nil, err
			}
		}
		other := otherLink{Link: link, row: rowOf(link, addrs, kernel.Link{})}
		if names[attrs.Index], other.farMAC, err = m.nameOf(link); err != nil {
			return nil, err
		}
		others[names[attrs.Index]] = other
	}
	if !maps.EqualFunc(others, m.otherLinks, func(a, b otherLink) bool { return a.row == b.row }) {
		m.outsideChanges++
	}
	m.otherLinks = others
	for _, index := range slices.Sorted(maps.Keys(m.wires)) {
		if id := m.wires[index].link; id != "" && names[index] == "" {
			err = errors.Join(err, m.sandboxes[id].loseWire())
		}
	}
	return names, err
}

// readWireEnd notes what has been done to the node's end of a wire.
func (m *Machine) readWireEnd(end *netlink.LinkAttrs) {
	if w := m.wires[end.Index]; w != nil {
		w.up = w.up && end.Flags&net.FlagUp != 0
		if end.MTU != w.nodeMTU {
			w.nodeMTU, m.sandboxes[w.link].stale = end.MTU, true
		}
	}
}

// loseWire follows the deletion of a wire by someone else.
func (s *Sandbox) loseWire() error {
	s.machine.outsideChanges++
	s.stale = true
	return errors.Join(s.unlinkBy(func(s *slot, _ kernel.Link) error { return s.deleteWire() }), s.machine.relink(s.id))
}

// nameOf names a veth into a sandbox after that, since plugins draw its own name at random.
func (m *Machine) nameOf(link netlink.Link) (name string, farMAC net.HardwareAddr, _ error) {
	attrs := link.Attrs()
	if link.Type() != "veth" || attrs.NetNsID < 0 {
		return attrs.Name, nil, nil
	}
	for _, s := range m.sandboxes {
		id, err := m.handle.GetNetNsIdByFd(s.slot.FD())
		if err != nil {
			return "", nil, fmt.Errorf("identify sandbox %s: %w", s.id, err)
		} else if id != attrs.NetNsID {
			continue
		}
		if err := s.slot.openHandle(); err != nil {
			return "", nil, err
		}
		far, err := s.slot.handle.LinkByIndex(attrs.ParentIndex)
		if err != nil {
			return "", nil, fmt.Errorf("find the other end of %s: %w", attrs.Name, err)
		}
		if name = s.id; far.Attrs().Name != kernel.PodInterface {
			name += "/" + far.Attrs().Name
		}
		return name, far.Attrs().HardwareAddr, nil
	}
	return attrs.Name, nil, nil
}

// read brings the sandbox's row of Links up to date. The node must have been read.
func (s *Sandbox) read() error {
	if !s.stale {
		return nil
	}
	links, err := s.slot.links()
	addrs, addrsErr := s.slot.addresses()
	if err := cmp.Or(err, addrsErr); err != nil {
		return fmt.Errorf("read sandbox %s: %w", s.id, err)
	}
	var row kernel.Link
	for _, link := range links {
		switch w, attrs := s.slot.wire, link.Attrs(); {
		case s.linked && attrs.Index == w.inner:
			w.up, w.innerMTU = w.up && attrs.Flags&net.FlagUp != 0, attrs.MTU
			row = w.asPut(rowOf(link, addrs, s.link), s.link)
		case w == nil && attrs.Name == kernel.PodInterface:
			row = rowOf(link, addrs, s.link)
		}
	}
	if row != s.link {
		s.machine.outsideChanges++
	}
	s.link, s.stale = row, false
	return nil
}

// asPut takes the row of the wire's inner end, and leaves out the defaults that
// the earlier row left out.
func (w *wire) asPut(row, earlier kernel.Link) kernel.Link {
	if row.MTU = w.shownMTU(); row.MTU == cmp.Or(earlier.MTU, kernel.PodMTU) {
		row.MTU = earlier.MTU
	}
	row.Type = earlier.Type
	return row
}

func (m *Machine) readRoutes(names map[int]string) error {
	all, err := dump(m.namespace, "routes", func(h *netlink.Handle) ([]netlink.Route, error) {
		return h.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(all, func(a, b netlink.Route) int { return cmp.Compare(a.Priority, b.Priority) })
	rows, byKey := map[kernel.RouteKey]kernel.Route{}, map[kernel.RouteKey][]netlink.Route{}
	for _, r := range all {
		if key, row, ok := routeRow(r, names); ok {
			if byKey[key] = append(byKey[key], r); len(byKey[key]) == 1 {
				rows[key] = row
			}
		}
	}
	maps.DeleteFunc(byKey, func(key kernel.RouteKey, found []netlink.Route) bool {
		_, known := m.routes[key]
		return known && m.otherRoutes[key] == nil && len(found) == 1 && isAsPut(found[0])
	})
	if !maps.Equal(rows, m.routes) {
		m.outsideChanges++
	}
	m.routes, m.otherRoutes = rows, byKey
	return nil
}

// isAsPut reports whether a route has the protocol and metric that the table gives one.
func isAsPut(r netlink.Route) bool {
	const ipv6Default = 1024
	return r.Protocol == unix.RTPROT_STATIC && (r.Priority == 0 || r.Family == netlink.FAMILY_V6 && r.Priority == ipv6Default)
}

// routeRow reports false for the routes that every machine or every link has.
func routeRow(r netlink.Route, names map[int]string) (key kernel.RouteKey, row kernel.Route, ok bool) {
	if r.Dst == nil || r.Table == unix.RT_TABLE_LOCAL || r.Family != netlink.FAMILY_V4 && r.Family != netlink.FAMILY_V6 {
		return key, row, false
	}
	to := toAddr(r.Dst.IP)
	if r.Family == netlink.FAMILY_V6 {
		to = netip.AddrFrom16(to.As16())
	}
	bits, _ := r.Dst.Mask.Size()
	if key.To = netip.PrefixFrom(to, bits); r.Table != unix.RT_TABLE_MAIN {
		key.Table = uint32(r.Table)
	}
	if len(r.MultiPath) > 0 {
		first := r.MultiPath[0]
		r.LinkIndex, r.Gw, r.Via = first.LinkIndex, first.Gw, first.Via
	}
	if via, ok := r.Via.(*netlink.Via); ok {
		r.Gw = via.Addr
	}
	row = kernel.Route{Link: names[r.LinkIndex], Via: toAddr(r.Gw), MTU: r.MTU}
	switch {
	case slices.Contains([]int{unix.RTN_BLACKHOLE, unix.RTN_UNREACHABLE, unix.RTN_PROHIBIT, unix.RTN_THROW}, r.Type):
		return key, kernel.Route{}, true
	case r.Protocol == unix.RTPROT_KERNEL && (r.Type != unix.RTN_UNICAST || to.Is6() && to.IsLinkLocalUnicast() || to.IsLoopback()),
		row.Link == kernel.Uplink && r.Priority == defaultMetric && (bits == 0 || r.Protocol == unix.RTPROT_KERNEL && key.To.IsSingleIP()):
		return key, row, false
	}
	return key, row, row.Link != ""
}

func (m *Machine) readNeighbors(names map[int]string) error {
	all, err := dump(m.namespace, "neighbours", func(h *netlink.Handle) ([]netlink.Neigh, error) { return h.NeighList(0, netlink.FAMILY_ALL) })
	if err != nil {
		return err
	}
	rows, others := map[kernel.NeighborKey]kernel.Neighbor{}, map[kernel.NeighborKey]bool{}
	for _, n := range all {
		key := kernel.NeighborKey{Link: names[n.LinkIndex], IP: toAddr(n.IP)}
		_, peer := m.peers[key.IP]
		if key.Link == "" || n.State&unix.NUD_PERMANENT == 0 && n.Flags&unix.NTF_EXT_LEARNED == 0 ||
			key.Link == kernel.Uplink && (peer || key.IP == gatewayIP || key.IP == gatewayIPv6) {
			continue
		}
		row, known := m.neighbors[key]
		if put, _ := net.ParseMAC(row.MAC); !slices.Equal(put, n.HardwareAddr) {
			if row.MAC = n.HardwareAddr.String(); slices.Equal(n.HardwareAddr, m.farMAC(key.Link)) {
				row.MAC = ""
			}
		}
		if rows[key] = row; !known || m.otherNeighbors[key] {
			others[key] = true
		}
	}
	if !maps.Equal(rows, m.neighbors) {
		m.outsideChanges++
	}
	m.neighbors, m.otherNeighbors = rows, others
	return nil
}
