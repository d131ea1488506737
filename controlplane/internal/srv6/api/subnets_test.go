package api

import (
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

func vpcOf(cidrs ...string) (vpc VPCSpec) {
	for _, cidr := range cidrs {
		vpc.Subnets = append(vpc.Subnets, netip.MustParsePrefix(cidr))
	}
	return vpc
}

func TestValid(t *testing.T) {
	assert.True(t, vpcOf("10.1.0.0/24", "10.1.0.0/25", "fd01::/64").Valid())
	assert.False(t, vpcOf().Valid())
	for _, bad := range []string{"10.1.0.1/24", "0.0.0.0/0", "127.1.0.0/16", "239.0.0.0/8", "fe80::/64", "::ffff:10.1.0.0/120"} {
		assert.False(t, vpcOf("10.1.0.0/24", bad).Valid(), bad)
	}
}

func TestFreeRunsThroughEverySubnet(t *testing.T) {
	vpc := vpcOf("10.1.0.0/30", "fd01::/126", "10.2.0.0/31", "10.3.0.9/32")
	for family, want := range map[int][]string{
		4: {"10.1.0.2", "10.2.0.0", "10.2.0.1", "10.3.0.9"},
		6: {"fd01::2", "fd01::3"},
	} {
		var got []string
		taken := func(addr netip.Addr) bool { return slices.Contains(got, addr.String()) }
		for addr := vpc.Free(family, taken); addr.IsValid(); addr = vpc.Free(family, taken) {
			got = append(got, addr.String())
		}
		assert.Equal(t, want, got)
	}
}
