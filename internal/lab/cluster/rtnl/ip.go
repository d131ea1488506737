package rtnl

import (
	"net"
	"net/netip"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// Family is AF_INET or AF_INET6.
func Family(addr netip.Addr) int {
	if addr.Is4() {
		return unix.AF_INET
	}
	return unix.AF_INET6
}

func address(what string, kind, flags uint16, index int, addr netip.Addr, scope uint8) Request {
	msg := &nl.IfAddrmsg{IfAddrmsg: unix.IfAddrmsg{
		Family: uint8(Family(addr)), Prefixlen: uint8(addr.BitLen()), Flags: unix.IFA_F_NODAD, Scope: scope, Index: uint32(index),
	}}
	return request(what, kind, flags, msg, nl.NewRtAttr(unix.IFA_LOCAL, addr.AsSlice()),
		u32(unix.IFA_FLAGS, unix.IFA_F_NODAD|unix.IFA_F_NOPREFIXROUTE))
}

// AddAddress gives a link a single address, if addr is valid.
func AddAddress(index int, addr netip.Addr) []Request {
	if !addr.IsValid() {
		return nil
	}
	add := address("add an address", unix.RTM_NEWADDR, replace, index, addr, unix.RT_SCOPE_UNIVERSE)
	if addr.Is4() {
		return []Request{add}
	}
	return []Request{add, PutRoute(LocalRoute(index, addr))}
}

// AddLinkLocal gives a link an IPv6 address that stays tentative until the kernel
// is ready to answer solicitations for it, and for those that were added before it.
func AddLinkLocal(index int, addr netip.Addr) Request {
	msg := &nl.IfAddrmsg{IfAddrmsg: unix.IfAddrmsg{Family: unix.AF_INET6, Prefixlen: 128, Index: uint32(index)}}
	return request("add an address", unix.RTM_NEWADDR, replace, msg, nl.NewRtAttr(unix.IFA_LOCAL, addr.AsSlice()))
}

// LocalRoute makes an IPv6 address receive at once. The kernel adds its own
// route from a work queue, even with no duplicate address detection.
func LocalRoute(index int, addr netip.Addr) Route {
	return Route{Table: unix.RT_TABLE_LOCAL, To: netip.PrefixFrom(addr, addr.BitLen()), Index: index}
}

// AddAnchor gives a link an IPv4 address that is never chosen as a source. A
// link that loses its last one loses its routes and neighbours too.
func AddAnchor(index int, addr netip.Addr) Request {
	return address("add an address", unix.RTM_NEWADDR, replace, index, addr, unix.RT_SCOPE_HOST)
}

// DeleteAddress undoes AddAddress.
func DeleteAddress(index int, addr netip.Addr) []Request {
	if !addr.IsValid() {
		return nil
	}
	del := address("delete an address", unix.RTM_DELADDR, 0, index, addr, 0).ignoring(unix.EADDRNOTAVAIL)
	if addr.Is4() {
		return []Request{del}
	}
	return []Request{DeleteRoute(LocalRoute(index, addr)), del}
}

// Route is a route whose Via, if any, is taken to be on the link. Table 0 is the
// main table.
type Route struct {
	Table  uint32
	To     netip.Prefix
	Index  int
	Via    netip.Addr
	MTU    int
	Metric int
	// Connected gives the route the protocol of those that come with an address.
	Connected bool
}

func (r Route) key() (*nl.RtMsg, []nl.NetlinkRequestData) {
	msg := &nl.RtMsg{RtMsg: unix.RtMsg{
		Family: uint8(Family(r.To.Addr())), Dst_len: uint8(r.To.Bits()), Protocol: unix.RTPROT_STATIC,
	}}
	if r.Connected {
		msg.Protocol = unix.RTPROT_KERNEL
	}
	return msg, []nl.NetlinkRequestData{
		msg, u32(unix.RTA_TABLE, int(r.Table)), nl.NewRtAttr(unix.RTA_DST, r.To.Addr().AsSlice()),
		u32(unix.RTA_OIF, r.Index), u32(unix.RTA_PRIORITY, r.Metric),
	}
}

func PutRoute(r Route) Request {
	msg, parts := r.key()
	msg.Type = unix.RTN_UNICAST
	flags := uint16(replace)
	if r.To.Addr().Is6() && r.Table == unix.RT_TABLE_LOCAL {
		msg.Type, flags = unix.RTN_LOCAL, unix.NLM_F_CREATE
	}
	switch {
	case !r.Via.IsValid():
		msg.Scope = unix.RT_SCOPE_LINK
	case r.Via.Is4() == r.To.Addr().Is4():
		msg.Flags = unix.RTNH_F_ONLINK
		parts = append(parts, nl.NewRtAttr(unix.RTA_GATEWAY, r.Via.AsSlice()))
	default:
		msg.Flags = unix.RTNH_F_ONLINK
		parts = append(parts, nl.NewRtAttr(unix.RTA_VIA, append(nl.Uint16Attr(uint16(Family(r.Via))), r.Via.AsSlice()...)))
	}
	if r.MTU != 0 {
		// bpf_fib_lookup heeds a route's MTU only if it is locked.
		parts = append(parts, nest(unix.RTA_METRICS, u32(unix.RTAX_MTU, r.MTU), u32(unix.RTAX_LOCK, 1<<unix.RTAX_MTU)))
	}
	return request("add a route", unix.RTM_NEWROUTE, flags, parts...).ignoring(unix.EEXIST)
}

func DeleteRoute(r Route) Request {
	msg, parts := r.key()
	msg.Scope = unix.RT_SCOPE_NOWHERE
	return request("delete a route", unix.RTM_DELROUTE, 0, parts...).ignoring(unix.ESRCH)
}

// OfferRoute is PutRoute, but does nothing if the link is down or has IPv6 switched off.
func OfferRoute(r Route) Request { return PutRoute(r).ignoring(unix.ENETDOWN, unix.EACCES) }

// DeleteAnyRoute deletes a route by its table, prefix and metric, whoever made it.
func DeleteAnyRoute(r Route) Request {
	msg, parts := r.key()
	msg.Scope, msg.Protocol = unix.RT_SCOPE_NOWHERE, unix.RTPROT_UNSPEC
	return request("delete a route", unix.RTM_DELROUTE, 0, parts...).ignoring(unix.ESRCH)
}

func neighbor(index int, addr netip.Addr, flags uint8) []nl.NetlinkRequestData {
	msg := &netlink.Ndmsg{Family: uint8(Family(addr)), Index: uint32(index), State: unix.NUD_PERMANENT, Flags: flags}
	return []nl.NetlinkRequestData{msg, nl.NewRtAttr(unix.NDA_DST, addr.AsSlice())}
}

// PutNeighbor adds a permanent entry, or replaces any other.
func PutNeighbor(index int, addr netip.Addr, mac net.HardwareAddr) Request {
	return request("add a neighbour", unix.RTM_NEWNEIGH, replace, append(neighbor(index, addr, 0), nl.NewRtAttr(unix.NDA_LLADDR, mac))...)
}

// PutGateway is PutNeighbor for a router. Every 30 s, IPv6 forgets the path MTUs
// that it has learnt through a neighbour which is not marked as one.
func PutGateway(index int, addr netip.Addr, mac net.HardwareAddr) Request {
	return request("add a gateway", unix.RTM_NEWNEIGH, replace, append(neighbor(index, addr, unix.NTF_ROUTER), nl.NewRtAttr(unix.NDA_LLADDR, mac))...)
}

func DeleteNeighbor(index int, addr netip.Addr) Request {
	return request("delete a neighbour", unix.RTM_DELNEIGH, 0, neighbor(index, addr, 0)...).ignoring(unix.ENOENT, unix.ENODEV)
}
