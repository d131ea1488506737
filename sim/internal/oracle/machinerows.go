package oracle

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/service"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// The kernel does not say which of its rows it used for a packet. This file works them
// out from the packet's addresses, its path and the reason for its drop.

// The tables that only a cluster with real agents has.
const (
	netfilterTable = "netfilter"
	fdbTable       = "fdb"
)

// lookup is an address that a node had to route.
type lookup struct {
	node *world.Node
	addr netip.Addr
}

// machineRows names the rows of the nodes' own kernels that decided a packet's fate, the most telling last.
func (o *Oracle) machineRows(p *Packet) (rows []result.Row) {
	lookups := o.lookupsOf(p)
	if !kernelDecided(p.Fate) || len(lookups) == 0 {
		return nil
	}
	last := lookups[len(lookups)-1].node
	// A datapath that reports its rows routes by those.
	if !slices.ContainsFunc(p.Fate.Path, func(h kernel.Hop) bool { return len(h.Rows) > 0 }) || lacksRoute(p.Fate) {
		rows = o.routingRows(p, lookups)
	}
	switch reason := strings.TrimPrefix(p.Fate.Reason, "kernel/"); {
	case reason == "NETFILTER_DROP":
		rows = append(rows, o.wholeTable(last, netfilterTable)...)
	case reason == "NO_TX_TARGET", strings.HasPrefix(reason, "VXLAN_"):
		rows = append(rows, o.wholeTable(last, fdbTable)...)
	case strings.HasPrefix(reason, "NEIGH_"), reason == "OTHERHOST":
		neighbors := slices.DeleteFunc(slices.Clone(rows), func(row result.Row) bool { return row.Table != string(kernel.Neighbors) })
		if len(neighbors) == 0 {
			// A neighbour that is learnt has no row, so the route that chose it tells more.
			rows = append(o.wholeTable(last, string(kernel.Neighbors)), rows...)
		}
		rows = append(rows, neighbors...)
	case !p.Fate.Delivered:
		rows = append(rows, o.linkRow(o.sandboxAt(p.Fate.Place))...)
	}
	if _, isService := service.TargetOf(o.world, service.Frontend{Addr: netip.AddrPortFrom(p.Dst, p.Port), Protocol: p.Protocol}); isService {
		rows = append(rows, o.wholeTable(lookups[0].node, netfilterTable)...)
	}
	return rows
}

// kernelDecided is false of a packet that a program dropped, or that a fault of the underlay did.
func kernelDecided(f *kernel.Fate) bool {
	if f.Place == kernel.Underlay {
		return f.Reason != cluster.LinkCut && f.Reason != cluster.LinkMTU
	}
	return f.Delivered || strings.HasPrefix(f.Reason, "kernel/") || strings.HasPrefix(f.Reason, "Xfrm")
}

func lacksRoute(f *kernel.Fate) bool {
	return f.Reason == "kernel/IP_INNOROUTES" || f.Reason == "kernel/IP_OUTNOROUTES"
}

// lookupsOf follows the packet's frames, which show the addresses of tunnels, of NAT and of TCP's answers too.
func (o *Oracle) lookupsOf(p *Packet) (lookups []lookup) {
	add := func(n *world.Node, addr netip.Addr) {
		if n != nil && addr.IsValid() {
			lookups = append(lookups, lookup{n, addr})
		}
	}
	add(o.world.Machine(o.world.Trace.Events[p.event-1].Node), p.Dst)
	var src netip.Addr
	for _, hop := range p.Fate.Path {
		if hop.Frame != nil {
			src = sourceOf(hop.Frame)
			add(o.machineAt(hop.Place), destinationOf(hop.Frame))
		}
	}
	// No frame shows what a node has taken out of a tunnel.
	end := o.machineAt(p.Fate.Place)
	if !slices.Contains(lookups, lookup{end, p.Dst}) {
		add(end, p.Dst)
	}
	if p.Fate.Reason == "kernel/IP_RPFILTER" {
		add(end, src)
	}
	return lookups
}

