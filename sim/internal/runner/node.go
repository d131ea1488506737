package runner

import (
	"cmp"
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// node is a machine. It implements sim.Node.
type node struct {
	run       *Run
	name      string
	number    int
	machine   *cluster.Machine
	addresses kernel.Addresses
	tables    map[string]*nodeTable
	sandboxes []*sandbox
	// uid is that of the node's object, and empty once that is gone.
	uid string
	// keep leaves the machine running when the object goes.
	keep bool
	cut  bool
	// tampered is the event of a tamper step that no sweep has followed yet.
	tampered int
}

type nodeTable struct {
	table.Handle
	target  string
	version int64
}

func (n *node) Name() string            { return n.name }
func (n *node) Number() int             { return n.number }
func (n *node) Object() *seam.Object    { return n.run.Get(seam.KindNode, n.name) }
func (n *node) Machine() kernel.Machine { return n.machine }
func (n *node) Tampered() bool          { return n.tampered != 0 }

func (n *node) Version(name string) int64 {
	if t := n.tables[name]; t != nil {
		return t.version
	}
	return 0
}

func (n *node) OpenTable(name string, into any) error {
	t := n.tables[name]
	if t == nil {
		return errNoTable
	}
	return t.Bind(into, nil)
}

func (n *node) agent() *process { return n.run.process(agentPrefix + n.name) }

// wrote gives tables versions that no table has had before.
func (n *node) wrote(names ...string) {
	for _, name := range names {
		n.run.traffic.tableWrites++
		n.tables[name].version = n.run.traffic.tableWrites
	}
}

// defaultAddresses are those of the Nth node.
func defaultAddresses(n int) kernel.Addresses {
	hi, lo := byte(n>>8), byte(n)
	return kernel.Addresses{
		IP:       netip.AddrFrom4([4]byte{198, 18, hi, lo}),
		IPv6:     netip.AddrFrom16([16]byte{0x20, 0x01, 0x0d, 0xb8, 14: hi, 15: lo}),
		RouterIP: netip.AddrFrom4([4]byte{198, 19, hi, lo}),
	}
}

func addressesOf(o *seam.Object, fallback kernel.Addresses) kernel.Addresses {
	spec := seam.Spec[seam.NodeSpec](o)
	return kernel.Addresses{IP: cmp.Or(spec.IP, fallback.IP), IPv6: cmp.Or(spec.IPv6, fallback.IPv6), RouterIP: cmp.Or(spec.RouterIP, fallback.RouterIP)}
}

func withAddresses(o *seam.Object, a kernel.Addresses) *seam.Object {
	return seam.WithSpec(o, seam.NodeSpec{IP: a.IP, IPv6: a.IPv6, RouterIP: a.RouterIP})
}

// admitNode finds or makes the machine for a new node, and gives the object its addresses.
func (r *Run) admitNode(o *seam.Object) (*seam.Object, error) {
	if n := r.nodes.get(o.Name); n != nil {
		n.keep = false
		return withAddresses(o, addressesOf(o, n.addresses)), nil
	}
	r.nodesMade++
	n := &node{run: r, name: o.Name, number: r.nodesMade, tables: map[string]*nodeTable{}}
	n.addresses = addressesOf(o, defaultAddresses(n.number))
	var err error
	if n.machine, err = r.Lab.Cluster.AddMachine(n.name, n.addresses); err != nil {
		return nil, fmt.Errorf("make node/%s: %w", n.name, err)
	}
	r.nodes.add(n.name, n)
	r.nodeList = nil
	if err := n.openTables(); err != nil {
		return nil, err
	}
	r.disturbClashes(n)
	return withAddresses(o, n.addresses), r.boot(n)
}

func (n *node) openTables() error {
	language := n.run.Scenario.Language
	for _, name := range language.TableNames() {
		handle, err := language.Tables[name].Open(n.machine)
		if err != nil {
			return fmt.Errorf("open table %s of node/%s: %w", name, n.name, err)
		}
		n.tables[name] = &nodeTable{Handle: handle, target: "table/" + name}
	}
	return nil
}

func (r *Run) boot(n *node) error {
	r.generation++
	n.tampered = 0
	r.record(trace.Event{Cause: r.cause, Actor: trace.Scenario, Node: n.name, Type: trace.Boot, Target: "api/node", Key: n.name})
	n.wrote(r.Scenario.Language.TableNames()...)
	for _, s := range r.systems {
		if s.Boot != nil {
			if err := s.Boot(r, n.machine); err != nil {
				return fmt.Errorf("boot node/%s: %s: %w", n.name, s.Name, err)
			}
		}
	}
	r.start(n.agent())
	return nil
}

// syncNode makes a machine follow its object.
func (r *Run) syncNode(name string) error {
	n := r.nodes.get(name)
	if n == nil {
		return nil
	}
	o := n.Object()
	if o == nil {
		return r.nodeGone(n)
	}
	n.uid = o.UID
	addresses := addressesOf(o, n.addresses)
	if addresses == n.addresses {
		return nil
	}
	r.generation++
	n.addresses = addresses
	r.disturbNode(n)
	r.disturbClashes(n)
	for _, sb := range n.sandboxes {
		r.kubelet.mark(sb.pod.Kind, sb.pod.Name)
	}
	return n.machine.SetAddresses(addresses)
}

func (r *Run) nodeGone(n *node) error {
	if n.uid == "" {
		return nil
	}
	n.uid = ""
	if !n.keep {
		r.powerOff(n)
	}
	for _, o := range r.List(seam.KindPod) {
		if seam.Spec[seam.PodSpec](o).Node == n.name {
			r.store.Remove(o)
		}
	}
	if n.keep {
		return nil
	}
	clear(n.agent().holds)
	r.nodes.remove(n.name)
	r.nodeList = nil
	return r.Lab.Cluster.RemoveMachine(n.machine)
}

// powerOff ends the agent, and every sandbox with no DEL.
func (r *Run) powerOff(n *node) {
	r.generation++
	r.stop(n.agent())
	for _, sb := range slices.Clone(n.sandboxes) {
		r.forget(sb)
	}
}

func (r *Run) reboot(n *node) error {
	for _, sb := range n.sandboxes {
		r.kubelet.mark(sb.pod.Kind, sb.pod.Name)
	}
	r.powerOff(n)
	if err := n.wipe(); err != nil {
		return fmt.Errorf("reboot node/%s: %w", n.name, err)
	}
	return r.boot(n)
}

// wipe replaces a machine that outside code has changed in ways unknown.
func (n *node) wipe() error {
	if !n.machine.Tainted() {
		return n.machine.Reboot()
	}
	fresh, err := n.run.Lab.Cluster.Replace(n.machine)
	if err != nil {
		return err
	}
	n.machine = fresh
	return errors.Join(fresh.SetCut(n.cut), n.openTables())
}

func (r *Run) setCut(n *node, cut bool) error {
	n.cut = cut
	r.disturbNode(n)
	return n.machine.SetCut(cut)
}

// clashes returns the other machines that claim one of n's addresses.
func (r *Run) clashes(n *node) (others []*node) {
	mine := []netip.Addr{n.addresses.IP, n.addresses.IPv6, n.addresses.RouterIP}
	for _, o := range r.nodes.values() {
		a := o.addresses
		if o != n && (slices.Contains(mine, a.IP) || slices.Contains(mine, a.IPv6) || slices.Contains(mine, a.RouterIP)) {
			others = append(others, o)
		}
	}
	return others
}

func (r *Run) disturbClashes(n *node) {
	for _, other := range r.clashes(n) {
		r.disturbNode(other)
	}
}

func (r *Run) disturbNode(n *node) {
	for _, sb := range n.sandboxes {
		sb.disturbed = len(r.events)
	}
}
