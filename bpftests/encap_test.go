package bpftests

import (
	"encoding/binary"
	"net/netip"
	"testing"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

var _ = register(suite{name: "tenant egress", cases: tenantEgress})

// tunnelMTU is what is left of the uplink's inside an outer header.
const tunnelMTU = kernel.UplinkMTU - 40

func tenantEgress(f family) []packetCase {
	red1 := f.host(1)
	local, remote := ip{src: red1, dst: f.host(2)}, ip{src: red1, dst: f.host(9)}
	tooBig := func(h ip, mtu uint16, packet []byte) []byte {
		return h.icmpError(pick[uint8](f, 3, 2), pick[uint8](f, 4, 0), mtu, packet)
	}
	overTunnel, overLink := remote.udpOfSize(tunnelMTU+1), local.udpOfSize(kernel.PodMTU+1)
	segment, burst := uint32(tunnelMTU-f.headerLen()-udpHeaderLen), remote.udpOfSize(3000)
	fragmentable := remote
	fragmentable.without = layers.IPv4DontFragment
	// An error may not answer another, however large.
	largeError := tooBig(ip{src: remote.dst, dst: remote.src}, 0, nil)
	largeError = serialize(append(serializable(largeError), make(gopacket.Payload, tunnelMTU))...)
	cases := []packetCase{
		{name: "an ICMP error that is too big", at: "red1", in: largeError, dropped: "too_big"},
		{name: "to a local pod", at: "red1", in: local.udp(), to: "red2", out: local.hop().udp(), detail: "to link red2"},
		{name: "from a tap", at: "red2", in: ip{src: local.dst, dst: red1}.udp(), to: "red1"},
		{
			name: "to a remote pod", at: "red1", in: remote.udp(), to: kernel.Uplink, detail: "encapsulated to 2001:db8:ff01:2:e001::",
			rows: []kernel.RowRef{row(datapath.RemoteSIDs, datapath.RemoteKey{Tag: red.tag, IP: remote.dst})},
		},
		{
			name: "a local pod wins over a SID", at: "red1", in: local.udp(), to: "red2",
			setup: func(n *node) { n.learnTenantPod(red, 2, 2) },
		},
		{name: "a neighbour's source", at: "red2", in: remote.udp(), dropped: "spoofed_source"},
		{name: "a cluster pod's source", at: "red1", in: ip{src: f.pod(1, 1), dst: f.pod(1, 2)}.udp(), dropped: "spoofed_source"},
		{
			name: "no source, from a pod with no address", at: "red1", dropped: "spoofed_source",
			in: ip{src: pick(f, netip.IPv4Unspecified(), netip.IPv6Unspecified()), dst: remote.dst}.udp(),
			setup: func(n *node) {
				put(n, n.VRFLinks(), kernel.LinkKey{Name: "red1"}, datapath.VRFLink{Table: red.table, Tag: red.tag, Source: red.source(1)})
			},
		},
		{name: "to another tenant's local pod", at: "blue1", in: local.udp(), dropped: "no_route"},
		{name: "to another tenant's remote pod", at: "blue1", in: remote.udp(), dropped: "no_route"},
		{name: "to a local cluster pod", at: "red1", in: ip{src: red1, dst: f.pod(1, 1)}.udp(), dropped: "no_route"},
		{name: "to a remote cluster pod", at: "red1", in: ip{src: red1, dst: f.pod(2, 1)}.udp(), dropped: "no_route"},
		{name: "to another tenant's SID", at: "red1", in: ip{src: ipv6.host(1), dst: blue.sid(1)}.around(local.udp()), dropped: "no_route"},
		{name: "last hop", at: "red1", in: local.withTTL(1).udp(), dropped: "ttl_exceeded"},

		{name: "as big as fits", at: "red1", in: remote.udpOfSize(tunnelMTU), to: kernel.Uplink},
		{name: "too big to encapsulate", at: "red1", in: overTunnel, dropped: "too_big", to: "red1", out: tooBig(remote, tunnelMTU, overTunnel)},
		{name: "too big for a local pod", at: "red1", in: overLink, dropped: "too_big", to: "red1", out: tooBig(local, kernel.PodMTU, overLink)},
		{name: "segments too big", at: "red1", in: burst, gsoSize: segment + 1, dropped: "too_big", to: "red1", out: tooBig(remote, tunnelMTU, burst)},
	}
	if f == ipv6 {
		return cases
	}
	const flagsAt = 6
	return append(cases,
		packetCase{name: "too big, without DF", at: "red1", in: fragmentable.udpOfSize(tunnelMTU + 1), dropped: "too_big"},
		packetCase{name: "a later fragment that is too big", at: "red1", in: patch(overTunnel, flagsAt, 0x40, 1), dropped: "too_big"})
}

func flowLabel(frame []byte) uint32 { return binary.BigEndian.Uint32(frame[ethernetLen:]) & 0xFFFFF }

func TestOuterHeader(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	const dscp = 0xB8
	for _, f := range families {
		for _, ecn := range []uint8{notECT, ect0, ect1, ce} {
			inner := ip{src: f.host(1), dst: f.host(9), tos: dscp | ecn}.udp()
			frame := n.run(packetCase{at: "red1", in: inner}).frame

			outer := red.tunnel(1, 2).withTOS(ecn)
			outer.label = flowLabel(frame)
			assert.Equal(t, ethernet(nil, nil, layers.EthernetTypeIPv6, outer.around(inner)), frame[12:])
		}
	}
}

func TestFlowLabelFollowsTheFlow(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	const flows = 32
	for _, f := range families {
		header, labels := ip{src: f.host(1), dst: f.host(9)}, map[uint32]bool{}
		for port := range layers.UDPPort(flows) {
			first := flowLabel(n.run(packetCase{at: "red1", in: header.udpFrom(port, nil)}).frame)
			second := flowLabel(n.run(packetCase{at: "red1", in: header.withTTL(9).udpFrom(port, []byte("more"))}).frame)
			require.NotZero(t, first)
			require.Equal(t, first, second)
			labels[first] = true
		}
		assert.Len(t, labels, flows)
	}
}
