package api

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

func TestTargetText(t *testing.T) {
	for _, text := range []string{"drop", "subnet", "gateway/main", "10.0.0.1", "fd00::1"} {
		var target Target
		require.NoError(t, target.UnmarshalText([]byte(text)))
		assert.Equal(t, text, target.String())
	}
	for _, text := range []string{"", "gateway", "gateway/", "address", "pod/web", "10.0.0.0/8", "fe80::1%eth0"} {
		assert.ErrorContains(t, new(Target).UnmarshalText([]byte(text)), "is not drop, an address or gateway/NAME", text)
	}
}

func TestRoutesOf(t *testing.T) {
	prefix, drop := netip.MustParsePrefix, Target{Action: datapath.ToDrop}
	out := Target{Action: datapath.ToGateway, Gateway: "main"}
	vpc := seam.WithSpec(&seam.Object{ResourceVersion: 7}, srv6.VPCSpec{Subnets: []netip.Prefix{prefix("10.1.0.0/24")}})
	vpc = seam.WithSpec(vpc, VPCSpec{Routes: []Route{
		{To: prefix("10.1.0.0/24"), Target: out},
		{To: prefix("10.1.0.9/24"), Target: out, Custom: true},
		{To: prefix("::/0"), Target: Target{Action: datapath.ToAddress, Address: netip.MustParseAddr("10.1.0.2")}},
	}})
	assert.Equal(t, RouteSet{Version: 7, Routes: []Route{
		{To: prefix("10.1.0.0/24"), Target: Target{Action: datapath.ToSubnet}},
		{To: prefix("10.1.0.0/24"), Target: out, Custom: true},
		{To: prefix("::/0"), Target: drop},
	}}, RoutesOf(vpc))
}

// refusals judges pods that are named in the order given.
func refusals(specs ...PodSpec) (refused []string) {
	claims := Claims{}
	var pods []*seam.Object
	for i, spec := range specs {
		pod := seam.WithSpec(&seam.Object{Name: fmt.Sprintf("p%03d", i)}, srv6.PodSpec{VPC: "prod"})
		pods = append(pods, seam.WithSpec(pod, spec))
		claims.Add(pods[i])
	}
	for _, pod := range pods {
		for _, e := range claims.Judge(pod).External {
			refused = append(refused, e.Refused)
		}
	}
	return refused
}

func TestClaims(t *testing.T) {
	addr := netip.MustParseAddr("203.0.113.1")
	whole := PodSpec{EphemeralIP: addr}
	share := func(first, last uint16) PodSpec {
		return PodSpec{SNAT: SNAT{IP: addr, Ports: datapath.PortRange{First: first, Last: last}}}
	}
	assert.Equal(t, []string{"", InUse, InUse}, refusals(whole, whole, share(1, 1)))
	assert.Equal(t, []string{"", "", InUse, InUse}, refusals(share(1, 10), share(11, 20), share(20, 30), whole))
	assert.Equal(t, []string{""}, refusals(PodSpec{EphemeralIP: addr, FloatingIPs: []netip.Addr{addr, addr}}))
	for _, text := range []string{"0.0.0.0", "127.0.0.1", "224.0.0.1", "fe80::1", "::ffff:203.0.113.1"} {
		assert.Equal(t, []string{NotUnicast}, refusals(PodSpec{EphemeralIP: netip.MustParseAddr(text)}), text)
	}

	var greedy PodSpec
	var sharers []PodSpec
	for i := range uint16(datapath.MaxNATRules + 1) {
		greedy.FloatingIPs = append(greedy.FloatingIPs, netip.AddrFrom4([4]byte{203, 0, 113, byte(i)}))
		sharers = append(sharers, share(i+1, i+1))
	}
	lastRefused := append(make([]string, datapath.MaxNATRules), TooMany)
	assert.Equal(t, lastRefused, refusals(greedy))
	assert.Equal(t, lastRefused, refusals(sharers...))
}
