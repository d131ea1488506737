package kernelstate

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"strings"

	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
)

const conntrack seam.TableName[flowKey, reply] = "conntrack"

// flowKey is a flow as its first packet had it.
type flowKey struct {
	Protocol string     `yaml:"protocol" enum:"tcp|udp|icmp|sctp|other"`
	Src      netip.Addr `yaml:"src"`
	Dst      netip.Addr `yaml:"dst"`
	SrcPort  uint16     `yaml:"srcPort"`
	DstPort  uint16     `yaml:"dstPort"`
}

func (k flowKey) Compare(o flowKey) int {
	return cmp.Or(strings.Compare(k.Protocol, o.Protocol), k.Src.Compare(o.Src), k.Dst.Compare(o.Dst), cmp.Compare(k.SrcPort, o.SrcPort), cmp.Compare(k.DstPort, o.DstPort))
}

func (k flowKey) String() string {
	return fmt.Sprintf("%s %s > %s", k.Protocol, netip.AddrPortFrom(k.Src, k.SrcPort), netip.AddrPortFrom(k.Dst, k.DstPort))
}

// MatchConntrackFlow makes the key a filter of package netlink.
func (k flowKey) MatchConntrackFlow(flow *netlink.ConntrackFlow) bool {
	return keyOf(flow.Forward) == k
}

var protocols = map[uint8]string{
	unix.IPPROTO_TCP: "tcp", unix.IPPROTO_UDP: "udp", unix.IPPROTO_ICMP: "icmp", unix.IPPROTO_ICMPV6: "icmp", unix.IPPROTO_SCTP: "sctp",
}

func keyOf(t netlink.IPTuple) flowKey {
	return flowKey{cmp.Or(protocols[t.Protocol], "other"), inventory.Addr(t.SrcIP), inventory.Addr(t.DstIP), t.SrcPort, t.DstPort}
}

// reply is what the kernel expects of a flow's answers, which shows its NAT.
type reply struct {
	Src     netip.Addr `yaml:"replySrc" help:"Where the flow really goes, such as a Service's backend."`
	Dst     netip.Addr `yaml:"replyDst"`
	SrcPort uint16     `yaml:"replySrcPort"`
	DstPort uint16     `yaml:"replyDstPort"`
}

var errPutFlow = errors.New("only a packet makes a flow; use send")

func (reply) CheckRow(flowKey) error { return errPutFlow }

type conntrackTable struct{ *host }

func (t conntrackTable) List() (rows []seam.Row[flowKey, reply], err error) {
	var flows []*netlink.ConntrackFlow
	err = t.Do(func() (err error) {
		flows, err = inventory.Complete(func() ([]*netlink.ConntrackFlow, error) {
			return netlink.ConntrackTableList(netlink.ConntrackTable, unix.AF_UNSPEC)
		})
		return err
	})
	for _, flow := range flows {
		key, back := keyOf(flow.Forward), keyOf(flow.Reverse)
		// The kernel sends IGMP by itself, at times of its own choosing.
		if flow.Forward.Protocol != unix.IPPROTO_IGMP && (!key.Dst.IsLoopback() || !back.Src.IsLoopback()) {
			rows = append(rows, seam.Row[flowKey, reply]{Key: key, Value: reply{back.Src, back.Dst, back.SrcPort, back.DstPort}})
		}
	}
	return rows, err
}

func (conntrackTable) Put(flowKey, reply) error { return errPutFlow }

func (t conntrackTable) Delete(key flowKey) error {
	family := netlink.InetFamily(unix.AF_INET6)
	if key.Src.Is4() {
		family = unix.AF_INET
	}
	return t.Do(func() error {
		_, err := inventory.Complete(func() ([]flowKey, error) {
			_, err := netlink.ConntrackDeleteFilters(netlink.ConntrackTable, family, key)
			return nil, err
		})
		return err
	})
}
