package world

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Node is a machine of the cluster. It implements sim.Node.
type Node struct {
	// Host is the machine in the lab. A reboot may replace it.
	Host *cluster.Machine
	// Sandboxes are those on the machine, oldest first.
	Sandboxes []*Sandbox
	// NotRunning are those of Sandboxes that wait for an ADD or a DEL, oldest first.
	NotRunning []*Sandbox
	// KubeletBehind means that the kubelet has work that waits for the API.
	KubeletBehind bool
	// TamperedAt is the event of a tamper step, or of a flap that cost the node a row,
	// that no sweep has followed yet; or 0.
	TamperedAt int
	// OnlyFlapped means that no tamper step is among those.
	OnlyFlapped bool
	// Ranges are those with which the machine last registered.
	Ranges seam.NodeRanges

	world     *World
	name      string
	number    int
	addresses kernel.Addresses
	tables    map[string]*nodeTable
	cuts      cuts
	writes    writeTimes
	// podLinks is the table links as processes have it.
	podLinks table.Handle
	// programsSeen and changesSeen are the machine's counts when versions last followed them.
	programsSeen, changesSeen int64
}

func (n *Node) Name() string                { return n.name }
func (n *Node) Number() int                 { return n.number }
func (n *Node) Object() *seam.Object        { return n.world.Get(seam.KindNode, n.name) }
func (n *Node) Machine() kernel.Machine     { return n.Host }
func (n *Node) Tampered() bool              { return n.TamperedAt != 0 }
func (n *Node) Addresses() kernel.Addresses { return n.addresses }

// PodCIDRs are the ranges with which the machine last registered, or else its defaults.
func (n *Node) PodCIDRs() (ipv4, ipv6 netip.Prefix) {
	ipv4, ipv6 = DefaultPodCIDRs(n.number)
	return cmp.Or(n.Ranges.PodCIDR, ipv4), cmp.Or(n.Ranges.PodCIDRv6, ipv6)
}

// DefaultPodCIDRs are those of the Nth node: 10.0.N.0/24 and fd00:0:0:N::/64.
func DefaultPodCIDRs(n int) (ipv4, ipv6 netip.Prefix) {
	hi, lo := byte(n>>8), byte(n)
	return netip.PrefixFrom(netip.AddrFrom4([4]byte{10, hi, lo, 0}), 24), netip.PrefixFrom(netip.AddrFrom16([16]byte{0xfd, 6: hi, 7: lo}), 64)
}

// Machines returns all nodes, in name order.
func (w *World) Machines() []*Node { return w.nodes.Values() }

// Machine returns nil if there is no such node.
func (w *World) Machine(name string) *Node { return w.nodes.Get(name) }

// ExistingMachine is like Machine, with an error for a step that names a missing node.
func (w *World) ExistingMachine(name string) (*Node, error) {
	if n := w.Machine(name); n != nil {
		return n, nil
	}
	if w.Get(seam.KindNode, name) != nil {
		return nil, fmt.Errorf("node/%s has no machine", name)
	}
	return nil, fmt.Errorf("node/%s does not exist", name)
}

func (w *World) Nodes() []sim.Node {
	if w.nodeList == nil {
		for _, n := range w.nodes.Values() {
			w.nodeList = append(w.nodeList, n)
		}
	}
	return w.nodeList
}

func (w *World) Node(name string) sim.Node {
	if n := w.Machine(name); n != nil {
		return n
	}
	return nil
}

// AddNode makes the machine for a node object. The addresses that the object leaves
// open follow from the machine's number.
func (w *World) AddNode(o *seam.Object) (_ *Node, err error) {
	w.nodesMade++
	n := &Node{world: w, name: o.Name, number: w.nodesMade, tables: map[string]*nodeTable{}, addresses: cluster.NumberedAddresses(w.nodesMade)}
	n.addresses = n.AddressesFor(o)
	if n.Host, err = w.Lab.Cluster.AddMachine(n.name, n.addresses); err != nil {
		return nil, fmt.Errorf("make node/%s: %w", n.name, err)
	}
	if slices.ContainsFunc(w.Systems(), func(s sim.System) bool { return s.PodNetwork }) {
		n.Host.ResolveNeighbors()
	}
	w.nodes.Set(n.name, n)
	w.nodeList = nil
	return n, n.openTables()
}