// routingRows names the routes and neighbours of each lookup. A node that lost the packet
// and never had a route for it is named with its whole table.
func (o *Oracle) routingRows(p *Packet, lookups []lookup) (rows []result.Row) {
	last, routed := lookups[len(lookups)-1].node, false
	// The kernel removes a link's routes with it, and the trace has no event for that.
	if p.To != nil && !p.Fate.Delivered {
		if sb := o.sandboxAt(ref.Pod(p.To.Name).String()); sb != nil && sb.Node == last {
			rows = o.linkRow(sb)
		}
	}
	for i, l := range lookups {
		if !slices.Contains(lookups[i+1:], l) {
			routes, nextHops := o.coveringRoutes(l)
			rows = slices.Concat(rows, o.neighborRows(l.node, nextHops), routes)
			routed = routed || l.node == last && len(routes) > 0
		}
	}
	if !routed && !p.Fate.Delivered {
		rows = append(rows, o.wholeTable(last, string(kernel.Routes))...)
	}
	return rows
}

// coveringRoutes names the routes for an address that a node has or once had, the longest
// prefix last. nextHops are the address itself and the gateways of those that it has.
func (o *Oracle) coveringRoutes(l lookup) (rows []result.Row, nextHops []netip.Addr) {
	var keys []kernel.RouteKey
	for _, text := range o.writtenKeys(l.node, string(kernel.Routes)) {
		if key, ok := parseRouteKey(text); ok && key.To.Contains(l.addr) {
			keys = append(keys, key)
		}
	}
	// The run has failed already. If the kernel cannot be read, the trace's rows are all there is to name.
	l.node.Host.Invalidate()
	present, _ := kernel.Routes.On(l.node).List()
	for _, route := range present {
		if !route.Key.To.Contains(l.addr) {
			continue
		}
		if nextHops = append(nextHops, route.Value.Via); o.tracesWrites(l.node) {
			keys = append(keys, route.Key)
		}
	}
	slices.SortFunc(keys, func(a, b kernel.RouteKey) int { return cmp.Or(cmp.Compare(a.To.Bits(), b.To.Bits()), a.Compare(b)) })
	for _, key := range slices.Compact(keys) {
		rows = append(rows, result.Row{Node: l.node.Name(), Table: string(kernel.Routes), Key: key.String()})
	}
	return rows, append(nextHops, l.addr)
}

func parseRouteKey(text string) (_ kernel.RouteKey, ok bool) {
	table, to, _ := strings.Cut(text, " ")
	number, tableErr := strconv.ParseUint(table, 10, 32)
	prefix, prefixErr := netip.ParsePrefix(to)
	return kernel.RouteKey{Table: uint32(number), To: prefix}, tableErr == nil && prefixErr == nil
}

// neighborRows names the entries that were ever written for the addresses, on any link.
func (o *Oracle) neighborRows(n *world.Node, addrs []netip.Addr) (rows []result.Row) {
	for _, key := range o.writtenKeys(n, string(kernel.Neighbors)) {
		_, ip, _ := strings.Cut(key, " ")
		if addr, err := netip.ParseAddr(ip); err == nil && slices.Contains(addrs, addr) {
			rows = append(rows, result.Row{Node: n.Name(), Table: string(kernel.Neighbors), Key: key})
		}
	}
	return rows
}

// linkRow names the link of a sandbox, which may be nil, unless a real plugin made it.
func (o *Oracle) linkRow(sb *world.Sandbox) []result.Row {
	if sb == nil || !slices.Contains(o.writtenKeys(sb.Node, string(kernel.Links)), sb.ID) {
		return nil
	}
	return []result.Row{{Node: sb.Node.Name(), Table: string(kernel.Links), Key: sb.ID}}
}

// wholeTable names a table, if the cluster has it.
func (o *Oracle) wholeTable(n *world.Node, table string) []result.Row {
	if _, ok := o.world.Scenario.Language.Tables[table]; !ok || !o.tracesWrites(n) {
		return nil
	}
	return []result.Row{{Node: n.Name(), Table: table}}
}

// tracesWrites is false of a node on which only plugins or commands have run. What they write is
// not traced, so a report would wrongly say of their rows that nothing has written them.
func (o *Oracle) tracesWrites(n *world.Node) bool {
	return !n.Host.Tainted() || len(o.world.Scenario.Agents) > 0
}

// writtenKeys returns the keys of a node's table that the trace has a write for, in order.
func (o *Oracle) writtenKeys(n *world.Node, table string) (keys []string) {
	for i := range o.world.Trace.Events {
		if e := &o.world.Trace.Events[i]; e.IsWrite() && e.Node == n.Name() && e.Target == ref.Table(table) {
			keys = append(keys, e.Key)
		}
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}
