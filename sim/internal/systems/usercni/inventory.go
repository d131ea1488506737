package usercni

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// item is one thing in a node's kernel that a plugin may have made.
type item struct {
	// kind is such as "link" or "iptables rule". The text tells the item from others of its kind.
	kind, text string
	// name is that of a link, chain, set or table, which a plugin may derive from a sandbox.
	name string
}

func (i item) String() string { return i.kind + " " + i.text }

// inventory lists the node's links, routes, routing rules, permanent neighbours and
// firewall. An item is listed as often as the kernel has it.
func (r *runtime) inventory() ([]item, error) {
	h := r.machine.Netlink()
	links, linksErr := complete(h.LinkList)
	routes, routesErr := complete(func() ([]netlink.Route, error) {
		return h.RouteListFiltered(netlink.FAMILY_ALL, &netlink.Route{Table: unix.RT_TABLE_UNSPEC}, netlink.RT_FILTER_TABLE)
	})
	rules, rulesErr := complete(func() ([]netlink.Rule, error) { return h.RuleList(netlink.FAMILY_ALL) })
	neighbors, neighborsErr := complete(func() ([]netlink.Neigh, error) { return h.NeighList(0, netlink.FAMILY_ALL) })
	firewall, firewallErr := r.firewall()
	if err := cmp.Or(linksErr, routesErr, rulesErr, neighborsErr, firewallErr); err != nil {
		return nil, fmt.Errorf("list what node/%s holds: %w", r.machine.Name(), err)
	}
	var items []item
	names := map[int]string{}
	for _, link := range links {
		name := link.Attrs().Name
		names[link.Attrs().Index] = name
		items = append(items, item{kind: "link", text: name, name: name})
	}
	for _, route := range routes {
		// The kernel's own routes come and go with the addresses of links.
		if route.Protocol != unix.RTPROT_KERNEL && route.Dst != nil {
			items = append(items, item{kind: "route", text: routeText(route, names)})
		}
	}
	for _, rule := range rules {
		items = append(items, item{kind: "routing rule", text: strings.TrimSpace(strings.TrimPrefix(rule.String(), "ip rule "))})
	}
	for _, n := range neighbors {
		if n.State&unix.NUD_PERMANENT != 0 {
			items = append(items, item{kind: "neighbour", text: fmt.Sprintf("%s dev %s", n.IP, names[n.LinkIndex])})
		}
	}
	return append(items, firewall...), nil
}

func routeText(r netlink.Route, names map[int]string) string {
	text := r.Dst.String()
	if r.Gw != nil {
		text += " via " + r.Gw.String()
	}
	if r.LinkIndex != 0 {
		text += " dev " + names[r.LinkIndex]
	}
	if r.Table != unix.RT_TABLE_MAIN {
		text += fmt.Sprint(" table ", r.Table)
	}
	return text
}
