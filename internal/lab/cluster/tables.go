package cluster

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// The tables write to the kernel, and read from the machine's record of it.

// The smallest MTU is the least that IPv6 works with.
const minMTU, maxMTU = 1280, 65521

// Links has every link of the node, and PodLinks just those that lead to a sandbox's eth0.
func (m *Machine) Links() seam.Table[kernel.LinkKey, kernel.Link]    { return links{m: m, others: true} }
func (m *Machine) PodLinks() seam.Table[kernel.LinkKey, kernel.Link] { return links{m: m} }

func (m *Machine) Routes() seam.Table[kernel.RouteKey, kernel.Route] { return routes{m} }

func (m *Machine) Neighbors() seam.Table[kernel.NeighborKey, kernel.Neighbor] {
	return neighbors{m}
}

func get[K seam.Key[K], V any](rows map[K]V, key K) (V, error) {
	value, ok := rows[key]
	if !ok {
		return value, seam.ErrNotFound
	}
	return value, nil
}

func list[K seam.Key[K], V any](rows map[K]V) []seam.Row[K, V] {
	out := make([]seam.Row[K, V], 0, len(rows))
	for key, value := range rows {
		out = append(out, seam.Row[K, V]{Key: key, Value: value})
	}
	seam.SortRows(out)
	return out
}

type links struct {
	m      *Machine
	others bool
}

func (t links) Get(key kernel.LinkKey) (kernel.Link, error) {
	if err := t.m.readAll(); err != nil {
		return kernel.Link{}, err
	}
	if s := t.m.sandboxes[key.Name]; s != nil && s.hasRow() {
		return s.link, nil
	}
	if other, ok := t.m.otherLinks[key.Name]; ok && t.others {
		return other.row, nil
	}
	return kernel.Link{}, seam.ErrNotFound
}

func (t links) List() ([]seam.Row[kernel.LinkKey, kernel.Link], error) {
	if err := t.m.readAll(); err != nil {
		return nil, err
	}
	rows := map[kernel.LinkKey]kernel.Link{}
	if t.others {
		for name, other := range t.m.otherLinks {
			rows[kernel.LinkKey{Name: name}] = other.row
		}
	}
	for id, s := range t.m.sandboxes {
		if s.hasRow() {
			rows[kernel.LinkKey{Name: id}] = s.link
		}
	}
	return list(rows), nil
}

// hasRow reports whether the sandbox has an eth0, whoever made it.
func (s *Sandbox) hasRow() bool { return s.linked || s.link != kernel.Link{} }

func checkLink(link kernel.Link) error {
	if link.Type != "" && link.Type != "veth" && link.Type != "tap" {
		return fmt.Errorf("type %q is neither veth nor tap", link.Type)
	}
	if link.MTU != 0 && (link.MTU < minMTU || link.MTU > maxMTU) {
		return fmt.Errorf("MTU %d is outside %d to %d", link.MTU, minMTU, maxMTU)
	}
	return checkFamilies(link.IP, link.IPv6)
}

func (t links) Put(key kernel.LinkKey, link kernel.Link) error {
	s := t.m.sandboxes[key.Name]
	if s == nil {
		return fmt.Errorf("sandbox %s: %w", key.Name, seam.ErrNotFound)
	}
	if err := errors.Join(t.m.readNode(), s.read()); err != nil {
		return err
	}
	if s.linked && s.slot.wire.up && link == s.link {
		return nil
	}
	if err := checkLink(link); err != nil {
		return err
	}
	if !s.linked && s.hasRow() {
		return fmt.Errorf("sandbox %s has an interface from a CNI plugin: %w", key.Name, seam.ErrExists)
	}
	tap := link.Type == "tap"
	if w := s.slot.wire; s.linked && w.tap == tap {
		old := s.link
		if s.link = link; !w.up {
			return errors.Join(s.slot.apply(w.configure(old, kernel.Link{})...), s.slot.raise(s.id, link))
		}
		return errors.Join(s.slot.setMTU(link.MTU), s.slot.apply(w.configure(old, link)...))
	}
	if err := t.Delete(key); err != nil {
		return err
	}
	if err := s.fit(tap); err != nil {
		return err
	}
	s.linked, s.link, s.slot.wire.link = true, link, s.id
	if err := s.slot.raise(s.id, link); err != nil {
		return errors.Join(err, s.unlink())
	}
	return t.m.relink(s.id)
}

func (t links) Delete(key kernel.LinkKey) error {
	m := t.m
	if err := m.readNode(); err != nil {
		return err
	}
	switch s := m.sandboxes[key.Name]; {
	case s != nil && s.linked:
		return errors.Join(s.unlink(), m.relink(s.id))
	case s != nil && s.adopted != nil:
		eth0, err := s.Netlink().LinkByName(kernel.PodInterface)
		if _, gone := errors.AsType[netlink.LinkNotFoundError](err); gone {
			return nil
		} else if err != nil {
			return err
		}
		return s.slot.apply(rtnl.DeleteLink(eth0.Attrs().Index))
	}
	if other, ok := m.otherLinks[key.Name]; ok && t.others {
		m.Invalidate()
		return m.apply(rtnl.DeleteLink(other.Attrs().Index))
	}
	return nil
}

func (s *Sandbox) unlink() error {
	if s.machine.cluster.options.Reuse {
		return s.unlinkBy((*slot).lower)
	}
	return s.unlinkBy(func(s *slot, _ kernel.Link) error { return s.deleteWire() })
}

