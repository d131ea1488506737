package bpftests

import (
	"net/netip"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
)

var _ = register(suite{name: "router", cases: routerCases})

var (
	toSubnet = datapath.RouterRule{Action: datapath.ToSubnet}
	toDrop   = datapath.RouterRule{Action: datapath.ToDrop}
)

func toGateway(name string) datapath.RouterRule {
	return datapath.RouterRule{Action: datapath.ToGateway, Gateway: name}
}

func toHost(addr netip.Addr) datapath.RouterRule {
	return datapath.RouterRule{Action: datapath.ToAddress, Via: addr}
}

// remote is a host on the internet.
func (f family) remote() netip.Addr { return f.addr("198.51.100.1", "2001:db8:ffff::1") }

// route gives red1 a port, if it has none, and a route to the first bits of an address.
func (n *node) route(to netip.Addr, bits int, custom bool, rule datapath.RouterRule) {
	put(n, n.Ports(), datapath.PortKey{Port: "red1"}, datapath.Port{Link: "red1"})
	put(n, n.Router(), datapath.RouterKey{Port: "red1", To: must(to.Prefix(bits)), Custom: custom}, rule)
}

func routerCases(f family) []packetCase {
	local, away := ip{src: f.host(1), dst: f.host(2)}, ip{src: f.host(1), dst: f.remote()}
	type route struct {
		bits   int
		custom bool
		rule   datapath.RouterRule
	}
	routes := func(to netip.Addr, list ...route) func(*node) {
		return func(n *node) {
			for _, r := range list {
				n.route(to, r.bits, r.custom, r.rule)
			}
		}
	}
	diverted := ip{src: f.host(9), dst: f.remote()}
	return []packetCase{
		{name: "to the subnet", at: "red1", in: local.udp(), to: "red2", out: local.hop().udp(), setup: routes(local.dst, route{24, false, toSubnet})},
		{name: "no match", at: "red1", in: local.udp(), dropped: "no_route", setup: routes(away.dst, route{24, false, toSubnet})},
		{name: "the other family's default", at: "red1", in: local.udp(), dropped: "no_route", setup: routes(f.other().remote(), route{0, false, toSubnet})},
		{name: "another port's routes", at: "red2", in: ip{src: f.host(2), dst: f.host(1)}.udp(), to: "red1", setup: routes(local.dst, route{0, false, toDrop})},
		{
			name: "a custom route wins a tie", at: "red1", in: local.udp(), dropped: "router_drop",
			setup: routes(local.dst, route{24, false, toSubnet}, route{24, true, toDrop}),
		},
		{
			name: "a longer system route wins", at: "red1", in: local.udp(), to: "red2",
			setup: routes(local.dst, route{25, false, toSubnet}, route{24, true, toDrop}, route{0, false, toDrop}),
		},
		{name: "by a local address", at: "red1", in: away.udp(), to: "red2", out: away.hop().udp(), setup: routes(away.dst, route{0, false, toHost(f.host(2))})},
		{
			name: "by a remote address", at: "red1", in: away.udp(), to: kernel.Uplink, detail: "encapsulated to 2001:db8:ff01:2:e001::",
			setup: routes(away.dst, route{0, false, toHost(f.host(9))}),
		},
		{
			name: "by an address, from another node", at: fromUplink, in: red.tunnel(2, 1).around(diverted.udp()), to: "red2", out: diverted.hop().udp(),
			setup: routes(away.dst, route{0, false, toHost(f.host(2))}),
		},
		{
			name: "not by another tenant's route", at: fromUplink, in: blue.tunnel(2, 1).around(diverted.udp()), dropped: "no_route",
			setup: routes(away.dst, route{0, false, toHost(f.host(1))}),
		},
	}
}