// Remove takes the machine out of the cluster. It must have no sandboxes.
func (n *Node) Remove() error {
	n.world.changes++
	n.noteLost(n.heldRows()...)
	n.world.nodes.Delete(n.name)
	n.world.nodeList = nil
	return errors.Join(n.healPartitions(), n.world.Lab.Cluster.RemoveMachine(n.Host))
}

// Rename gives the running machine a name that no other has.
func (n *Node) Rename(name string) error {
	w := n.world
	w.changes++
	n.noteRename(name)
	w.nodes.Delete(n.name)
	w.formerNames = append(w.formerNames, n.name)
	n.name, w.nodeList = name, nil
	w.nodes.Set(name, n)
	n.bumpVersions(w.Scenario.Language.TableNames()...)
	return n.Host.Rename(name)
}

// NodesWithoutMachine returns the objects that machines have left behind by taking a new name.
func (w *World) NodesWithoutMachine() (nodes []*seam.Object) {
	for _, name := range w.formerNames {
		if o := w.Get(seam.KindNode, name); o != nil && w.Machine(name) == nil && !slices.Contains(nodes, o) {
			nodes = append(nodes, o)
		}
	}
	return nodes
}

// Wipe empties the machine's kernel, as a reboot does. A machine that a user's
// program has changed in ways unknown is replaced by a new one.
func (n *Node) Wipe() error {
	if !n.Host.Tainted() {
		return n.Host.Reboot()
	}
	fresh, err := n.world.Lab.Cluster.Replace(n.Host)
	if err != nil {
		return err
	}
	n.Host = fresh
	return errors.Join(n.restoreCuts(), n.openTables())
}

// Boot lets each system prepare a machine that is new or has been wiped.
func (n *Node) Boot() error {
	w := n.world
	w.changes++
	n.TamperedAt = 0
	w.Trace.Record(trace.Event{Cause: w.Trace.Cause, Actor: ref.Scenario, Node: n.name, Type: trace.Boot, Target: ref.API(seam.KindNode), Key: n.name})
	n.noteLost(n.heldRows()...)
	n.bumpVersions(w.Scenario.Language.TableNames()...)
	for _, s := range w.Systems() {
		if s.Boot != nil {
			if err := s.Boot(w, n.Host); err != nil {
				return fmt.Errorf("boot node/%s: %s: %w", n.name, s.Name, err)
			}
		}
	}
	return nil
}

// AddressesFor returns the addresses of a node object, with the machine's own for
// those that the object leaves open.
func (n *Node) AddressesFor(o *seam.Object) kernel.Addresses {
	spec, has := seam.Spec[seam.NodeSpec](o), n.addresses
	return kernel.Addresses{IP: cmp.Or(spec.IP, has.IP), IPv6: cmp.Or(spec.IPv6, has.IPv6), RouterIP: cmp.Or(spec.RouterIP, has.RouterIP)}
}

// SetAddresses renumbers the machine.
func (n *Node) SetAddresses(addresses kernel.Addresses) error {
	n.world.changes++
	n.addresses = addresses
	return n.Host.SetAddresses(addresses)
}

// Clashes returns the other machines that have one of this one's addresses.
func (n *Node) Clashes() (others []*Node) {
	mine := []netip.Addr{n.addresses.IP, n.addresses.IPv6, n.addresses.RouterIP}
	for _, o := range n.world.Machines() {
		a := o.addresses
		if o != n && (slices.Contains(mine, a.IP) || slices.Contains(mine, a.IPv6) || slices.Contains(mine, a.RouterIP)) {
			others = append(others, o)
		}
	}
	return others
}
