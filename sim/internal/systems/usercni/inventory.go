package usercni

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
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
	network, networkErr := inventory.ReadNetwork(r.machine)
	neighbors, neighborsErr := inventory.Complete(func() ([]netlink.Neigh, error) { return r.machine.Netlink().NeighList(0, netlink.FAMILY_ALL) })
	firewall, firewallErr := inventory.Firewall{Machine: r.machine, Files: r.files}.List()
	if errors.Is(firewallErr, inventory.ErrUnlisted) {
		// No plugin can have used a program that is not installed.
		firewallErr = nil
	}
	if err := cmp.Or(networkErr, neighborsErr, firewallErr); err != nil {
		return nil, fmt.Errorf("list what node/%s holds: %w", r.machine.Name(), err)
	}
	var items []item
	for _, link := range network.Links {
		items = append(items, item{kind: "link", text: link.Attrs().Name, name: link.Attrs().Name})
	}
	for _, route := range network.Routes {
		items = append(items, item{kind: "route", text: network.RouteText(route)})
	}
	for _, rule := range network.Rules {
		items = append(items, item{kind: "routing rule", text: inventory.RuleText(rule)})
	}
	for _, n := range neighbors {
		if n.State&unix.NUD_PERMANENT != 0 {
			items = append(items, item{kind: "neighbour", text: fmt.Sprintf("%s dev %s", n.IP, network.LinkName(n.LinkIndex))})
		}
	}
	for _, e := range firewall {
		items = append(items, firewallItem(e))
	}
	return items, nil
}

func firewallItem(e inventory.Entry) item {
	program, _, _ := strings.Cut(e.Program, "-")
	table := "table " + e.Family + " " + e.Table
	place := table + " " + e.Keyword + " " + e.Name
	switch {
	case program != inventory.Nft && e.Kind == inventory.Chain:
		return item{kind: program + " chain", text: "-t " + e.Table + " -N " + e.Name, name: e.Name}
	case program != inventory.Nft:
		return item{kind: program + " rule", text: "-t " + e.Table + " -A " + e.Name + " " + e.Text}
	case e.Kind == inventory.Table:
		return item{kind: "nftables", text: table, name: e.Table}
	case e.Kind == inventory.Rule || e.Kind == inventory.Element:
		return item{kind: "nftables " + string(e.Kind), text: place + ": " + e.Text}
	}
	return item{kind: "nftables", text: place, name: e.Name}
}
