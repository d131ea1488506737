package datapath

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"unsafe"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
)

// Report decodes what a program said of a packet.
func (n *Node) Report(event []byte) kernel.Hop {
	var report bpf.DatapathReport
	// Decoding by reflection would cost more than the packet did.
	if raw := unsafe.Slice((*byte)(unsafe.Pointer(&report)), unsafe.Sizeof(report)); copy(raw, event) < len(raw) {
		return kernel.Hop{Point: "datapath", Detail: fmt.Sprintf("unreadable report of %d bytes", len(event))}
	}
	names := embedded()
	hop := kernel.Hop{Point: names.points[report.Point], Detail: n.detail(&report)}
	if report.Reason != bpf.DatapathDropReasonDROP_NONE {
		hop.Dropped = names.reasons[report.Reason]
	}
	if report.Action == bpf.DatapathActionACTION_ENCRYPT || report.Action == bpf.DatapathActionACTION_DECRYPT {
		hop.Mark = report.Mark
	}
	hop.Rows = slices.Grow(hop.Rows, int(report.RowCount))
	for i := range report.Rows[:report.RowCount] {
		row := &report.Rows[i]
		hop.Rows = append(hop.Rows, kernel.RowRef{Table: names.tables[row.Table], Key: n.rowKey(row)})
	}
	return hop
}

func (n *Node) detail(report *bpf.DatapathReport) string {
	switch report.Action {
	case bpf.DatapathActionACTION_REJECT:
		return "answered with ICMP"
	case bpf.DatapathActionACTION_ENCRYPT, bpf.DatapathActionACTION_DECRYPT:
		return Mark(report.Mark).Describe()
	case bpf.DatapathActionACTION_DELIVER:
		return "to link " + n.linkName(uint64(report.Ifindex))
	case bpf.DatapathActionACTION_DECAPSULATE:
		return "decapsulated to link " + n.linkName(uint64(report.Ifindex))
	case bpf.DatapathActionACTION_FORWARD:
		return fmt.Sprint("to node ", fromAddr(&report.NextHop))
	case bpf.DatapathActionACTION_ENCAPSULATE:
		return fmt.Sprint("encapsulated to ", fromAddr(&report.NextHop))
	case bpf.DatapathActionACTION_TRANSLATE_OUT:
		return fmt.Sprint(translated, "to ", fromAddr(&report.NextHop))
	case bpf.DatapathActionACTION_TRANSLATE_IN:
		return translated + "for link " + n.linkName(uint64(report.Ifindex))
	default:
		return ""
	}
}

const translated = "translated "

// Translated reports whether NAT rewrote the packet at this hop.
func Translated(hop kernel.Hop) bool { return strings.HasPrefix(hop.Detail, translated) }

func (n *Node) linkName(ifindex uint64) string {
	name, _ := n.machine.Link(int(ifindex))
	return name
}

// rowKey is the text of the key that a program passed to trace_row.
func (n *Node) rowKey(row *bpf.DatapathRowRef) string {
	addr := fromAddr(&row.Addr)
	switch row.Table {
	case bpf.DatapathTableTABLE_LOCAL_PODS, bpf.DatapathTableTABLE_ENDPOINTS, bpf.DatapathTableTABLE_NODE_IDS:
		return AddrKey{IP: addr}.String()
	case bpf.DatapathTableTABLE_ENCRYPT_KEYS:
		return NodeIDKey{ID: uint16(row.Number)}.String()
	case bpf.DatapathTableTABLE_LOCATOR_TABLE:
		return LocatorKey{Block: sid.Split(addr).Block, Node: uint16(row.Number)}.String()
	case bpf.DatapathTableTABLE_FUNCTION_TABLE:
		return FunctionKey{Block: sid.Split(addr).Block, Function: uint8(row.Number)}.String()
	case bpf.DatapathTableTABLE_VRF_TABLE:
		return VRFKey{Block: sid.Split(addr).Block, Argument: uint16(row.Number)}.String()
	case bpf.DatapathTableTABLE_VRF_LINKS:
		return n.linkName(row.Number)
	case bpf.DatapathTableTABLE_REMOTE_SIDS:
		return RemoteKey{Tag: row.Number, IP: addr}.String()
	case bpf.DatapathTableTABLE_ROUTES:
		return kernel.RouteKey{Table: uint32(row.Number), To: netip.PrefixFrom(addr, addr.BitLen())}.String()
	case bpf.DatapathTableTABLE_NEIGHBORS:
		return kernel.NeighborKey{Link: n.linkName(row.Number), IP: addr}.String()
	case bpf.DatapathTableTABLE_PORTS:
		return n.names.byID[uint32(row.Number)]
	default:
		return ""
	}
}
