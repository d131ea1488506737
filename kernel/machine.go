// Package kernel describes a node's machine to the code that puts state in it:
// its namespaces, its interfaces, the three tables that every node has,
// tables over BPF maps, and the fate of a packet.
//
// netchurn implements Netns and Machine, which may gain methods.
package kernel

import (
	"fmt"
	"net"
	"net/netip"
	"reflect"

	"github.com/vishvananda/netlink"
)

// Uplink names a node's interface to the underlay, and PodInterface the
// interface inside a sandbox.
const (
	Uplink       = "uplink"
	PodInterface = "eth0"
)

// UplinkMTU is the MTU of the underlay. PodMTU, the default for a link, leaves
// room for ESP or SRv6 around a full packet.
const (
	UplinkMTU = 1500
	PodMTU    = 1400
)

// Netns is a network namespace that the run made.
type Netns interface {
	// Do calls f on a thread that is in the namespace.
	Do(f func() error) error
	// FD stays owned by the namespace.
	FD() int
	// Netlink speaks NETLINK_ROUTE inside the namespace.
	Netlink() *netlink.Handle
}

// Addresses are a machine's addresses on the underlay.
type Addresses struct {
	IP, IPv6, RouterIP netip.Addr
}

// Interface is the node's end of a link, as the kernel knows it. Name and Index
// depend on what the namespace was used for before, so they must not reach a
// decision, a table's columns or the trace.
type Interface struct {
	Index int
	Name  string
	// MAC and PeerMAC stay the same for the life of the interface. The uplink's
	// peer is the underlay's gateway.
	MAC, PeerMAC net.HardwareAddr
	Tap          bool
}

// Machine is one node's kernel. It forwards both families. Its uplink has a
// default route to the underlay's gateway, and a permanent neighbour for every
// address of every other machine, so any of those works as a next hop.
//
// Machines are reused: for another node, after a reboot, and between runs. So what
// is put in one, other than through Links, Routes and Neighbors, needs a Resident
// whose Reset takes it out.
type Machine interface {
	Netns
	// Name is the node that the machine plays now.
	Name() string
	Addresses() Addresses
	// PinDir is the machine's own folder on a private BPF file system.
	PinDir() string
	// Capacity is an upper bound on nodes plus pods in the cluster, for sizing maps.
	Capacity() int

	// Interface finds Uplink, or a row of the Links table, by name.
	Interface(link string) (Interface, bool)
	// Link is the reverse of Interface.
	Link(index int) (name string, ok bool)
	// Sandbox finds the namespace of a pod on this machine.
	Sandbox(id string) (Netns, bool)

	// Resident returns what was loaded under key, calling load the first time.
	// Call Load instead.
	Resident(key reflect.Type, load func() (Resident, error)) (Resident, error)
}

// Resident is something that is dear to load into a machine, such as a BPF
// collection, and so stays while the machine is reused. It may also implement
// Plugger and Explainer.
type Resident interface {
	// Reset makes it as good as freshly loaded. It runs at a reboot, and when
	// the machine's node is gone.
	Reset() error
	Close() error
}

// Load returns the machine's one resident of type T, loading it if need be.
func Load[T Resident](m Machine, load func(Machine) (T, error)) (T, error) {
	resident, err := m.Resident(reflect.TypeFor[T](), func() (Resident, error) { return load(m) })
	typed, ok := resident.(T)
	if err == nil && !ok {
		err = fmt.Errorf("resident is a %T, not a %T", resident, typed)
	}
	return typed, err
}

// Plugger is a Resident that attaches to the node's end of every pod link.
type Plugger interface {
	// Plug is called once in the life of each such interface, before it first
	// carries a packet. The interface has a clsact qdisc, as the uplink does,
	// and may serve many sandboxes in turn. A CNI plugin may have given it an
	// ingress qdisc instead, which has no egress hook; TCX works there.
	Plug(iface Interface) error
}

// Explainer is a Resident that can name the cause of a drop that the kernel
// blames on a BPF program, where that program reported nothing.
type Explainer interface {
	// BeforeProbe is called before each packet is sent.
	BeforeProbe() error
	// Explain is given a drop on this machine or in one of its sandboxes.
	Explain(drop Drop) (reason string, ok bool)
}

// Drop is a packet that the kernel freed.
type Drop struct {
	// Sandbox is empty for a drop in the node's own namespace.
	Sandbox string
	// Index is the interface, in that namespace.
	Index int
	// Reason is the kernel's name, such as TC_INGRESS or XDP.
	Reason string
}
