package kernelstate

import (
	"cmp"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

// names are the prefixes, addresses and MACs in a piece of kernel state.
type names struct {
	prefixes []netip.Prefix
	macs     []mac
}

func (n *names) addPrefix(prefixes ...netip.Prefix) {
	for _, p := range prefixes {
		if p.IsValid() {
			n.prefixes = append(n.prefixes, p.Masked())
		}
	}
}

func (n *names) addAddress(addr netip.Addr) { n.addPrefix(inventory.Host(addr)) }

func (n *names) addMACsIn(text string) {
	for _, m := range inventory.MACsIn(text) {
		n.macs = append(n.macs, mac(m))
	}
}

// item is a piece of kernel state: a row of a table or, with no table, what its key describes.
type item struct {
	table, key string
	names
}

// stateOf lists all that may be a leak on a node, routes first.
func stateOf(node sim.Node, maps []string) ([]item, error) {
	h, err := hostOf(node.Machine())
	if err != nil {
		return nil, err
	}
	linkNames, namesErr := h.LinkNames()
	network, networkErr := inventory.ReadNetwork(h)
	routes, routesErr := kernel.Routes.On(node).List()
	s := &search{node: node, err: cmp.Or(namesErr, networkErr, routesErr)}
	s.addRoutes(network, routes)
	s.addRules(network.Rules)
	addRows(s, kernel.Neighbors, func(n *names, k kernel.NeighborKey, v kernel.Neighbor) {
		n.addAddress(k.IP)
		n.addMACsIn(v.MAC)
	})
	s.addTunnels(network.Links, linkNames)
	addRows(s, fdb, func(n *names, k fdbKey, _ fdbValue) {
		n.addAddress(k.Dst)
		n.macs = append(n.macs, k.MAC)
	})
	addRows(s, addresses, func(n *names, k addressKey, _ addressValue) {
		n.addPrefix(inventory.Host(k.Address.Addr()), k.peer)
	})
	addRows(s, netfilter, func(n *names, k netfilterKey, v netfilterValue) {
		if k.entry.Transient {
			return
		}
		for _, name := range v.Names {
			n.addPrefix(name.prefix)
		}
		n.addMACsIn(k.entry.Uncommented())
	})
	for _, name := range maps {
		addRows(s, mapTableName(name), func(n *names, k mapKey, v mapValue) {
			key, value := k.cell.names(), v.cell.names()
			*n = names{append(key.prefixes, value.prefixes...), append(key.macs, value.macs...)}
		})
	}
	return s.items, s.err
}

// search collects a node's items, and keeps the first error.
type search struct {
	node  sim.Node
	items []item
	err   error
}

func addRows[K seam.Key[K], V any](s *search, table seam.TableName[K, V], read func(*names, K, V)) {
	rows, err := table.On(s.node).List()
	if !errors.Is(err, errNotListable) {
		s.err = cmp.Or(s.err, err)
	}
	for _, row := range rows {
		it := item{table: string(table), key: row.Key.String()}
		read(&it.names, row.Key, row.Value)
		s.items = append(s.items, it)
	}
}

// addRoutes reads the kernel's own list, since a row shows only one route and one next hop for its key.
func (s *search) addRoutes(network *inventory.Network, rows []seam.Row[kernel.RouteKey, kernel.Route]) {
	var items []item
	for _, r := range network.Routes {
		key := kernel.RouteKey{To: inventory.Prefix(r.Dst)}
		if r.Table != unix.RT_TABLE_MAIN {
			key.Table = uint32(r.Table)
		}
		it := item{key: "route " + network.RouteText(r)}
		if _, isRow := slices.BinarySearchFunc(rows, key, func(row seam.Row[kernel.RouteKey, kernel.Route], key kernel.RouteKey) int {
			return row.Key.Compare(key)
		}); isRow {
			it = item{table: string(kernel.Routes), key: key.String()}
		} else if key.To.Bits() == 0 {
			// This is the machine's own default route.
			continue
		}
		it.addPrefix(key.To)
		for _, hop := range append(r.MultiPath, &netlink.NexthopInfo{Gw: r.Gw, Via: r.Via}) {
			it.addAddress(inventory.Addr(hop.Gw))
			if via, ok := hop.Via.(*netlink.Via); ok {
				it.addAddress(inventory.Addr(via.Addr))
			}
		}
		items = append(items, it)
	}
	s.addSorted(items)
}

func (s *search) addRules(rules []netlink.Rule) {
	for _, rule := range rules {
		it := item{key: "routing rule " + inventory.RuleText(rule)}
		it.addPrefix(inventory.Prefix(rule.Src), inventory.Prefix(rule.Dst))
		s.items = append(s.items, it)
	}
}

func (s *search) addTunnels(links []netlink.Link, linkNames map[int]string) {
	var items []item
	for _, link := range links {
		it := item{table: string(kernel.Links), key: linkNames[link.Attrs().Index]}
		it.addAddress(inventory.Addr(remoteOf(link)))
		items = append(items, it)
	}
	s.addSorted(items)
}

// addSorted puts rows before other state, each in the order of their keys' text.
func (s *search) addSorted(items []item) {
	slices.SortStableFunc(items, func(a, b item) int { return cmp.Or(strings.Compare(b.table, a.table), strings.Compare(a.key, b.key)) })
	s.items = append(s.items, items...)
}

// remoteOf returns the far end of a tunnel, or nil.
func remoteOf(link netlink.Link) net.IP {
	switch l := link.(type) {
	case *netlink.Vxlan:
		return l.Group
	case *netlink.Geneve:
		return l.Remote
	case *netlink.Iptun:
		return l.Remote
	case *netlink.Ip6tnl:
		return l.Remote
	case *netlink.Sittun:
		return l.Remote
	case *netlink.Gretun:
		return l.Remote
	case *netlink.Gretap:
		return l.Remote
	case *netlink.Vti:
		return l.Remote
	}
	return nil
}
