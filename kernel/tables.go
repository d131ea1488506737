package kernel

import (
	"cmp"
	"fmt"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/seam"
)

// The tables that every node has. They show what the kernel holds, whoever put it
// there, but for the machine's own uplink, default routes and underlay neighbours.
// A process sees only those rows of Links that lead to a sandbox.
const (
	Links     seam.TableName[LinkKey, Link]         = "links"
	Routes    seam.TableName[RouteKey, Route]       = "routes"
	Neighbors seam.TableName[NeighborKey, Neighbor] = "neighbors"
)

// LinkKey names a link after the sandbox whose eth0 it leads to. One that leads to
// another interface of a sandbox is SANDBOX/INTERFACE, and any other has its own name.
type LinkKey struct {
	Name string `yaml:"name"`
}

// Compare orders keys by name.
func (k LinkKey) Compare(o LinkKey) int { return strings.Compare(k.Name, o.Name) }

// String returns the name.
func (k LinkKey) String() string { return k.Name }

// Link joins a sandbox to its node. The sandbox's end gets the addresses, and a
// default route through the node for each. Put fails with seam.ErrNotFound if
// the sandbox is gone. Routes and neighbours go with their link.
type Link struct {
	Type string     `yaml:"type" enum:"veth|tap|bridge|vxlan|geneve|wireguard|ipip|vlan|macvlan|ipvlan|vrf|ifb|dummy|other" help:"veth if not given. Only a veth or a tap can be put."`
	IP   netip.Addr `yaml:"ip" family:"4"`
	IPv6 netip.Addr `yaml:"ipv6" family:"6"`
	MTU  int        `yaml:"mtu" help:"1400 if not given."`
}

// RouteKey is a prefix in a routing table. Table 0 is the main table.
type RouteKey struct {
	Table uint32       `yaml:"table"`
	To    netip.Prefix `yaml:"to"`
}

// Compare orders keys by table, then prefix.
func (k RouteKey) Compare(o RouteKey) int {
	return cmp.Or(cmp.Compare(k.Table, o.Table), k.To.Compare(o.To))
}

// String names the row in traces and reports.
func (k RouteKey) String() string { return fmt.Sprintf("%d %s", k.Table, k.To) }

// Route leads out of Uplink or a row of Links. Via is taken to be on that link,
// though Linux before 7.0 refuses an IPv6 one that the main table reaches by another
// link, unless by a default route. Of several routes for one key, the row is that
// with the lowest metric. One that discards packets, such as a blackhole, has no Link.
type Route struct {
	Link string     `yaml:"link"`
	Via  netip.Addr `yaml:"via"`
	MTU  int        `yaml:"mtu"`
}

// NeighborKey is an address on a row of Links.
type NeighborKey struct {
	Link string     `yaml:"link"`
	IP   netip.Addr `yaml:"ip"`
}

// Compare orders keys by link, then address.
func (k NeighborKey) Compare(o NeighborKey) int {
	return cmp.Or(strings.Compare(k.Link, o.Link), k.IP.Compare(o.IP))
}

// String names the row in traces and reports.
func (k NeighborKey) String() string { return k.Link + " " + k.IP.String() }

// Neighbor is a permanent neighbour entry. Those that ARP and neighbour discovery
// learn come and go in real time, and are no rows.
type Neighbor struct {
	MAC string `yaml:"mac" help:"Empty stands for the far end of the link."`
}

// UnderlayRoute makes the underlay and the internet send a prefix to a node.
type UnderlayRoute struct {
	To   netip.Prefix
	Node string
	// FirstPort and LastPort, unless both are zero, narrow a route for a single
	// address to those destination ports and ICMP echo identifiers.
	FirstPort, LastPort uint16
}
