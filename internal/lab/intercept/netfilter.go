package intercept

import (
	"cmp"
	"fmt"
	"net"
	"strconv"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// A netfilter message has its subsystem and command in its type, and starts with struct nfgenmsg.
func (m message) subsystem() uint8          { return uint8(m.kind >> 8) }
func (m message) command() uint8            { return uint8(m.kind) }
func (m message) netfilterAttributes() data { return m.body.from(nl.SizeofNfgenmsg) }

// describeNetfilter describes a message outside a batch. It returns the zero Operation for one that is none.
func describeNetfilter(m message) Operation {
	switch m.subsystem() {
	case unix.NFNL_SUBSYS_NFTABLES:
		if _, write := nftChanges[m.command()]; !write {
			return Operation{Table: Netfilter, Read: true, Key: nftTable(m)}
		}
	case unix.NFNL_SUBSYS_IPSET:
		return describeIPSet(m)
	case unix.NFNL_SUBSYS_CTNETLINK:
		return describeConntrack(m)
	}
	return Operation{}
}

var ipsetWrites = map[uint8]struct {
	detail string
	delete bool
}{
	nl.IPSET_CMD_CREATE: {"created", false}, nl.IPSET_CMD_DESTROY: {"destroyed", true}, nl.IPSET_CMD_FLUSH: {"flushed", true},
	nl.IPSET_CMD_RENAME: {"renamed", false}, nl.IPSET_CMD_SWAP: {"swapped", false},
	nl.IPSET_CMD_ADD: {"entries added", false}, nl.IPSET_CMD_DEL: {"entries deleted", true},
}

func describeIPSet(m message) Operation {
	name := m.netfilterAttributes().attribute(nl.IPSET_ATTR_SETNAME).text()
	if write, ok := ipsetWrites[m.command()]; ok {
		return Operation{Table: Netfilter, Delete: write.delete, Key: "ipset " + cmp.Or(name, "all"), Detail: write.detail}
	}
	if m.command() == nl.IPSET_CMD_PROTOCOL || m.command() == nl.IPSET_CMD_TYPE {
		return Operation{} // These ask what the kernel supports.
	}
	return Operation{Table: Netfilter, Read: true, Key: labelled("ipset", name)}
}

func describeConntrack(m message) Operation {
	o := Operation{Table: Conntrack, Delete: m.command() == nl.IPCTNL_MSG_CT_DELETE}
	o.Read = !o.Delete && m.command() != nl.IPCTNL_MSG_CT_NEW
	attributes := m.netfilterAttributes()
	o.Key = cmp.Or(tuple(attributes.attribute(nl.CTA_TUPLE_ORIG)), tuple(attributes.attribute(nl.CTA_TUPLE_REPLY)))
	if !o.Read {
		o.Key = cmp.Or(o.Key, "all")
	}
	return o
}

var protocols = map[uint8]string{
	unix.IPPROTO_TCP: "tcp", unix.IPPROTO_UDP: "udp", unix.IPPROTO_SCTP: "sctp", unix.IPPROTO_ICMP: "icmp", unix.IPPROTO_ICMPV6: "icmpv6",
}

// tuple reads as "udp 10.0.1.2:4000 > 10.96.0.10:53".
func tuple(d data) string {
	if d == nil {
		return ""
	}
	addresses, transport := d.attribute(nl.CTA_TUPLE_IP), d.attribute(nl.CTA_TUPLE_PROTO)
	end := func(ipv4, ipv6, port uint16) string {
		address := cmp.Or(addresses.attribute(ipv4).address(), addresses.attribute(ipv6).address())
		if transport.attribute(port) == nil {
			return address
		}
		return net.JoinHostPort(address, strconv.Itoa(int(transport.attribute(port).be16(0))))
	}
	protocol := transport.attribute(nl.CTA_PROTO_NUM).u8(0)
	return fmt.Sprintf("%s %s > %s", cmp.Or(protocols[protocol], fmt.Sprint("protocol ", protocol)),
		end(nl.CTA_IP_V4_SRC, nl.CTA_IP_V6_SRC, nl.CTA_PROTO_SRC_PORT), end(nl.CTA_IP_V4_DST, nl.CTA_IP_V6_DST, nl.CTA_PROTO_DST_PORT))
}
