package bpftests

import (
	"fmt"
	"net/netip"
	"slices"
	"testing"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

var (
	_ = register(suite{name: "one to one", cases: oneToOneCases})
	_ = register(suite{name: "snat", cases: snatCases, ipv4Only: []string{"snat_exhausted", "no_nat_flow"}})
)

// snatPort is the whole range of the rule shared.
const snatPort = 5000

var (
	floating  = datapath.NATRule{Action: datapath.Floating}
	ephemeral = datapath.NATRule{Action: datapath.Ephemeral}
	shared    = datapath.NATRule{Action: datapath.SNAT, Ports: datapath.PortRange{First: snatPort, Last: snatPort}}
)

func (f family) external(n int) netip.Addr {
	return f.addr(fmt.Sprint("203.0.113.", n), fmt.Sprint("2001:db8:e::", n))
}

func natKey(direction datapath.Direction, addr netip.Addr, gateway string) datapath.NATKey {
	return datapath.NATKey{Port: "red1", Direction: direction, Address: addr, Gateway: gateway}
}

// external gives red1 an address, and a default route to the gateway main.
func (n *node) external(addr netip.Addr, gateway string, rule datapath.NATRule) {
	n.route(addr, 0, false, toGateway("main"))
	put(n, n.NAT(), natKey(datapath.Inbound, addr, ""), rule)
	put(n, n.NAT(), natKey(datapath.Outbound, addr, gateway), rule)
}

// conversation builds the packets of one protocol. near is the port or echo
// identifier at the pod's end.
type conversation struct {
	name       string
	sent, back func(h ip, near uint16) []byte
}

func conversations() []conversation {
	payload := []byte("an odd number of bytes.")
	udp := func(h ip, from, to uint16) []byte {
		return h.transport(layers.IPProtocolUDP, &layers.UDP{SrcPort: layers.UDPPort(from), DstPort: layers.UDPPort(to)}, payload)
	}
	tcp := func(h ip, from, to uint16) []byte {
		return h.transport(layers.IPProtocolTCP, &layers.TCP{SrcPort: layers.TCPPort(from), DstPort: layers.TCPPort(to), ACK: true}, payload)
	}
	echo := func(h ip, id uint16, four, six uint8) []byte {
		if h.dst.Is6() {
			header := &layers.ICMPv6{TypeCode: layers.CreateICMPv6TypeCode(six, 0)}
			return h.transport(layers.IPProtocolICMPv6, header, append([]byte{byte(id >> 8), byte(id), 0, 1}, payload...))
		}
		header := &layers.ICMPv4{TypeCode: layers.CreateICMPv4TypeCode(four, 0), Id: id, Seq: 1}
		return serialize(h.layer(layers.IPProtocolICMPv4), header, gopacket.Payload(payload))
	}
	return []conversation{
		{"UDP", func(h ip, near uint16) []byte { return udp(h, near, dstPort) }, func(h ip, near uint16) []byte { return udp(h, dstPort, near) }},
		{"TCP", func(h ip, near uint16) []byte { return tcp(h, near, dstPort) }, func(h ip, near uint16) []byte { return tcp(h, dstPort, near) }},
		{"echo", func(h ip, near uint16) []byte { return echo(h, near, 8, 128) }, func(h ip, near uint16) []byte { return echo(h, near, 0, 129) }},
	}
}

// ends are the headers between red1 and the internet, on each side of the NAT.
type ends struct{ sent, translated, answer, delivered ip }

func endsOf(f family, external int) ends {
	return ends{
		sent: ip{src: f.host(1), dst: f.remote()}, translated: ip{src: f.external(external), dst: f.remote()}.hop(),
		answer: ip{src: f.remote(), dst: f.external(external)}, delivered: ip{src: f.remote(), dst: f.host(1)}.hop(),
	}
}

func steps(list ...func(*node)) func(*node) {
	return func(n *node) {
		for _, step := range list {
			step(n)
		}
	}
}

func with(addr netip.Addr, gateway string, rule datapath.NATRule) func(*node) {
	return func(n *node) { n.external(addr, gateway, rule) }
}

func without(addr netip.Addr) func(*node) {
	return func(n *node) {
		remove(n, n.NAT(), natKey(datapath.Inbound, addr, ""))
		remove(n, n.NAT(), natKey(datapath.Outbound, addr, "main"))
	}
}

// earlier puts a packet through before the case's own.
func earlier(at string, packet []byte) func(*node) {
	return func(n *node) { require.Equal(n.tb, redirected, n.run(packetCase{at: at, in: packet}).verdict) }
}

func atTime(now time.Duration) func(*node) { return func(n *node) { n.cluster.SetTime(now) } }

func fillFlows(n *node) {
	for i := range datapath.MaxFlows {
		end := netip.AddrPortFrom(ipv4.host(1), uint16(i))
		put(n, n.Flows(), datapath.FlowKey{Port: "red1", Protocol: "udp", Private: end, Remote: end},
			datapath.Flow{Address: ipv4.external(1), Action: datapath.Floating})
	}
}

func oneToOneCases(f family) (cases []packetCase) {
	e, second := endsOf(f, 1), endsOf(f, 2)
	one, two := with(f.external(1), "main", ephemeral), with(f.external(2), "main", floating)
	for _, c := range conversations() {
		cases = append(cases,
			packetCase{name: c.name + " out", setup: one, at: "red1", in: c.sent(e.sent, srcPort), to: kernel.Uplink, out: c.sent(e.translated, srcPort)},
			packetCase{name: c.name + " in", setup: one, at: fromUplink, in: c.back(e.answer, srcPort), to: "red1", out: c.back(e.delivered, srcPort)})
	}
	udp := conversations()[0]
	sent, opened := udp.sent(e.sent, srcPort), earlier(fromUplink, udp.back(e.answer, srcPort))
	dropAll := func(n *node) { n.route(f.remote(), 0, true, toDrop) }
	large := e.answer.udpOfSize(kernel.PodMTU + 1)
	leaves := func(name string, by ends, setup ...func(*node)) packetCase {
		return packetCase{name: name, setup: steps(setup...), at: "red1", in: sent, to: kernel.Uplink, out: udp.sent(by.translated, srcPort)}
	}
	drops := func(name, reason string, setup ...func(*node)) packetCase {
		return packetCase{name: name, setup: steps(setup...), at: "red1", in: sent, dropped: reason}
	}
	return append(cases,
		leaves("floating beats ephemeral", second, one, two),
		leaves("another gateway's address", e, one, with(f.external(2), "other", floating)),
		drops("an untagged address", "no_nat_rule", with(f.external(1), "", ephemeral)),
		drops("an untagged route", "no_nat_rule", one, func(n *node) { n.route(f.remote(), 0, false, toGateway("")) }),
		drops("an address of the other family", "no_nat_rule", one, with(f.other().external(1), "main", floating), without(f.external(1))),
		drops("a cached flow meets a new route", "router_drop", one, earlier("red1", sent), dropAll),
		drops("no room for a flow", "flow_table_full", one, fillFlows),
		leaves("a reply goes back the way it came", e, one, opened, two, dropAll),
		leaves("unless that address is gone", second, one, opened, two, without(f.external(1))),
		leaves("or its flow has expired", second, atTime(0), one, opened, two, atTime(datapath.FlowIdle)),
		packetCase{name: "ESP out", setup: one, at: "red1", in: e.sent.esp(), dropped: "nat_unsupported"},
		packetCase{name: "an ICMP error in", setup: one, at: fromUplink, in: e.translated.icmpError(3, 0, 0, sent), dropped: "nat_unsupported"},
		packetCase{name: "a short TCP header", setup: one, at: "red1", in: e.sent.carry(layers.IPProtocolTCP, make([]byte, 12)), dropped: "nat_unsupported"},
		packetCase{name: "last hop out", setup: one, at: "red1", in: e.sent.withTTL(1).udp(), dropped: "ttl_exceeded"},
		packetCase{name: "last hop in", setup: one, at: fromUplink, in: e.answer.withTTL(1).udp(), dropped: "ttl_exceeded"},
		packetCase{name: "not our address", setup: one, at: fromUplink, in: second.answer.udp()},
		packetCase{
			name: "too big for the pod", setup: one, at: fromUplink, in: large, dropped: "too_big", to: kernel.Uplink,
			out: e.answer.icmpError(pick[uint8](f, 3, 2), pick[uint8](f, 4, 0), kernel.PodMTU, large),
		},
		packetCase{
			name: "the private address has passed to another pod", at: fromUplink, in: e.answer.udp(), dropped: "no_route",
			setup: steps(one, func(n *node) { n.addTenantPod("heir", red, 1, "veth") }),
		},
	)
}

func snatCases(f family) (cases []packetCase) {
	if f == ipv6 {
		return nil
	}
	e, one := endsOf(f, 1), steps(atTime(0), with(f.external(1), "main", shared))
	for _, c := range conversations() {
		sent, answer := c.sent(e.sent, srcPort), c.back(e.answer, snatPort)
		bound := steps(one, earlier("red1", sent))
		cases = append(cases,
			packetCase{name: c.name + " out", setup: one, at: "red1", in: sent, to: kernel.Uplink, out: c.sent(e.translated, snatPort)},
			packetCase{name: c.name + " back", setup: bound, at: fromUplink, in: answer, to: "red1", out: c.back(e.delivered, srcPort)},
			packetCase{name: c.name + " with no flow", setup: one, at: fromUplink, in: answer, dropped: "no_nat_flow"},
			packetCase{name: c.name + " with no port left", setup: bound, at: "red1", in: c.sent(e.sent, srcPort+1), dropped: "snat_exhausted"})
	}
	udp := conversations()[0]
	sent, answer, next := udp.sent(e.sent, srcPort), udp.back(e.answer, snatPort), udp.sent(e.sent, srcPort+1)
	bound, idle := steps(one, earlier("red1", sent)), datapath.FlowIdle
	const checksum, flags = 26, 6
	fragmentable := e.answer
	fragmentable.without = layers.IPv4DontFragment
	return append(cases,
		packetCase{name: "too big, without DF", setup: with(f.external(1), "main", ephemeral), at: fromUplink, in: fragmentable.udpOfSize(kernel.PodMTU + 1), dropped: "too_big"},
		packetCase{name: "no checksum", setup: one, at: "red1", in: patch(sent, checksum, 0, 0), to: kernel.Uplink, out: patch(udp.sent(e.translated, snatPort), checksum, 0, 0)},
		packetCase{name: "a fragment", setup: one, at: "red1", in: patch(sent, flags, 0x20), dropped: "nat_unsupported"},
		packetCase{name: "from a stranger", setup: bound, at: fromUplink, in: udp.back(ip{src: f.remote().Next(), dst: e.answer.dst}, snatPort), dropped: "no_nat_flow"},
		packetCase{name: "outside the range", setup: bound, at: fromUplink, in: udp.back(e.answer, snatPort+1), dropped: "no_nat_flow"},
		packetCase{name: "nearly idle", setup: steps(bound, atTime(idle-1)), at: fromUplink, in: answer, to: "red1"},
		packetCase{name: "idle", setup: steps(bound, atTime(idle)), at: fromUplink, in: answer, dropped: "no_nat_flow"},
		packetCase{name: "an idle flow's port is free", setup: steps(bound, atTime(idle)), at: "red1", in: next, to: kernel.Uplink, out: udp.sent(e.translated, snatPort)},
		packetCase{name: "replies keep a flow", setup: steps(bound, atTime(idle-1), earlier(fromUplink, answer), atTime(idle)), at: "red1", in: next, dropped: "snat_exhausted"},
	)
}

func TestSNATUsesEveryPortOnce(t *testing.T) {
	n := standardNode(t, packettest.Start(t))
	const count = 100
	ports := datapath.PortRange{First: 65536 - count, Last: 65535}
	n.external(ipv4.external(1), "main", datapath.NATRule{Action: datapath.SNAT, Ports: ports})
	send := func(port int) result {
		return n.run(packetCase{at: "red1", in: endsOf(ipv4, 1).sent.udpFrom(layers.UDPPort(srcPort+port), nil)})
	}
	var frames [][]byte
	for i := range count {
		frames = append(frames, send(i).frame)
	}
	assert.Equal(t, "snat_exhausted", send(count).hops[0].Dropped)

	var used []uint16
	for _, row := range must(n.Flows().List()) {
		used = append(used, row.Value.ExternalPort)
	}
	slices.Sort(used)
	assert.Len(t, slices.Compact(used), count)
	assert.Equal(t, ports.First, used[0])
	assert.Equal(t, ports.Last, used[count-1])

	// Each flow goes through the rules once more, and keeps its port.
	n.route(ipv4.host(1), 24, false, toSubnet)
	for i := range 2 * count {
		require.Equal(t, frames[i%count], send(i%count).frame)
	}
	assert.EqualValues(t, 2*count+1, must(n.NAT().Get(natKey(datapath.Outbound, ipv4.external(1), "main"))).Hits)

	remove(n, n.Ports(), datapath.PortKey{Port: "red1"})
	assert.Empty(t, must(n.Flows().List()))
}

func TestAPortDoesNotFollowItsInterfaceToAnotherPod(t *testing.T) {
	n := addNode(t, packettest.Start(t), 1)
	n.addTenantPod("red1", red, 1, "veth")
	n.external(ipv4.external(1), "main", ephemeral)
	heir, host := n.reuse("red1"), ipv4.host(1)
	put(n, n.machine.Routes(), hostRoute(red.table, host), kernel.Route{Link: heir})
	put(n, n.machine.Neighbors(), kernel.NeighborKey{Link: heir, IP: host}, kernel.Neighbor{})
	put(n, n.VRFLinks(), kernel.LinkKey{Name: heir}, datapath.VRFLink{IP: host, Table: red.table, Tag: red.tag, Source: red.source(1)})

	e := endsOf(ipv4, 1)
	packetCase{at: heir, in: e.sent.udp(), dropped: "no_route"}.check(t, n)
	packetCase{at: fromUplink, in: e.answer.udp(), dropped: "no_route"}.check(t, n)
}
