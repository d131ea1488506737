package bpftests

import (
	"net/netip"

	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

var (
	_ = register(suite{name: "cluster egress", cases: clusterEgress})
	_ = register(suite{name: "IPsec egress", cases: ipsecEgress})
	_ = register(suite{name: "cluster ingress", cases: clusterIngress})
	_ = register(suite{name: "noise", cases: noise})
)

func row[K seam.Key[K], V any](table seam.TableName[K, V], key K) kernel.RowRef {
	return kernel.RowRef{Table: string(table), Key: key.String()}
}

func addrKey(addr netip.Addr) datapath.AddrKey { return datapath.AddrKey{IP: addr} }

// routeToPeer gives the address of node 2 a route of a type that leads nowhere.
func routeToPeer(f family, routeType int) func(*node) {
	return func(n *node) {
		// A reset would not take this route out.
		n.machine.Taint()
		require.NoError(n.tb, n.machine.Netlink().RouteAdd(&netlink.Route{Dst: netlink.NewIPNet(f.node(2).AsSlice()), Type: routeType}))
	}
}

func clusterEgress(f family) []packetCase {
	web, db, far := f.pod(1, 1), f.pod(1, 2), f.pod(2, 1)
	local, remote := ip{src: web, dst: db}, ip{src: web, dst: far}
	mapped := ip{src: netip.AddrFrom16(ipv4.pod(1, 1).As16()), dst: netip.AddrFrom16(ipv4.pod(1, 2).As16())}
	return []packetCase{
		{
			name: "to a local pod", at: "web", in: local.udp(), to: "db", out: local.hop().udp(), detail: "to link db",
			rows: []kernel.RowRef{row(datapath.LocalPods, addrKey(web)), row(datapath.LocalPods, addrKey(db))},
		},
		{
			name: "a local pod wins over an endpoint", at: "web", in: local.udp(), to: "db",
			setup: func(n *node) { put(n, n.Endpoints(), addrKey(db), datapath.Endpoint{Node: f.node(2)}) },
		},
		{name: "to another node", at: "web", in: remote.udp(), to: kernel.Uplink, out: remote.hop().udp(), detail: "to node " + f.node(2).String()},
		{
			name: "unknown destination", at: "web", in: ip{src: web, dst: f.pod(3, 1)}.udp(), dropped: "no_endpoint",
			rows: []kernel.RowRef{row(datapath.Endpoints, addrKey(f.pod(3, 1)))},
		},
		{
			name: "an endpoint on this node", at: "web", in: remote.udp(), dropped: "no_endpoint",
			setup: func(n *node) { put(n, n.Endpoints(), addrKey(far), datapath.Endpoint{Node: f.node(1)}) },
		},
		{name: "no route to the node", at: "web", in: remote.udp(), dropped: "no_route", setup: routeToPeer(f, unix.RTN_THROW)},
		{name: "no route to the node, with IPsec on", ipsec: true, at: "web", in: remote.udp(), dropped: "no_route", setup: routeToPeer(f, unix.RTN_THROW)},
		{name: "a black hole for the node", at: "web", in: remote.udp(), dropped: "no_route", setup: routeToPeer(f, unix.RTN_BLACKHOLE)},
		{
			name: "an endpoint on this node's new address", at: "web", in: remote.udp(), dropped: "no_endpoint",
			setup: func(n *node) { require.NoError(n.tb, n.machine.SetAddresses(cluster.NumberedAddresses(2))) },
		},
		{name: "to a tenant's pod", at: "web", in: ip{src: web, dst: f.host(1)}.udp(), dropped: "no_endpoint"},
		{name: "to a SID", at: "web", in: ip{src: ipv6.pod(1, 1), dst: red.sid(1)}.around(local.udp()), dropped: "no_endpoint"},
		{name: "a neighbour's source", at: "db", in: remote.udp(), dropped: "spoofed_source"},
		{name: "an unknown source", at: "web", in: ip{src: f.pod(3, 1), dst: db}.udp(), dropped: "spoofed_source"},
		{name: "IPv4 addresses in IPv6", at: "web", in: mapped.udp(), dropped: "malformed_inner"},
		{name: "cut short", at: "web", in: local.udp()[:f.headerLen()+4], dropped: "malformed_inner"},
		{name: "last hop, local", at: "web", in: local.withTTL(1).udp(), dropped: "ttl_exceeded"},
		{name: "last hop, remote", at: "web", in: remote.withTTL(1).udp(), dropped: "ttl_exceeded"},
	}
}

func ipsecEgress(f family) []packetCase {
	web, far := f.pod(1, 1), f.pod(2, 1)
	remote, tunnel := ip{src: web, dst: far}, ip{src: f.node(1), dst: f.node(2)}
	withKey := func(n *node) { put(n, n.EncryptKeys(), datapath.NodeIDKey{ID: 2}, datapath.EncryptKey{Key: 1}) }
	return []packetCase{
		{
			name: "marked", ipsec: true, setup: withKey, at: "web", in: remote.udp(),
			outMark: 0x00021e00, detail: "mark 0x00021e00: node ID 2, key 1",
			rows: []kernel.RowRef{row(datapath.NodeIDs, addrKey(f.node(2))), row(datapath.EncryptKeys, datapath.NodeIDKey{ID: 2})},
		},
		{
			name: "all bits of the mark", ipsec: true, at: "web", in: remote.udp(), outMark: datapath.EncryptMark(0xFFFE, datapath.MaxKey),
			setup: func(n *node) {
				put(n, n.NodeIDs(), addrKey(f.node(2)), datapath.NodeID{ID: 0xFFFE})
				put(n, n.EncryptKeys(), datapath.NodeIDKey{ID: 0xFFFE}, datapath.EncryptKey{Key: datapath.MaxKey})
			},
		},
		{name: "no key yet", ipsec: true, at: "web", in: remote.udp(), outMark: datapath.EncryptMark(2, 0)},
		{name: "a pod's own mark is lost", ipsec: true, setup: withKey, at: "web", in: remote.udp(), mark: 0xFFFFFFFF, outMark: 0x00021e00},
		{
			name: "the endpoint's own ID", ipsec: true, at: "web", in: remote.udp(), outMark: datapath.EncryptMark(7, 0),
			setup: func(n *node) { put(n, n.Endpoints(), addrKey(far), datapath.Endpoint{Node: f.node(2), NodeID: 7}) },
		},
		{
			name: "unknown node", ipsec: true, at: "web", in: remote.udp(), dropped: "no_node_id",
			setup: func(n *node) { remove(n, n.NodeIDs(), addrKey(f.node(2))) },
		},
		{name: "local traffic is not marked", ipsec: true, at: "web", in: ip{src: web, dst: f.pod(1, 2)}.udp(), to: "db"},

		{name: "ESP leaves", ipsec: true, at: toUplink, in: tunnel.esp(), mark: 0x00021e00, outMark: 0x00021e00},
		{name: "SRv6 leaves", ipsec: true, at: toUplink, in: red.tunnel(1, 2).around(remote.udp())},
		{name: "plaintext leaves with IPsec off", at: toUplink, in: remote.udp()},
		{name: "marked plaintext", at: toUplink, in: remote.udp(), mark: 0x00021e00, dropped: "unencrypted"},
		{name: "unmarked plaintext", ipsec: true, at: toUplink, in: remote.udp(), dropped: "unencrypted"},
		{name: "a pod's own ESP", ipsec: true, at: toUplink, in: remote.esp(), mark: 0x00021e00, dropped: "unencrypted"},
	}
}

func clusterIngress(f family) []packetCase {
	far := f.pod(2, 1)
	inbound, stray := ip{src: far, dst: f.pod(1, 1)}, ip{src: far, dst: f.pod(1, 9)}
	tunnel, decrypted := ip{src: f.node(2), dst: f.node(1)}, datapath.DecryptMark(2)
	return []packetCase{
		{name: "plain", at: fromUplink, in: inbound.udp(), to: "web", out: inbound.hop().udp()},
		{name: "a pod's own ESP", at: fromUplink, in: inbound.esp(), to: "web"},
		{name: "plain, for a pod that is not here", at: fromUplink, in: stray.udp(), dropped: "no_endpoint"},
		{name: "plain, with IPsec on", ipsec: true, at: fromUplink, in: inbound.udp(), dropped: "unencrypted"},
		{name: "cut short, with IPsec on", ipsec: true, at: fromUplink, in: inbound.udp()[:f.headerLen()+4], dropped: "unencrypted"},
		{name: "for the node", ipsec: true, at: fromUplink, in: tunnel.udp()},
		{name: "ESP", ipsec: true, at: fromUplink, in: tunnel.esp(), outMark: decrypted, detail: "mark 0x00020d00: node ID 2"},
		{name: "ESP in transit is not marked", ipsec: true, at: fromUplink, in: ip{src: f.node(2), dst: f.node(3)}.esp()},
		{name: "ESP from a stranger", ipsec: true, at: fromUplink, in: ip{src: f.node(9), dst: f.node(1)}.esp(), dropped: "no_node_id"},
		{name: "decrypted by the kernel", ipsec: true, at: fromUplink, mark: decrypted, in: inbound.udp(), to: "web", out: inbound.hop().udp()},
		{name: "decrypted in user space", ipsec: true, at: fromDecrypt, in: inbound.udp(), to: "web", out: inbound.hop().udp()},
		{name: "decrypted, for no pod", ipsec: true, at: fromDecrypt, in: stray.udp(), dropped: "no_endpoint"},
		{
			name: "decrypted, for a SID", ipsec: true, at: fromUplink, mark: decrypted, dropped: "no_endpoint",
			in: red.tunnel(2, 1).around(ip{src: f.host(9), dst: f.host(1)}.udp()),
		},
	}
}

func noise(f family) []packetCase {
	solicit := func(dst netip.Addr) []byte {
		header := &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(layers.ICMPv6TypeNeighborSolicitation, 0)}
		return ip{src: ipv6.host(1), dst: dst, ttl: 255}.transport(layers.IPProtocolICMPv6, header, make([]byte, 20))
	}
	multicast := ip{src: f.pod(1, 1), dst: f.addr("224.0.0.22", "ff02::16")}.udp()
	return []packetCase{
		{name: "ARP from a pod", at: "red1", in: make([]byte, 28), etherType: layers.EthernetTypeARP, silent: true},
		{name: "ARP on the uplink", at: fromUplink, in: make([]byte, 28), etherType: layers.EthernetTypeARP, silent: true},
		{name: "not IP", at: "red1", in: multicast, etherType: layers.EthernetTypeMPLSUnicast, verdict: shot, silent: true},
		{name: "multicast from a pod", at: "web", in: multicast, verdict: shot, silent: true},
		{name: "multicast arriving", at: fromUplink, in: multicast, silent: true},
		{name: "multicast leaving", at: toUplink, in: multicast, silent: true},
		{name: "discovery of the gateway", at: "red1", in: solicit(netip.MustParseAddr("fe80::1")), silent: true},
		{name: "discovery that the node would forward", at: "red1", in: solicit(ipv6.pod(1, 1)), verdict: shot, silent: true},
	}
}
