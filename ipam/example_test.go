package ipam_test

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/ipam"
)

func Example() {
	pool := ipam.Pool{IPv4: ipam.Range{CIDRs: []netip.Prefix{netip.MustParsePrefix("10.100.0.0/16")}, MaskSize: 24}}
	a := ipam.New()
	fmt.Println(a.SetPool("blue", pool))
	fmt.Println(a.Grant("n1", "blue", ipam.Demand{IPv4: 10}))

	// The block outlives its pool, and no other pool can take it.
	a.DeletePool("blue")
	fmt.Printf("%+v\n", a.Blocks("n1"))
	fmt.Println(a.SetPool("green", pool))

	// Its own pool takes it back, and grants around it.
	fmt.Println(a.SetPool("blue", pool))
	fmt.Println(a.Grant("n2", "blue", ipam.Demand{IPv4: 10}))

	// Output:
	// <nil>
	// [10.100.0.0/24] <nil>
	// [{Prefix:10.100.0.0/24 Pool:blue Orphan:true}]
	// pool green: orphaned block: node n1 still holds 10.100.0.0/24 of pool blue
	// <nil>
	// [10.100.1.0/24] <nil>
}
