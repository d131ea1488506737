// Package inventory lists what a node's kernel holds, whichever program put it there.
package inventory

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

// Complete repeats a dump that was interrupted by a change to what it lists.
func Complete[T any](dump func() ([]T, error)) ([]T, error) {
	for {
		if all, err := dump(); !errors.Is(err, netlink.ErrDumpInterrupted) {
			return all, err
		}
	}
}

// Links lists the links of a namespace.
func Links(ns kernel.Netns) ([]netlink.Link, error) { return Complete(ns.Netlink().LinkList) }

// Addresses lists the addresses of all links of a namespace.
func Addresses(ns kernel.Netns) ([]netlink.Addr, error) {
	return Complete(func() ([]netlink.Addr, error) { return ns.Netlink().AddrList(nil, netlink.FAMILY_ALL) })
}

// Network is the routing state of a namespace.
type Network struct {
	Links []netlink.Link
	// Routes are those of all tables, without the kernel's own, which come and go with addresses.
	Routes []netlink.Route
	Rules  []netlink.Rule
}

// ReadNetwork lists a namespace.
func ReadNetwork(ns kernel.Netns) (*Network, error) {
	h := ns.Netlink()
	links, linksErr := Links(ns)
	routes, routesErr := Complete(func() ([]netlink.Route, error) {
		return h.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	})
	rules, rulesErr := Complete(func() ([]netlink.Rule, error) { return h.RuleList(netlink.FAMILY_ALL) })
	n := &Network{Links: links, Rules: rules}
	for _, route := range routes {
		if route.Protocol != unix.RTPROT_KERNEL && route.Dst != nil {
			n.Routes = append(n.Routes, route)
		}
	}
	return n, cmp.Or(linksErr, routesErr, rulesErr)
}

// LinkName is the kernel's name for a link, or "".
func (n *Network) LinkName(index int) string {
	for _, link := range n.Links {
		if link.Attrs().Index == index {
			return link.Attrs().Name
		}
	}
	return ""
}

// RouteText describes a route as the program ip does.
func (n *Network) RouteText(r netlink.Route) string {
	text := r.Dst.String()
	if r.Gw != nil {
		text += " via " + r.Gw.String()
	}
	if r.LinkIndex != 0 {
		text += " dev " + n.LinkName(r.LinkIndex)
	}
	if r.Table != unix.RT_TABLE_MAIN {
		text += fmt.Sprint(" table ", r.Table)
	}
	return text
}

// RuleText describes a routing rule as the program ip does.
func RuleText(rule netlink.Rule) string {
	return strings.TrimSpace(strings.TrimPrefix(rule.String(), "ip rule "))
}

// Addr converts an address. It gives the zero Addr for nil.
func Addr(ip net.IP) netip.Addr {
	addr, _ := netip.AddrFromSlice(ip)
	return addr.Unmap()
}

// Prefix converts a network, and keeps its host bits. It gives the zero Prefix for nil.
func Prefix(n *net.IPNet) netip.Prefix {
	if n == nil {
		return netip.Prefix{}
	}
	addr := Addr(n.IP)
	bits, size := n.Mask.Size()
	if size > addr.BitLen() {
		addr = netip.AddrFrom16(addr.As16())
	}
	return netip.PrefixFrom(addr, bits)
}

// Host is the prefix of one address. It is not valid if the address is not.
func Host(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }
