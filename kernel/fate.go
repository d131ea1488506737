package kernel

import (
	"cmp"
	"net/netip"
)

// Places that are neither pod/NAME nor node/NAME.
const (
	Underlay = "underlay"
	Internet = "internet"
)

// Fate is how a probe ended, as the kernel told it.
type Fate struct {
	// Delivered means that a socket at Place read the payload. Otherwise the
	// packet ended at Place for Reason, and was dropped unless it was Kept.
	Delivered bool
	// Kept means that the kernel took an injected packet for itself, as it does with a
	// fragment until the others have come.
	Kept  bool
	Place string
	// Reason is a datapath's (no_node_id), an XFRM counter (XfrmOutPolBlock),
	// the kernel's (kernel/NO_SOCKET) or an Explainer's.
	Reason string
	// ICMP is the error that a drop caused, if any.
	ICMP *ICMP
	// Changes are what the packet changed in the maps of a user's object that dropped
	// it, if nothing says where the object records its reasons.
	Changes []MapChange

	// Port, Src, TTL and ECN are as the receiver saw them. Port is the destination
	// port, and is zero for ICMP.
	Port uint16
	Src  netip.AddrPort
	TTL  uint8
	ECN  uint8

	// Path is what was seen of the packet, in order.
	Path []Hop
	// Reply is the fate of the answer, if one was asked for and could be sent.
	Reply *Fate
}

// MapChange is an entry of a BPF map, or a global variable, that has changed. Its parts
// are written as in scenarios. Before is empty for a new entry, and After for a deleted one.
type MapChange struct {
	// Name is the map's, or that of a variable, which has no Key.
	Name, Key     string
	Before, After string
}

// String is as in "drops[2]: 0 > 1".
func (c MapChange) String() string {
	name := c.Name
	if c.Key != "" {
		name += "[" + c.Key + "]"
	}
	return name + ": " + cmp.Or(c.Before, "none") + " > " + cmp.Or(c.After, "none")
}

// ICMP is the type and code of an ICMP or ICMPv6 error.
type ICMP struct {
	Type uint8 `yaml:"type"`
	Code uint8 `yaml:"code"`
}

// The points at which the engine itself sees a packet.
const (
	// Sent is a frame leaving a pod or the internet, or a node by its uplink.
	Sent = "sent"
	// Received is a frame reaching one of those.
	Received = "received"
)

// Hop is one sighting of a packet.
type Hop struct {
	// Place is pod/NAME, node/NAME, Underlay or Internet.
	Place string
	// Point is Sent, Received, or the name of a program or stage.
	Point string
	// Detail is for people, such as "mark 0x00021e00: node ID 2, key 1".
	Detail string
	// Mark is the packet mark that the hop set, or 0.
	Mark uint32
	// Dropped is the reason, if the packet ended here.
	Dropped string
	// Frame is the Ethernet frame, at Sent and Received.
	Frame []byte
	// Rows are the rows of the node's tables that were looked up, found or not.
	Rows []RowRef
}

// RowRef names a row by its table and its key's String. An empty Key stands for
// the whole table.
type RowRef struct {
	Table, Key string
}
