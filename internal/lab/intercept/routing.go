package intercept

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/kernel"
)

// The types of rtnetlink come in fours: new, delete, get and set.
const verbMask, verbDelete, verbGet = 3, 1, 2

// linkNames gives the name of a link by its index, or nothing for 0.
type linkNames func(index uint32) string

// socketLinks asks the socket's own network namespace. A link that is gone is "if" and its index.
func socketLinks(socket int) linkNames {
	return func(index uint32) string {
		if index == 0 {
			return ""
		}
		request, _ := unix.NewIfreq("")
		request.SetUint32(index)
		if unix.IoctlIfreq(socket, unix.SIOCGIFNAME, request) != nil {
			return fmt.Sprint("if", index)
		}
		return request.Name()
	}
}

var routingFamilies = map[uint16]struct {
	table    string
	describe func(body data, links linkNames) (key, detail string)
}{
	unix.RTM_NEWLINK:     {Links, describeLink},
	unix.RTM_NEWLINKPROP: {Links, describeLink},
	unix.RTM_NEWADDR:     {Addresses, describeAddress},
	unix.RTM_NEWROUTE:    {Routes, describeRoute},
	unix.RTM_NEWNEXTHOP:  {Routes, describeNextHop},
	unix.RTM_NEWNEIGH:    {Neighbors, describeNeighbor},
	unix.RTM_NEWRULE:     {Rules, describeRule},
	unix.RTM_NEWQDISC:    {TC, describeTC("qdisc")},
	unix.RTM_NEWTCLASS:   {TC, describeTC("class")},
	unix.RTM_NEWTFILTER:  {TC, describeTC("filter")},
	unix.RTM_NEWCHAIN:    {TC, describeTC("chain")},
	unix.RTM_NEWACTION:   {TC, func(data, linkNames) (string, string) { return "action", "" }},
}

// describeRouting returns the zero Operation for a message that is none.
func describeRouting(m message, links linkNames) Operation {
	family, ok := routingFamilies[m.kind&^verbMask]
	// ip sends a link with no index and no attributes to learn whether the kernel knows the type.
	if probe := m.kind == unix.RTM_NEWLINK && len(m.body) <= unix.SizeofIfInfomsg && m.body.u32(4) == 0; probe || !ok {
		return Operation{}
	}
	o := Operation{Table: family.table, Read: m.kind&verbMask == verbGet, Delete: m.kind&verbMask == verbDelete}
	if !o.Read || !m.isDump() {
		o.Key, o.Detail = family.describe(m.body, links)
	}
	return o
}

// number reads an attribute of 32 bits, and is empty if that is absent.
func (d data) number() string {
	if d == nil {
		return ""
	}
	return strconv.FormatUint(uint64(d.u32(0)), 10)
}

func (d data) mac() string { return net.HardwareAddr(d).String() }

// describeLink reads struct ifinfomsg.
func describeLink(body data, links linkNames) (key, detail string) {
	index, flags, changed, attributes := body.u32(4), body.u32(8), body.u32(12), body.from(unix.SizeofIfInfomsg)
	name := cmp.Or(attributes.attribute(unix.IFLA_IFNAME).text(), attributes.attribute(unix.IFLA_ALT_IFNAME).text())
	kind := attributes.attribute(unix.IFLA_LINKINFO).attribute(unix.IFLA_INFO_KIND).text()
	// A new link may come with the index that it is to have.
	if key = links(index); key == "" || name != "" && key == fmt.Sprint("if", index) {
		key = name
	}
	if name == key {
		name = ""
	}
	state := ""
	if flags&unix.IFF_UP != 0 {
		state = "up"
	} else if changed&unix.IFF_UP != 0 {
		state = "down"
	}
	return key, words(labelled("type", kind), labelled("name", name), state,
		labelled("mtu", attributes.attribute(unix.IFLA_MTU).number()),
		labelled("address", attributes.attribute(unix.IFLA_ADDRESS).mac()),
		labelled("master", links(attributes.attribute(unix.IFLA_MASTER).u32(0))))
}

// describeAddress reads struct ifaddrmsg.
func describeAddress(body data, links linkNames) (key, detail string) {
	attributes := body.from(unix.SizeofIfAddrmsg)
	address := attributes.attribute(unix.IFA_LOCAL)
	if address == nil {
		address = attributes.attribute(unix.IFA_ADDRESS)
	}
	return prefix(address, body.u8(0), body.u8(1)).String(), labelled("dev", links(body.u32(4)))
}

