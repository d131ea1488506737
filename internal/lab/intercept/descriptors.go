package intercept

import (
	"bytes"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// translateRouting rewrites the descriptors in a message, so that this process can send it.
// It reports false for a message that might mean something else if sent from here: one
// that names a namespace by a process ID, or has a BPF program in a route or a TC action.
func translateRouting(from *caller, m message) bool {
	switch family := m.kind &^ verbMask; {
	case family == unix.RTM_NEWLINK:
		return translateLink(from, m.body)
	case m.kind == unix.RTM_NEWROUTE:
		attributes := m.body.from(unix.SizeofRtMsg)
		switch attributes.attribute(unix.RTA_ENCAP_TYPE).u16(0) {
		case unix.LWTUNNEL_ENCAP_BPF:
			return false
		case unix.LWTUNNEL_ENCAP_SEG6_LOCAL:
			return attributes.attribute(unix.RTA_ENCAP).attribute(nl.SEG6_LOCAL_BPF) == nil
		}
	case m.kind == unix.RTM_NEWTFILTER && m.body.from(nl.SizeofTcMsg).attribute(nl.TCA_KIND).text() == "bpf":
		options := m.body.from(nl.SizeofTcMsg).attribute(nl.TCA_OPTIONS)
		from.translate(options.attribute(nl.TCA_BPF_FD))
		return !hasBPFAction(options.attribute(nl.TCA_BPF_ACT))
	case m.kind == unix.RTM_NEWTFILTER, m.kind == unix.RTM_NEWACTION:
		return !hasBPFAction(m.body)
	}
	return true
}

// hasBPFAction looks for the attribute that gives an action's kind, since each kind of
// filter keeps its actions in another place.
func hasBPFAction(d data) bool {
	return bytes.Contains(d, append(native.AppendUint16(nil, nl.TCA_ACT_KIND), "bpf"...))
}

func translateLink(from *caller, link data) bool {
	attributes := link.from(unix.SizeofIfInfomsg)
	from.translate(attributes.attribute(unix.IFLA_NET_NS_FD))
	from.translate(attributes.attribute(unix.IFLA_XDP).attribute(unix.IFLA_XDP_FD))
	from.translate(attributes.attribute(unix.IFLA_XDP).attribute(unix.IFLA_XDP_EXPECTED_FD))
	if attributes.attribute(unix.IFLA_NET_NS_PID) != nil {
		return false
	}
	switch info := attributes.attribute(unix.IFLA_LINKINFO); info.attribute(unix.IFLA_INFO_KIND).text() {
	case "veth", "netkit", "vxcan":
		// All three give their peer the same number.
		return translateLink(from, info.attribute(unix.IFLA_INFO_DATA).attribute(nl.VETH_INFO_PEER))
	}
	return true
}
