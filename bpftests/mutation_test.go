package bpftests

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/gopacket"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/packettest"
)

const mutants = 10000

// sender is a node or a pod of the kit.
type sender interface {
	Mutate(testing.TB, packettest.Mutations, func(*packettest.Result), ...gopacket.SerializableLayer)
}

// mutateAll shares that many corrupted packets among the valid ones, and cuts each of those short as well.
func mutateAll(t *testing.T, from sender, count int, valid [][]byte, check func(*packettest.Result)) {
	for i, packet := range valid {
		from.Mutate(t, packettest.Mutations{Count: count/len(valid) + 1, Seed: uint64(i), Donors: valid}, check, gopacket.Payload(packet))
	}
}

func addresses(packet []byte) (src, dst netip.Addr) {
	return netip.AddrFrom16([16]byte(packet[8:])), netip.AddrFrom16([16]byte(packet[24:]))
}

// podReached returns the pod whose interface the packet reached, or "".
func podReached(r *packettest.Result) string {
	inPod := func(hop kernel.Hop) bool { return hop.Point == kernel.Received && strings.HasPrefix(hop.Place, "pod/") }
	if i := slices.IndexFunc(r.Fate.Path, inPod); i >= 0 {
		return r.Fate.Path[i].Place
	}
	return ""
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
	n := standardNode(t, packettest.Start(t))
	var valid [][]byte
	for _, f := range families {
		for _, outer := range []ip{red.tunnel(2, 1), blue.tunnel(2, 1).withTOS(ce)} {
			for host := 1; host <= 2; host++ {
				inner := ip{src: f.host(9), dst: f.host(host), ttl: 3, tos: ect0}.udp()
				valid = append(valid, outer.around(inner), outer.aroundSRH(0, inner), outer.aroundHeaders(inner, &wire.Options{}, &wire.Fragment{}))
			}
		}
	}

	seen := map[string]bool{}
	mutateAll(t, n.kit, mutants, valid, func(r *packettest.Result) {
		pod := podReached(r)
		if pod != "" {
			to, ok := tenantOfPod[pod]
			require.True(t, ok && mayEnter(r.Packet, to), "%s got it", pod)
		}
		seen[pod], seen[r.Fate.Reason] = true, true
	})
	for _, fate := range []string{
		"pod/red1", "pod/red2", "pod/blue1", "unknown_function", "unknown_argument", "wrong_tenant", "segments_left",
		"unexpected_next_header", "unknown_option", "malformed_inner", "ecn_violation", "ttl_exceeded", "no_route",
	} {
		assert.Contains(t, seen, fate, "the mutations are too tame")
	}
}

func TestMutatedPacketsFromAPod(t *testing.T) {
	n, _ := twoNodes(t, packettest.Start(t))
	seen := map[string]bool{}
	for _, f := range families {
		var valid [][]byte
		for _, src := range []netip.Addr{f.host(1), f.pod(1, 1)} {
			for _, dst := range []netip.Addr{f.host(1), f.host(2), f.host(9), f.pod(1, 2), f.pod(2, 1)} {
				valid = append(valid, ip{src: src, dst: dst}.udp())
			}
		}
		mutateAll(t, n.kitPods["blue1"], mutants/2, valid, func(r *packettest.Result) {
			pod := podReached(r)
			if pod != "" {
				require.Equal(t, "pod/blue1", pod)
				require.True(t, bytes.HasPrefix(r.Packet[pick(f, 12, 8):], f.host(1).AsSlice()), "its source is forged")
			}
			seen[pod], seen[r.Fate.Reason] = true, true
		})
	}
	for _, fate := range []string{"pod/blue1", "spoofed_source", "malformed_inner", "no_route"} {
		assert.Contains(t, seen, fate, "the mutations are too tame")
	}
}
