package sid_test

import (
	"fmt"
	"log"

	"github.com/netchurn/netchurn/datapath/sid"
)

// The outer addresses of a tenant's packet from node 2 to node 7.
func Example() {
	const argument, tenantTag = 42, 0xa1b2
	dst, err := sid.New(sid.DefaultBlock(), 7, argument)
	if err != nil {
		log.Fatal(err)
	}
	src, err := sid.Source(sid.DefaultBlock(), 2, tenantTag)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(src, ">", dst)

	// Split and Addr check nothing, so they can make a SID that a node must refuse.
	fields := sid.Split(dst)
	fields.Function = 0xd
	fmt.Println(fields.Addr())
	// Output:
	// 2001:db8:ff01:2::a1b2 > 2001:db8:ff01:7:e02a::
	// 2001:db8:ff01:7:d02a::
}
