package runner

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// withAddresses fills in the addresses that a node object leaves open.
func withAddresses(o *seam.Object, n *world.Node) *seam.Object {
	return seam.WithSpec(o, seam.NodeSpec(n.AddressesFor(o)))
}

// admitNode finds or makes the machine for a new node object.
func (r *Run) admitNode(o *seam.Object) (*seam.Object, error) {
	if kept := r.world.Machine(o.Name); kept != nil {
		kept.Keep = false
		return withAddresses(o, kept), nil
	}
	n, err := r.world.AddNode(o)
	if err != nil {
		return nil, err
	}
	r.oracle.Disturb(oracle.BeyondNode, n.Clashes()...)
	return withAddresses(o, n), r.boot(n)
}

func (r *Run) boot(n *world.Node) error {
	if err := n.Boot(); err != nil {
		return err
	}
	r.control.StartNode(n)
	return nil
}

// syncNode makes a machine follow its object.
func (r *Run) syncNode(name string) error {
	n := r.world.Machine(name)
	if n == nil {
		return nil
	}
	o := n.Object()
	if o == nil {
		return r.unregister(n)
	}
	n.Registered = true
	addresses := n.AddressesFor(o)
	if addresses == n.Addresses() {
		return nil
	}
	err := n.SetAddresses(addresses)
	r.oracle.Disturb(oracle.BeyondNode, append(n.Clashes(), n)...)
	r.kubelet.markPodsOn(n)
	return err
}

// unregister follows the deletion of a node object. Its pods go, and so does the
// machine, unless the step keeps it.
func (r *Run) unregister(n *world.Node) error {
	if !n.Registered {
		return nil
	}
	n.Registered = false
	if !n.Keep {
		r.powerOff(n)
	}
	for _, o := range r.world.List(seam.KindPod) {
		if seam.Spec[seam.PodSpec](o).Node == n.Name() {
			r.control.Writer().Remove(o)
		}
	}
	if n.Keep {
		return nil
	}
	r.control.RemoveNode(n)
	return n.Remove()
}

// powerOff ends the node's processes, and every sandbox with no DEL.
func (r *Run) powerOff(n *world.Node) {
	r.control.StopNode(n)
	for _, sb := range slices.Clone(n.Sandboxes) {
		r.kubelet.calls[sb].forget()
	}
}

func (r *Run) applyToMachine(m *scenario.Machine) error {
	n, err := r.world.ExistingMachine(m.Node)
	if err != nil {
		return err
	}
	if m.Type != scenario.Reboot {
		return n.SetCut(m.Type == scenario.Cut)
	}
	r.kubelet.markPodsOn(n)
	r.powerOff(n)
	if err := n.Wipe(); err != nil {
		return fmt.Errorf("reboot node/%s: %w", n.Name(), err)
	}
	return r.boot(n)
}
