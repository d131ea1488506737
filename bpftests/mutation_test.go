package bpftests

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

const mutants = 10000

// mutate damages a packet in one to three ways. One of them takes bytes from a
// donor, since a random byte would seldom name another tenant.
func mutate(random *rand.Rand, packet, donor []byte) []byte {
	packet = slices.Clone(packet)
	for range 1 + random.IntN(3) {
		at := random.IntN(len(packet))
		switch random.IntN(5) {
		case 0:
			packet = packet[:at+1]
		case 1:
			packet[at] = byte(random.Uint32())
		case 2:
			packet[at] ^= 1 << random.IntN(8)
		default:
			copy(packet[at:], donor[min(at, len(donor)):min(at+1+random.IntN(16), len(donor))])
		}
	}
	return packet
}

func addresses(packet []byte) (src, dst netip.Addr) {
	return netip.AddrFrom16([16]byte(packet[8:])), netip.AddrFrom16([16]byte(packet[24:]))
}

// fateOf returns the pod that the packet reached, or else why it was dropped.
func fateOf(events []cluster.Event) (pod, dropped string) {
	for _, event := range events {
		_, inPod := event.At.(*cluster.Sandbox)
		switch {
		case event.Hop.Dropped != "":
			return "", event.Hop.Dropped
		case event.Kind == cluster.Freed:
			return "", "kernel"
		case inPod && event.Hop.Point == kernel.Received:
			return event.Hop.Place, ""
		}
	}
	return "", ""
}

var tenantOfPod = map[string]tenant{"pod/red1": red, "pod/red2": red, "pod/red9": red, "pod/blue1": blue}

// mayEnter is the rule for a packet from the uplink, stated without the datapath.
func mayEnter(packet []byte, t tenant) bool {
	src, dst := addresses(packet)
	source := src.As16()
	tag := binary.BigEndian.Uint64(source[8:]) & sid.MaxTag
	return dst == t.sid(1) && (!block.Contains(src) || tag == 0 || tag == t.tag)
}

func TestMutatedPacketsFromTheUplink(t *testing.T) {
	c := newCluster(t)
	n := standardNode(t, c)
	var valid [][]byte
	for _, f := range families {
		for _, outer := range []ip{red.tunnel(2, 1), blue.tunnel(2, 1).withTOS(ce)} {
			for host := 1; host <= 2; host++ {
				inner := ip{src: f.host(9), dst: f.host(host), ttl: 3, tos: ect0}.udp()
				valid = append(valid, outer.around(inner), outer.aroundSRH(0, inner))
			}
		}
	}

	random, seen := rand.New(rand.NewPCG(1, 1)), map[string]int{}
	for range mutants {
		packet := mutate(random, valid[random.IntN(len(valid))], valid[random.IntN(len(valid))])
		pod, dropped := fateOf(watch(t, c, func() error { return n.machine.Inject(unix.ETH_P_IPV6, packet) }))
		require.NotEmpty(t, pod+dropped, "no fate for %x", packet)
		if pod != "" {
			to, ok := tenantOfPod[pod]
			require.True(t, ok && mayEnter(packet, to), "%s got %x", pod, packet)
		}
		seen[pod+dropped]++
	}
	for _, fate := range []string{
		"pod/red1", "pod/red2", "pod/blue1", "kernel", "unknown_function", "unknown_argument", "wrong_tenant",
		"segments_left", "unexpected_next_header", "malformed_inner", "ecn_violation", "ttl_exceeded", "no_route",
	} {
		assert.Contains(t, seen, fate, "the mutations are too tame")
	}
}

func TestMutatedPacketsFromAPod(t *testing.T) {
	c := newCluster(t)
	n, _ := twoNodes(t, c)
	fd := openSocket(t, n.pods["blue1"], unix.AF_PACKET, unix.SOCK_RAW)
	eth0, err := n.pods["blue1"].Netlink().LinkByName(kernel.PodInterface)
	require.NoError(t, err)
	link, to := n.iface("blue1"), &unix.SockaddrLinklayer{Ifindex: eth0.Attrs().Index}

	random, seen := rand.New(rand.NewPCG(2, 2)), map[string]int{}
	for _, f := range families {
		var valid [][]byte
		for _, src := range []netip.Addr{f.host(1), f.pod(1, 1)} {
			for _, dst := range []netip.Addr{f.host(1), f.host(2), f.host(9), f.pod(1, 2), f.pod(2, 1)} {
				valid = append(valid, ip{src: src, dst: dst}.udp())
			}
		}
		for range mutants / 2 {
			packet := mutate(random, valid[random.IntN(len(valid))], valid[random.IntN(len(valid))])
			frame := ethernet(link.MAC, link.PeerMAC, f.etherType(), packet)
			pod, dropped := fateOf(watch(t, c, func() error { return unix.Sendto(fd, frame, 0, to) }))
			require.NotEmpty(t, pod+dropped, "no fate for %x", packet)
			if pod != "" {
				require.Equal(t, "pod/blue1", pod, "blue's %x", packet)
				require.True(t, bytes.HasPrefix(packet[pick(f, 12, 8):], f.host(1).AsSlice()), "forged %x", packet)
			}
			seen[pod+dropped]++
		}
	}
	for _, fate := range []string{"pod/blue1", "spoofed_source", "malformed_inner", "no_route"} {
		assert.Contains(t, seen, fate, "the mutations are too tame")
	}
}
