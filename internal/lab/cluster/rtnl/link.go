package rtnl

import (
	"errors"
	"net"
	"runtime"
	"time"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// End is one end of a veth.
type End struct {
	Index int
	Name  string
	MAC   net.HardwareAddr
	MTU   int
}

func link(index int, flags, change uint32) *nl.IfInfomsg {
	return &nl.IfInfomsg{IfInfomsg: unix.IfInfomsg{Index: int32(index), Flags: flags, Change: change}}
}

func (e End) parts() []nl.NetlinkRequestData {
	return []nl.NetlinkRequestData{
		link(e.Index, 0, 0), text(unix.IFLA_IFNAME, e.Name), nl.NewRtAttr(unix.IFLA_ADDRESS, e.MAC),
		u32(unix.IFLA_MTU, e.MTU), u32(unix.IFLA_NUM_TX_QUEUES, 1), u32(unix.IFLA_NUM_RX_QUEUES, 1),
	}
}

// AddVeth makes a pair whose far end is in the namespace farFD.
func AddVeth(near, far End, farFD int) Request {
	peer := nest(nl.VETH_INFO_PEER, append(far.parts(), u32(unix.IFLA_NET_NS_FD, farFD))...)
	info := nest(unix.IFLA_LINKINFO, text(nl.IFLA_INFO_KIND, "veth"), nest(nl.IFLA_INFO_DATA, peer))
	return request("add a veth", unix.RTM_NEWLINK, create, append(near.parts(), info)...)
}

func set(what string, parts ...nl.NetlinkRequestData) Request {
	return request(what, unix.RTM_SETLINK, 0, parts...)
}

// Silence keeps a link from sending anything unasked: ARP, neighbour discovery
// or multicast reports. It must come before the link is first set up.
func Silence(index int) Request {
	return set("silence a link", link(index, unix.IFF_NOARP, unix.IFF_NOARP|unix.IFF_MULTICAST), noLinkLocal())
}

// UseARP undoes the flags of Silence. The link loses all its neighbours.
func UseARP(index int) Request {
	return set("turn ARP on", link(index, unix.IFF_MULTICAST, unix.IFF_NOARP|unix.IFF_MULTICAST))
}

// NoLinkLocal keeps the kernel from choosing a link-local address for a link.
func NoLinkLocal(index int) Request {
	return set("set the address mode", link(index, 0, 0), noLinkLocal())
}

func noLinkLocal() *nl.RtAttr {
	const none = 1
	return nest(unix.IFLA_AF_SPEC, nest(unix.AF_INET6, nl.NewRtAttr(unix.IFLA_INET6_ADDR_GEN_MODE, []byte{none})))
}

func Up(index int) Request { return set("set a link up", link(index, unix.IFF_UP, unix.IFF_UP)) }

// Down also removes the link's routes, neighbours and IPv6 addresses.
func Down(index int) Request { return set("set a link down", link(index, 0, unix.IFF_UP)) }

func SetMTU(index, mtu int) Request {
	return set("set the MTU", link(index, 0, 0), u32(unix.IFLA_MTU, mtu))
}

func SetMAC(index int, mac net.HardwareAddr) Request {
	return set("set the MAC", link(index, 0, 0), nl.NewRtAttr(unix.IFLA_ADDRESS, mac))
}

func SetAlias(index int, alias string) Request {
	return set("set the alias", link(index, 0, 0), nl.NewRtAttr(unix.IFLA_IFALIAS, []byte(alias)))
}

func SetGroup(index, group int) Request {
	return set("set the group", link(index, 0, 0), u32(unix.IFLA_GROUP, group))
}

func DeleteLink(index int) Request {
	return request("delete a link", unix.RTM_DELLINK, 0, link(index, 0, 0)).ignoring(unix.ENODEV)
}

// DeleteGroup deletes many links in the time of one.
func DeleteGroup(group int) Request {
	return request("delete links", unix.RTM_DELLINK, 0, link(0, 0, 0), u32(unix.IFLA_GROUP, group)).ignoring(unix.ENODEV)
}

// AwaitRunning carries out the requests, and returns once the link can send. The
// kernel activates the first end of a veth some time after the second comes up;
// since 6.8, reading the link back makes it do so at once.
func (c *Conn) AwaitRunning(index int, requests ...Request) error {
	const skipStats = 1 << 3
	get := request("read a link", unix.RTM_GETLINK, 0, link(index, 0, 0), u32(unix.IFLA_EXT_MASK, skipStats))
	requests = append(requests, get)
	for start := time.Now(); time.Since(start) < 10*time.Second; requests = []Request{get} {
		running := false
		err := c.exchange(requests, func(body []byte) {
			running = nl.DeserializeIfInfomsg(body).Flags&unix.IFF_RUNNING != 0
		})
		if err != nil || running {
			return err
		}
		runtime.Gosched()
	}
	return errors.New("set a link up: it has no carrier")
}

func tc(index int, handle, parent, info uint32) *nl.TcMsg {
	return &nl.TcMsg{Ifindex: int32(index), Handle: handle, Parent: parent, Info: info}
}

func AddClsact(index int) Request {
	msg := tc(index, netlink.MakeHandle(0xffff, 0), netlink.HANDLE_CLSACT, 0)
	return request("add clsact", unix.RTM_NEWQDISC, create, msg, text(nl.TCA_KIND, "clsact")).ignoring(unix.EEXIST)
}

// NoQueue takes the queue off a tap, so that setting it down need not wait for one.
func NoQueue(index int) Request {
	return request("remove the queue", unix.RTM_NEWQDISC, replace, tc(index, 0, netlink.HANDLE_ROOT, 0), text(nl.TCA_KIND, "noqueue"))
}

// The hooks of a clsact qdisc.
const (
	Ingress = netlink.HANDLE_MIN_INGRESS
	Egress  = netlink.HANDLE_MIN_EGRESS
)

// FilterName is the name of the filters that this package attaches.
const FilterName = "netchurn"

// PutFilter attaches a program ahead of all other filters. It finds class in
// its context's tc_classid.
func PutFilter(index int, hook uint32, program int, class uint16) Request {
	return putFilter(index, hook, program, 0xffff, class)
}

// PutSecondFilter attaches a program beside that of PutFilter.
func PutSecondFilter(index int, hook uint32, program int) Request {
	return putFilter(index, hook, program, 0xfffe, 0)
}

func putFilter(index int, hook uint32, program int, handle uint32, class uint16) Request {
	const priority = 1
	msg := tc(index, handle, hook, netlink.MakeHandle(priority, nl.Swap16(unix.ETH_P_ALL)))
	options := nest(nl.TCA_OPTIONS, u32(nl.TCA_BPF_FD, program), text(nl.TCA_BPF_NAME, FilterName),
		u32(nl.TCA_BPF_CLASSID, int(class)), u32(nl.TCA_BPF_FLAGS, int(nl.TCA_BPF_FLAG_ACT_DIRECT)))
	return request("attach a program", unix.RTM_NEWTFILTER, replace, msg, text(nl.TCA_KIND, "bpf"), options)
}
