package sim

import (
	"net/netip"
	"reflect"
	"time"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// World is the engine's ground truth. Reading it is never counted, traced or
// delayed. Slices that it returns are in name order, and must not be changed.
type World interface {
	Settings() Settings
	Now() time.Duration

	// Get returns an object of the API store, or nil.
	Get(kind, name string) *seam.Object
	List(kind string) []*seam.Object
	// Version changes whenever an object of the kind does.
	Version(kind string) int64

	// Nodes are the machines, including those kept after their object was deleted. A
	// machine that takes a new name leaves an object that has none.
	Nodes() []Node
	// Node returns nil if there is no such machine.
	Node(name string) Node
	// Pods are those that run or wait to. An object may be left of a pod that has
	// finished, is being torn down, or has lost its machine.
	Pods() []*Pod
	// Pod returns nil if there is no such pod.
	Pod(name string) *Pod

	// CaughtUp reports whether a process (operator, agent/NODE or cni/POD) is
	// running and can reach the API, with nothing held, paused, blocked or waiting for a retry.
	CaughtUp(process string) bool
	// Informed reports whether the process has been given every event of a kind.
	Informed(process, kind string) bool
	// Calm reports whether every process is caught up, no link is cut, and no
	// node is tampered with or without its machine.
	Calm() bool

	// Resolve turns an address as scenarios write it into one of the family, 4 or 6.
	Resolve(addr Address, family int) (netip.Addr, error)
	// Probe is the latest probe, or nil.
	Probe() *Probe
	// State returns a pointer to the run's one value of a type. Call State instead.
	State(t reflect.Type) reflect.Value
}

// State returns the run's one value of type T, which starts as the zero value.
// If *T is an io.Closer, it is closed when the run ends.
func State[T any](w World) *T {
	state, _ := reflect.TypeAssert[*T](w.State(reflect.TypeFor[T]()))
	return state
}

// Node is a machine of the cluster. Its tables read the kernel directly.
type Node interface {
	seam.TableSource
	Name() string
	// Number is N for the Nth node created.
	Number() int
	// Object is nil for a machine that was kept after its node was deleted.
	Object() *seam.Object
	Machine() kernel.Machine
	// Version changes whenever the table is written or the machine reboots, and
	// is never the same for two machines. It lets an invariant skip what it has
	// already checked.
	Version(table string) int64
	// Tampered is true from a tamper step, or a flap that cost the node a row, until the
	// agent next finishes its sweeps.
	Tampered() bool
}

// Pod is what really runs for a pod object.
type Pod struct {
	Name   string
	Node   string
	Object *seam.Object
	// Sandbox is the current sandbox, and the name of its link.
	Sandbox string
	// Running means that ADD succeeded for that sandbox, and no DEL has begun.
	Running bool
	// IP and IPv6 are what the sandbox holds, while Running.
	IP, IPv6 netip.Addr
	// Network is empty for the cluster network.
	Network string
}

// Addr returns the pod's address of the family, 4 or 6.
func (p *Pod) Addr(family int) netip.Addr {
	if family == 6 {
		return p.IPv6
	}
	return p.IP
}

// Probe is one packet and its fate.
type Probe struct {
	// From is nil for a packet from the internet or a node, and for an injected one.
	From *Pod
	// FromNode is the node whose own socket sent the packet, if one did.
	FromNode string
	// To is the pod that the packet was meant for, if one was named.
	To *Pod
	// Injected is the node on whose uplink a crafted packet arrived.
	Injected string
	Dst      netip.Addr
	// Protocol is udp, tcp or icmp.
	Protocol string
	Port     uint16
	Fate     *kernel.Fate
	// Calm means that no process on the packet's path has anything to catch up on, and
	// that no node on it is tampered with. What happens elsewhere does not count.
	Calm bool
}
