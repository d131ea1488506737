package intercept

import (
	"fmt"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
)

// describeXFRM returns the zero Operation for a message that is none.
func describeXFRM(m message) Operation {
	o := Operation{Table: XFRM}
	switch m.kind {
	case nl.XFRM_MSG_NEWSA, nl.XFRM_MSG_UPDSA, nl.XFRM_MSG_ALLOCSPI:
		// These offsets are those of id and family in struct xfrm_usersa_info.
		o.Key = stateKey(m.body.from(56), m.body.u8(212))
	case nl.XFRM_MSG_DELSA, nl.XFRM_MSG_GETSA:
		// This offset is that of family in struct xfrm_usersa_id.
		o.Key, o.Read, o.Delete = stateKey(m.body, m.body.u8(20)), m.kind == nl.XFRM_MSG_GETSA, m.kind == nl.XFRM_MSG_DELSA
	case nl.XFRM_MSG_NEWPOLICY, nl.XFRM_MSG_UPDPOLICY:
		// This offset is that of dir in struct xfrm_userpolicy_info.
		o.Key = policyKey(m.body, m.body.u8(160))
	case nl.XFRM_MSG_DELPOLICY, nl.XFRM_MSG_GETPOLICY:
		// This offset is that of dir in struct xfrm_userpolicy_id.
		o.Key, o.Read, o.Delete = policyKey(m.body, m.body.u8(60)), m.kind == nl.XFRM_MSG_GETPOLICY, m.kind == nl.XFRM_MSG_DELPOLICY
	case nl.XFRM_MSG_FLUSHSA:
		o.Key, o.Delete = "all states", true
	case nl.XFRM_MSG_FLUSHPOLICY:
		o.Key, o.Delete = "all policies", true
	default:
		return Operation{}
	}
	if o.Read && m.isDump() {
		o.Key = ""
	}
	return o
}

// stateKey reads a destination, which is followed by an SPI.
func stateKey(id data, family uint8) string {
	return fmt.Sprintf("state %s spi %#x", id.ip(family), id.be32(16))
}

// policyKey reads struct xfrm_selector.
func policyKey(selector data, direction uint8) string {
	family := selector.u8(40)
	return fmt.Sprintf("policy %s > %s %s",
		prefix(selector.from(16), family, selector.u8(43)), prefix(selector, family, selector.u8(42)), netlink.Dir(direction))
}
