package runner

import (
	"cmp"
	"fmt"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/oracle"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// withAddresses fills in the addresses that a node object leaves open.
func withAddresses(o *seam.Object, n *world.Node) *seam.Object {
	return seam.WithSpec(o, seam.NodeSpec(n.AddressesFor(o)))
}

// registration returns a new node object with what the machine's kubelet knows.
func registration(o *seam.Object, n *world.Node) *seam.Object {
	if mtu := n.Host.UplinkMTU(); mtu != kernel.UplinkMTU && seam.Spec[seam.NodeLink](o).MTU == 0 {
		o = seam.WithSpec(o, seam.NodeLink{MTU: mtu})
	}
	chosen := seam.Spec[seam.NodeRanges](o)
	n.Ranges = seam.NodeRanges{PodCIDR: cmp.Or(chosen.PodCIDR, n.Ranges.PodCIDR), PodCIDRv6: cmp.Or(chosen.PodCIDRv6, n.Ranges.PodCIDRv6)}
	if n.Ranges != chosen {
		o = seam.WithSpec(o, n.Ranges)
	}
	return seam.WithStatus(withAddresses(o, n), seam.NodeStatus{Machine: n.Number()})
}

// admitNode finds or makes the machine for a new node object. machine is the name that a
// running one has had so far, or "".
func (r *Run) admitNode(o *seam.Object, machine string) (*seam.Object, error) {
	if machine != "" {
		if err := r.rename(machine, o.Name); err != nil {
			return nil, err
		}
	}
	if kept := r.world.Machine(o.Name); kept != nil {
		r.oracle.Disturb(oracle.BeyondNode, kept)
		return registration(o, kept), nil
	}
	n, err := r.world.AddNode(o)
	if err != nil {
		return nil, err
	}
	r.oracle.Disturb(oracle.BeyondNode, n.Clashes()...)
	return registration(o, n), r.boot(n)
}

// rename restarts a machine's kubelet and agent under a new name. The kubelet then finds
// no pod that is bound to it, and tears down those that it ran. Their objects stay.
func (r *Run) rename(old, name string) error {
	n, err := r.world.ExistingMachine(old)
	if err != nil {
		return err
	}
	if r.world.Machine(name) != nil {
		return fmt.Errorf("node/%s has a machine of its own, which was kept", name)
	}
	r.control.StopNode(n)
	r.control.RemoveNode(n)
	r.dropPodsOn(n)
	if err := n.Rename(name); err != nil {
		return err
	}
	r.control.StartNode(n)
	return nil
}

func (r *Run) dropPodsOn(n *world.Node) {
	for _, o := range r.podsOf(n.Name()) {
		if p := r.world.FindPod(o.Name); p != nil && p.Node == n.Name() {
			r.kubelet.dropPod(p, r.trace.Cause)
		}
	}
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
	o, n := r.world.Get(seam.KindNode, name), r.world.Machine(name)
	deletion, registered := r.registered[name]
	switch {
	case o == nil && registered:
		delete(r.registered, name)
		return r.unregister(name, deletion)
	case o == nil || n == nil:
		return nil
	case !registered:
		r.registered[name] = scenario.NodeDeletion{KeepPods: r.world.Scenario.Defaults().KeepPods}
		r.cancelCollection(name)
	}
	if err := r.syncMTU(n, o); err != nil {
		return err
	}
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
// machine, if it has one, unless the step keeps them.
func (r *Run) unregister(name string, d scenario.NodeDeletion) error {
	n := r.world.Machine(name)
	removed := n != nil && !d.KeepMachine
	if removed {
		r.control.StopNode(n)
		r.kubelet.powerOff(n, false)
	} else if n != nil {
		r.oracle.Disturb(oracle.BeyondNode, n)
	}
	if d.KeepPods {
		r.scheduleCollection(name)
	} else {
		for _, o := range r.podsOf(name) {
			r.control.Writer().Remove(o)
		}
	}
	if !removed {
		return nil
	}
	r.dropPodsOn(n)
	r.control.RemoveNode(n)
	return n.Remove()
}

func (r *Run) reboot(n *world.Node, del bool) error {
	r.kubelet.markPodsOn(n)
	r.control.StopNode(n)
	r.kubelet.powerOff(n, del)
	if err := n.Wipe(); err != nil {
		return fmt.Errorf("reboot node/%s: %w", n.Name(), err)
	}
	return r.boot(n)
}
