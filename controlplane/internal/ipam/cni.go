package ipam

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	vpcapi "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Add takes the lease before it writes anything, so a call that fails or dies
// leaves the next one the same addresses.
func (a *agent) Add(call seam.Call) error {
	if vpcapi.InVPC(call.Pod) {
		if seam.Spec[PodSpec](call.Pod).Pool != "" {
			return &seam.WaitError{Reason: PoolAndVPC}
		}
		return nil
	}
	return a.locked(func() error {
		if _, leased := a.leases[call.Sandbox]; !leased {
			if err := a.lease(call); err != nil {
				return err
			}
		}
		lease := a.leases[call.Sandbox]
		err := a.links.Put(kernel.LinkKey{Name: call.Sandbox}, lease)
		if errors.Is(err, seam.ErrNotFound) {
			// A late call, for a sandbox that is gone.
			err = errors.Join(err, a.release(call.Sandbox))
		}
		if err != nil {
			return fmt.Errorf("add link %s: %w", call.Sandbox, err)
		}
		for _, addr := range addresses(lease) {
			if err := a.localPods.Put(datapath.AddrKey{IP: addr}, datapath.LocalPod{Link: call.Sandbox}); err != nil {
				return fmt.Errorf("deliver %s to %s: %w", addr, call.Sandbox, err)
			}
		}
		if err = a.confirm(call, lease); err == nil {
			delete(a.halfAdded, call.Sandbox)
		}
		return err
	})
}

// confirm is the last thing that ADD does. The operator keeps a deleted node's blocks only
// for the pods that were running, so no other may start in one.
func (a *agent) confirm(call seam.Call, lease kernel.Link) error {
	if !a.config.PodsOutliveNodes || seam.Status[seam.PodStatus](call.Pod).Phase == seam.Running {
		return nil
	}
	node, err := a.Client().Get(seam.KindNode, a.Node())
	if err != nil {
		return fmt.Errorf("confirm the addresses of %s: %w", call.Sandbox, err)
	}
	held := seam.Status[NodeStatus](node).Blocks[PoolOf(call.Pod)]
	for _, addr := range addresses(lease) {
		if !slices.ContainsFunc(held, func(block netip.Prefix) bool { return block.Contains(addr) }) {
			return fmt.Errorf("confirm %s for %s: the node has lost its block", addr, call.Sandbox)
		}
	}
	return nil
}

// lease gives the sandbox its addresses, or else asks the operator for more.
// The call asks for itself because the agent may be paused or behind.
func (a *agent) lease(call seam.Call) error {
	name := PoolOf(call.Pod)
	pool, err := a.Client().Get(KindPool, name)
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("read pool/%s: %w", name, err)
	}
	var reason string
	_, err = seam.Mutate(a.Client(), seam.KindNode, a.Node(), func(node *seam.Object) *seam.Object {
		var link kernel.Link
		if link, reason = a.choose(call.Pod, pool, seam.Status[NodeStatus](node)); reason != "" {
			if a.pending[call.Sandbox] != name {
				a.pending[call.Sandbox], a.adjusted = name, nil
			}
			return a.adjust(node)
		}
		a.leases[call.Sandbox], a.halfAdded[call.Sandbox] = link, true
		a.used.add(link, 1)
		delete(a.pending, call.Sandbox)
		a.review()
		return nil
	})
	switch {
	case err != nil:
		return fmt.Errorf("get addresses of pool/%s: %w", name, err)
	case reason != "":
		return &seam.WaitError{Reason: reason}
	}
	return nil
}

// choose finds an address of each of the pool's families, or says why the pod must wait.
func (a *agent) choose(pod, pool *seam.Object, node NodeStatus) (link kernel.Link, reason string) {
	status := seam.Status[PoolStatus](pool)
	if !status.Serving() {
		if pool != nil && status.Reason == "" {
			return link, AwaitingBlock
		}
		return link, UnknownPool
	}
	spec := seam.Spec[vpcapi.PodSpec](pod)
	addrs := [2]netip.Addr{spec.IP, spec.IPv6}
	for f, r := range status.Accepted.Ranges() {
		wanted := addrs[f]
		if r.MaskSize == 0 && !wanted.IsValid() {
			continue
		}
		serving := node.serving(pool.Name, blocks.Family(f))
		addrs[f] = a.used.freeAddress(serving, wanted)
		switch {
		case addrs[f].IsValid():
		case wanted.IsValid() && (len(serving) > 0 || r.MaskSize == 0):
			return link, AddressUnavailable
		case node.exhausted(pool.Name):
			return link, PoolExhausted
		default:
			return link, AwaitingBlock
		}
	}
	return kernel.Link{Type: spec.Interface, IP: addrs[blocks.IPv4], IPv6: addrs[blocks.IPv6]}, ""
}

func (a *agent) Del(call seam.Call) error {
	if vpcapi.InVPC(call.Pod) {
		return nil
	}
	return a.locked(func() error {
		if err := a.undeliver(call.Sandbox); err != nil {
			return err
		}
		// The lease outlasts the link, from which a restarted agent would restore it.
		if err := a.links.Delete(kernel.LinkKey{Name: call.Sandbox}); err != nil {
			return fmt.Errorf("delete link %s: %w", call.Sandbox, err)
		}
		a.forget(call.Sandbox)
		return nil
	})
}

// release frees the addresses of a sandbox that no pod owns, and so no restart restores.
func (a *agent) release(sandbox string) error {
	if err := a.undeliver(sandbox); err != nil {
		return err
	}
	a.forget(sandbox)
	return nil
}

func (a *agent) undeliver(sandbox string) error {
	for _, addr := range addresses(a.leases[sandbox]) {
		if err := a.localPods.Delete(datapath.AddrKey{IP: addr}); err != nil {
			return fmt.Errorf("release %s of %s: %w", addr, sandbox, err)
		}
	}
	return nil
}

func (a *agent) forget(sandbox string) {
	a.used.add(a.leases[sandbox], -1)
	delete(a.leases, sandbox)
	delete(a.halfAdded, sandbox)
	delete(a.pending, sandbox)
	a.review()
}

func (a *agent) Check(call seam.Call) error {
	if vpcapi.InVPC(call.Pod) {
		return nil
	}
	return a.locked(func() error {
		lease, leased := a.leases[call.Sandbox]
		if !leased {
			return fmt.Errorf("check %s: it has no address", call.Sandbox)
		}
		link, err := a.links.Get(kernel.LinkKey{Name: call.Sandbox})
		if err != nil {
			return fmt.Errorf("check link %s: %w", call.Sandbox, err)
		}
		if !sameAddresses(link, lease) {
			return fmt.Errorf("check link %s: it has %v, not %v", call.Sandbox, addresses(link), addresses(lease))
		}
		for _, addr := range addresses(lease) {
			row, err := a.localPods.Get(datapath.AddrKey{IP: addr})
			if err != nil {
				return fmt.Errorf("check delivery of %s: %w", addr, err)
			}
			if row.Link != call.Sandbox {
				return fmt.Errorf("check delivery of %s: it goes to %s, not %s", addr, row.Link, call.Sandbox)
			}
		}
		return nil
	})
}

func sameAddresses(a, b kernel.Link) bool { return a.IP == b.IP && a.IPv6 == b.IPv6 }