func prefix(address data, family, bits uint8) netip.Prefix {
	return netip.PrefixFrom(address.ip(family), int(bits))
}

// tableOf serves struct rtmsg and struct fib_rule_hdr, which have one layout.
func tableOf(body data) uint32 {
	return cmp.Or(body.from(unix.SizeofRtMsg).attribute(unix.RTA_TABLE).u32(0), uint32(body.u8(4)))
}

var routeTypes = map[uint8]string{
	unix.RTN_LOCAL: "local", unix.RTN_BLACKHOLE: "blackhole", unix.RTN_UNREACHABLE: "unreachable", unix.RTN_PROHIBIT: "prohibit", unix.RTN_THROW: "throw",
}

// describeRoute reads struct rtmsg.
func describeRoute(body data, links linkNames) (key, detail string) {
	attributes := body.from(unix.SizeofRtMsg)
	row := kernel.RouteKey{Table: tableOf(body), To: prefix(attributes.attribute(unix.RTA_DST), body.u8(0), body.u8(1)).Masked()}
	if row.Table == unix.RT_TABLE_MAIN {
		row.Table = 0
	}
	multipath := ""
	if attributes.attribute(unix.RTA_MULTIPATH) != nil {
		multipath = "multipath"
	}
	return row.String(), words(routeTypes[body.u8(7)], multipath,
		labelled("via", cmp.Or(attributes.attribute(unix.RTA_GATEWAY).address(), attributes.attribute(unix.RTA_VIA).from(2).address())),
		labelled("dev", links(attributes.attribute(unix.RTA_OIF).u32(0))),
		labelled("metric", attributes.attribute(unix.RTA_PRIORITY).number()))
}

// describeNextHop reads struct nhmsg.
func describeNextHop(body data, links linkNames) (key, detail string) {
	attributes := body.from(8)
	return words("nexthop", attributes.attribute(unix.NHA_ID).number()), words(
		labelled("via", attributes.attribute(unix.NHA_GATEWAY).address()), labelled("dev", links(attributes.attribute(unix.NHA_OIF).u32(0))))
}

// describeNeighbor reads struct ndmsg.
func describeNeighbor(body data, links linkNames) (key, detail string) {
	family, link, attributes := body.u8(0), links(body.u32(4)), body.from(unix.SizeofNdMsg)
	address, mac := attributes.attribute(unix.NDA_DST), attributes.attribute(unix.NDA_LLADDR).mac()
	if family == unix.AF_BRIDGE {
		return words(link, mac), labelled("dst", address.address())
	}
	return kernel.NeighborKey{Link: link, IP: address.ip(family)}.String(), labelled("lladdr", mac)
}

// describeRule reads struct fib_rule_hdr. A rule's key is its priority and what it selects.
func describeRule(body data, _ linkNames) (key, detail string) {
	attributes := body.from(unix.SizeofRtMsg)
	selector := func(label string, kind uint16, bits uint8) string {
		if bits == 0 {
			return ""
		}
		return label + " " + prefix(attributes.attribute(kind), body.u8(0), bits).String()
	}
	if table := tableOf(body); table != 0 {
		detail = fmt.Sprint("lookup ", table)
	}
	return cmp.Or(words(labelled("priority", attributes.attribute(unix.FRA_PRIORITY).number()),
		selector("from", unix.FRA_SRC, body.u8(2)), selector("to", unix.FRA_DST, body.u8(1)),
		labelled("fwmark", attributes.attribute(unix.FRA_FWMARK).number()),
		labelled("iif", attributes.attribute(unix.FRA_IIFNAME).text()),
		labelled("oif", attributes.attribute(unix.FRA_OIFNAME).text())), "from all"), detail
}

// describeTC reads struct tcmsg.
func describeTC(object string) func(data, linkNames) (key, detail string) {
	return func(body data, links linkNames) (key, detail string) {
		return words(links(body.u32(4)), object),
			words(body.from(nl.SizeofTcMsg).attribute(nl.TCA_KIND).text(), "parent", netlink.HandleStr(body.u32(12)))
	}
}