func (s *Sandbox) unlinkBy(undo func(*slot, kernel.Link) error) error {
	if !s.linked {
		return nil
	}
	m, link := s.machine, s.link
	s.linked, s.link, s.slot.wire.link = false, kernel.Link{}, ""
	maps.DeleteFunc(m.routes, func(_ kernel.RouteKey, r kernel.Route) bool { return r.Link == s.id })
	// A route of someone else's may have gone with the link, or come to light.
	m.stale = m.stale || len(m.otherRoutes) > 0
	maps.DeleteFunc(m.neighbors, func(k kernel.NeighborKey, _ kernel.Neighbor) bool { return k.Link == s.id })
	return undo(s.slot, link)
}

type routes struct{ m *Machine }

func (t routes) Get(key kernel.RouteKey) (kernel.Route, error) {
	if err := t.m.readNode(); err != nil {
		return kernel.Route{}, err
	}
	return get(t.m.routes, key)
}

func (t routes) List() ([]seam.Row[kernel.RouteKey, kernel.Route], error) {
	err := t.m.readNode()
	return list(t.m.routes), err
}

func checkRoute(key kernel.RouteKey, route kernel.Route) error {
	switch {
	case !key.To.IsValid():
		return errors.New("a route needs a prefix")
	case key.To != key.To.Masked():
		return fmt.Errorf("%s has host bits set: did you mean %s?", key.To, key.To.Masked())
	case key.Table == unix.RT_TABLE_MAIN || key.Table == unix.RT_TABLE_LOCAL:
		return fmt.Errorf("table %d is the kernel's own; the main table is 0", key.Table)
	case key.To.Addr().Is6() && route.Via.Is4():
		return fmt.Errorf("an IPv6 route cannot lead via %s", route.Via)
	case route.MTU < 0 || route.MTU > maxMTU:
		return fmt.Errorf("MTU %d is outside 0 to %d", route.MTU, maxMTU)
	}
	return nil
}

func (t routes) Put(key kernel.RouteKey, route kernel.Route) error {
	if err := cmp.Or(checkRoute(key, route), t.m.readNode()); err != nil {
		return err
	}
	index, ok := t.m.indexOf(route.Link)
	if !ok {
		return fmt.Errorf("link %q: %w", route.Link, seam.ErrNotFound)
	}
	// One with another metric would stay beside the new route, and might win.
	if t.m.otherRoutes[key] != nil {
		if err := t.m.deleteRoute(key); err != nil {
			return err
		}
	}
	err := t.m.apply(rtnl.PutRoute(rtnl.Route{Table: key.Table, To: key.To, Index: index, Via: route.Via, MTU: route.MTU}))
	if err == nil {
		t.m.routes[key] = route
	}
	return err
}

func (t routes) Delete(key kernel.RouteKey) error {
	if err := t.m.readNode(); err != nil {
		return err
	}
	return t.m.deleteRoute(key)
}

func (m *Machine) deleteRoute(key kernel.RouteKey) (err error) {
	route, ok := m.routes[key]
	if others := m.otherRoutes[key]; others != nil {
		for _, r := range others {
			err = errors.Join(err, m.apply(rtnl.DeleteAnyRoute(rtnl.Route{Table: key.Table, To: key.To, Metric: r.Priority})))
		}
	} else if ok {
		index, _ := m.indexOf(route.Link)
		err = m.apply(rtnl.DeleteRoute(rtnl.Route{Table: key.Table, To: key.To, Index: index}))
	}
	if err == nil {
		delete(m.routes, key)
		delete(m.otherRoutes, key)
	}
	return err
}

type neighbors struct{ m *Machine }

func (t neighbors) Get(key kernel.NeighborKey) (kernel.Neighbor, error) {
	if err := t.m.readNode(); err != nil {
		return kernel.Neighbor{}, err
	}
	return get(t.m.neighbors, key)
}

func (t neighbors) List() ([]seam.Row[kernel.NeighborKey, kernel.Neighbor], error) {
	err := t.m.readNode()
	return list(t.m.neighbors), err
}

func (t neighbors) Put(key kernel.NeighborKey, neighbor kernel.Neighbor) error {
	if err := t.m.readNode(); err != nil {
		return err
	}
	index, ok := t.m.indexOf(key.Link)
	switch {
	case key.Link == kernel.Uplink:
		return errors.New("the uplink's neighbours are the underlay's to set")
	case !ok:
		return fmt.Errorf("link %q: %w", key.Link, seam.ErrNotFound)
	case !key.IP.IsValid():
		return errors.New("a neighbour needs an address")
	}
	mac := t.m.farMAC(key.Link)
	if neighbor.MAC != "" {
		mac, _ = net.ParseMAC(neighbor.MAC)
	}
	if len(mac) != len(t.m.uplink.iface.MAC) {
		return fmt.Errorf("%q is not an Ethernet address", neighbor.MAC)
	}
	err := t.m.apply(rtnl.PutNeighbor(index, key.IP, mac))
	if err == nil {
		t.m.neighbors[key] = neighbor
	}
	return err
}

func (t neighbors) Delete(key kernel.NeighborKey) error {
	if _, err := t.Get(key); errors.Is(err, seam.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	index, _ := t.m.indexOf(key.Link)
	err := t.m.apply(rtnl.DeleteNeighbor(index, key.IP))
	if err == nil {
		delete(t.m.neighbors, key)
	}
	return err
}
