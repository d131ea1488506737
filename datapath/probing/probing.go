// Package probing, which is not part of the API, is how the built-in datapath tells
// a cluster what it did with a probe. It is tied to the layouts of bpf/probe/probe.h.
package probing

import (
	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/kernel"
)

// LinkGroup is the interface group of the devices that the datapath makes for its own
// tables. They, and the routes through them, are no rows of a machine's tables.
const LinkGroup = 0x6e63

// Tracing holds the maps of bpf/probe/probe.h, which all machines of a cluster share.
type Tracing struct {
	Events, State *ebpf.Map
	// Source identifies the machine in an event's header.
	Source uint32
}

// Tracer is a kernel.Machine that collects what programs report about a probe.
// The datapath cannot be loaded into any other.
type Tracer interface {
	Tracing() Tracing
	// ReplaceFilter attaches a TC filter. Unlike a use of Netlink, it does not make the
	// machine read all its links again, which each new pod would otherwise pay for.
	ReplaceFilter(filter netlink.Filter) error
}

// Reporter is a kernel.Resident whose programs write to Tracing.Events.
type Reporter interface {
	// Report decodes what follows an event's header. It leaves Place empty.
	Report(event []byte) kernel.Hop
}

// Pump is a kernel.Resident that carries packets in user space.
type Pump interface {
	// Descriptors become readable when there is something to carry. The set
	// must not change.
	Descriptors() []int
	// Pump carries all that is waiting, without blocking. It calls note for
	// what it does with a packet, before passing the packet on.
	Pump(note func(kernel.Hop)) error
}

// ESPEngine is a Pump that can stand in for kernel XFRM. It reads copies of arriving ESP, so
// while it does, what a kernel that has ESP makes of the originals is no packet's fate.
type ESPEngine interface {
	TakesESP() bool
}
