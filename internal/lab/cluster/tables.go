package cluster

import (
	"errors"
	"fmt"
	"maps"
	"net"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// The tables write to the kernel, and read from a record of what it accepted. So
// rows come back as they were put, and reading costs no system call.

// The smallest MTU is the least that IPv6 works with.
const minMTU, maxMTU = 1280, 65521

func (m *Machine) Links() seam.Table[kernel.LinkKey, kernel.Link]    { return links{m} }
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

type links struct{ m *Machine }

func (t links) Get(key kernel.LinkKey) (kernel.Link, error) {
	if s := t.m.sandboxes[key.Name]; s != nil && s.linked {
		return s.link, nil
	}
	return kernel.Link{}, seam.ErrNotFound
}

func (t links) List() ([]seam.Row[kernel.LinkKey, kernel.Link], error) {
	rows := map[kernel.LinkKey]kernel.Link{}
	for id, s := range t.m.sandboxes {
		if s.linked {
			rows[kernel.LinkKey{Name: id}] = s.link
		}
	}
	return list(rows), nil
}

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
	if err := checkLink(link); err != nil {
		return err
	}
	if s.adopted != nil {
		return fmt.Errorf("sandbox %s has an interface from a CNI plugin: %w", key.Name, seam.ErrExists)
	}
	tap := link.Type == "tap"
	if s.linked && s.slot.hasTap() == tap {
		old := s.link
		s.link = link
		return errors.Join(s.slot.setMTU(link.MTU), s.slot.apply(s.slot.wire.configure(old, link)...))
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
	s := t.m.sandboxes[key.Name]
	if s == nil || !s.linked {
		return nil
	}
	return errors.Join(s.unlink(), t.m.relink(s.id))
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
	maps.DeleteFunc(m.neighbors, func(k kernel.NeighborKey, _ kernel.Neighbor) bool { return k.Link == s.id })
	return undo(s.slot, link)
}

type routes struct{ m *Machine }

func (t routes) Get(key kernel.RouteKey) (kernel.Route, error) { return get(t.m.routes, key) }
func (t routes) List() ([]seam.Row[kernel.RouteKey, kernel.Route], error) {
	return list(t.m.routes), nil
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
	if err := checkRoute(key, route); err != nil {
		return err
	}
	iface, ok := t.m.Interface(route.Link)
	if !ok {
		return fmt.Errorf("link %q: %w", route.Link, seam.ErrNotFound)
	}
	err := t.m.apply(rtnl.PutRoute(rtnl.Route{Table: key.Table, To: key.To, Index: iface.Index, Via: route.Via, MTU: route.MTU}))
	if err == nil {
		t.m.routes[key] = route
	}
	return err
}

func (t routes) Delete(key kernel.RouteKey) error {
	route, ok := t.m.routes[key]
	if !ok {
		return nil
	}
	iface, _ := t.m.Interface(route.Link)
	err := t.m.apply(rtnl.DeleteRoute(rtnl.Route{Table: key.Table, To: key.To, Index: iface.Index}))
	if err == nil {
		delete(t.m.routes, key)
	}
	return err
}

type neighbors struct{ m *Machine }

func (t neighbors) Get(key kernel.NeighborKey) (kernel.Neighbor, error) {
	return get(t.m.neighbors, key)
}

func (t neighbors) List() ([]seam.Row[kernel.NeighborKey, kernel.Neighbor], error) {
	return list(t.m.neighbors), nil
}

func (t neighbors) Put(key kernel.NeighborKey, neighbor kernel.Neighbor) error {
	iface, ok := t.m.Interface(key.Link)
	switch {
	case key.Link == kernel.Uplink:
		return errors.New("the uplink's neighbours are the underlay's to set")
	case !ok:
		return fmt.Errorf("link %q: %w", key.Link, seam.ErrNotFound)
	case !key.IP.IsValid():
		return errors.New("a neighbour needs an address")
	}
	mac := iface.PeerMAC
	if neighbor.MAC != "" {
		if mac, _ = net.ParseMAC(neighbor.MAC); len(mac) != len(iface.PeerMAC) {
			return fmt.Errorf("%q is not an Ethernet address", neighbor.MAC)
		}
	}
	err := t.m.apply(rtnl.PutNeighbor(iface.Index, key.IP, mac))
	if err == nil {
		t.m.neighbors[key] = neighbor
	}
	return err
}

func (t neighbors) Delete(key kernel.NeighborKey) error {
	if _, ok := t.m.neighbors[key]; !ok {
		return nil
	}
	iface, _ := t.m.Interface(key.Link)
	err := t.m.apply(rtnl.DeleteNeighbor(iface.Index, key.IP))
	if err == nil {
		delete(t.m.neighbors, key)
	}
	return err
}
