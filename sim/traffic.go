package sim

import (
	"net/netip"

	"github.com/netchurn/netchurn/kernel"
)

// Traffic tells the engine what should become of packets. Every answer must
// come from the World's ground truth and the specs of objects, not from what
// the control plane under test believes.
type Traffic struct {
	// Network names the pod's network, if it is not the cluster network. Pods
	// of one network should reach each other, and no others.
	Network func(w World, pod *Pod) string
	// Routes are what the underlay should send to which node, besides the
	// nodes' own addresses.
	Routes func(w World) []kernel.UnderlayRoute
	// Holders are the pods behind an external address.
	Holders func(w World, addr netip.Addr) []*Pod
	// WayOut reports whether the pod should reach the internet.
	WayOut func(w World, pod *Pod, family int) bool
	// Destinations are further addresses to probe, such as a load balancer's. The invariant
	// reachable has every pod send to each, whenever the cluster is calm.
	Destinations func(w World) []Destination
	// Via names how a delivered probe travelled, or returns "". Ways lists the
	// names. The engine knows local and plain.
	Via  func(p *Probe) string
	Ways []string
	// Rows names the rows that decided a fate although no hop reports them, on
	// the node where the packet ended. The report shows who last wrote them.
	Rows func(f *kernel.Fate) []kernel.RowRef
	// Tenant names the network to which an injected packet is addressed, for a system
	// that can tell from the frame. No pod of another network may get that packet.
	Tenant func(w World, p *Probe) (network string, known bool)
	// Excuses are the system's reasons for a pending pod or a lost packet.
	Excuses []Excuse
	// ExcusePending and ExcuseDrop are one more Excuse, which has the system's name.
	ExcusePending func(w World, pod *Pod) bool
	ExcuseDrop    func(w World, p *Probe) bool
}

// Destination is an address that stands for some pods.
type Destination struct {
	Addr netip.Addr
	// Protocol is udp if empty, and Port the engine's usual one if 0.
	Protocol string
	Port     uint16
	// Network is that of the pods which send, and is empty for the cluster network.
	Network string
	// Pods are the right receivers. If there are none, nobody may get the packet.
	Pods []*Pod
}

// Excuse is one right reason for a pod to be pending, or for a packet to be lost. The
// trace and the count of a run's packets give its name. Set either function, or both.
type Excuse struct {
	Name    string
	Pending func(w World, pod *Pod) bool
	// Drop should accept only the reasons and places that the cause can bring about.
	Drop func(w World, p *Probe) bool
}

// Paths is a set of the ways on which a pod sends and receives.
type Paths uint8

// The ways, by where the other end is.
const (
	SameNode Paths = 1 << iota
	OtherNodes
	Internet
	AllPaths = SameNode | OtherNodes | Internet
)
