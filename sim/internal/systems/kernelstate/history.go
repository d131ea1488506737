package kernelstate

import (
	"cmp"
	"fmt"
	"maps"
	"net/netip"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/systems/inventory"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// role is what a prefix or a MAC is to its holder.
type role string

const (
	podRange     role = "range"
	address      role = "address"
	linkMAC      role = "MAC"
	objectPrefix role = "prefix"
)

type holding struct {
	role   role
	holder ref.Ref
	// link is the name of the link that has a MAC.
	link string
}

// holdings say who has, or last had, each prefix and MAC. An address is a prefix too.
type holdings struct {
	prefixes map[netip.Prefix]holding
	macs     map[mac]holding
}

func newHoldings() holdings { return holdings{map[netip.Prefix]holding{}, map[mac]holding{}} }

func (h holdings) addAddresses(holder ref.Ref, addrs ...netip.Addr) {
	for _, addr := range addrs {
		if addr.IsValid() {
			h.prefixes[inventory.Host(addr)] = holding{role: address, holder: holder}
		}
	}
}

func (h holdings) addNode(node sim.Node) {
	holder, own := ref.Node(node.Name()), node.Machine().Addresses()
	h.addAddresses(holder, own.IP, own.IPv6, own.RouterIP)
	ipv4, ipv6 := plain.PodCIDRs(node)
	h.prefixes[ipv4], h.prefixes[ipv6] = holding{role: podRange, holder: holder}, holding{role: podRange, holder: holder}
}

// addMachines adds the machines that have a node object, with the MACs of their links and of all sandboxes.
func (h holdings) addMachines(w sim.World) error {
	for _, node := range w.Nodes() {
		if node.Object() == nil {
			continue
		}
		h.addNode(node)
		if err := h.addLinks(ref.Node(node.Name()), node.Machine()); err != nil {
			return err
		}
	}
	return eachSandbox(w, h.addLinks)
}

func (h holdings) addLinks(holder ref.Ref, netns kernel.Netns) error {
	links, err := inventory.Links(netns)
	if err != nil {
		return fmt.Errorf("list the links of %s: %w", holder, err)
	}
	for _, link := range links {
		if a := link.Attrs(); len(a.HardwareAddr) == inventory.MACSize && mac(a.HardwareAddr) != (mac{}) {
			h.macs[mac(a.HardwareAddr)] = holding{linkMAC, holder, a.Name}
		}
	}
	return nil
}

// eachSandbox visits those that are alive, each with its pod.
func eachSandbox(w sim.World, visit func(pod ref.Ref, netns kernel.Netns) error) error {
	for _, node := range w.Nodes() {
		for _, sandbox := range node.(*world.Node).Sandboxes {
			if netns, alive := node.Machine().Sandbox(sandbox.ID); alive {
				if err := visit(ref.Pod(sandbox.Object.Name), netns); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// addOwners leaves a node's range its role, since that decides what else names it.
func (h holdings) addOwners(owners Owners) {
	for prefix, object := range owners {
		switch prefix = prefix.Masked(); {
		case prefix.Bits() <= 0 || prefix.Addr().IsUnspecified() || h.prefixes[prefix].role == podRange:
		case prefix.IsSingleIP():
			h.addAddresses(ref.Parse(object), prefix.Addr())
		default:
			h.prefixes[prefix] = holding{role: objectPrefix, holder: ref.Parse(object)}
		}
	}
}

// history has all that was ever held during a run.
type history struct {
	holdings
	podsSeen int
	// atStart has what the kernel named before the first step, with no object to account for it.
	atStart map[netip.Prefix]bool
}

func (h *history) noteStart(w sim.World, bpfMaps []string, owners Owners) error {
	h.atStart = map[netip.Prefix]bool{}
	for _, node := range w.Nodes() {
		state, err := stateOf(node, bpfMaps)
		if err != nil {
			return fmt.Errorf("search node/%s: %w", node.Name(), err)
		}
		for _, it := range state {
			for _, prefix := range it.prefixes {
				h.atStart[prefix] = owners[prefix] == ""
			}
		}
	}
	return nil
}

// isNobodys reports whether the kernel names a prefix for its own reasons, so that an object
// which mentions it too, as a policy does, is not its holder.
func (h *history) isNobodys(prefix netip.Prefix) bool {
	for held, by := range h.prefixes {
		if by.role == podRange && prefix.IsSingleIP() && (prefix.Addr() == held.Addr() || prefix.Addr() == held.Addr().Next()) {
			return true
		}
	}
	return h.atStart[prefix.Masked()]
}

func historyOf(w sim.World) *history {
	h := sim.State[history](w)
	if h.prefixes == nil {
		h.holdings = newHoldings()
	}
	return h
}

// observe notes the nodes and pods that may be gone again before the step has settled.
func observe(w sim.World, _ string, e seam.Event) {
	switch o := e.Latest(); o.Kind {
	case seam.KindNode:
		if node := w.Node(o.Name); node != nil {
			historyOf(w).addNode(node)
		}
	case seam.KindPod:
		status := seam.Status[seam.PodStatus](o)
		historyOf(w).addAddresses(ref.Pod(o.Name), status.IP, status.IPv6)
	}
}

// remember notes what is held once a step has settled.
func remember(w sim.World, bpfMaps []string, owners Owners) error {
	h := historyOf(w)
	if h.atStart == nil {
		if err := h.noteStart(w, bpfMaps, owners); err != nil {
			return err
		}
	}
	owners = maps.Clone(owners)
	maps.DeleteFunc(owners, func(prefix netip.Prefix, _ string) bool { return h.isNobodys(prefix) })
	h.addOwners(owners)
	var changed []string
	changed, h.podsSeen = sim.ChangedPods(w, h.podsSeen)
	for _, name := range changed {
		if pod := w.Pod(name); pod != nil {
			h.addAddresses(ref.Pod(name), pod.IP, pod.IPv6)
		}
	}
	return h.addMachines(w)
}

// heldNow has what live nodes, pods, sandboxes and objects have.
func heldNow(w sim.World, owners Owners) (holdings, error) {
	h := newHoldings()
	h.addOwners(owners)
	for _, pod := range w.Pods() {
		h.addAddresses(ref.Pod(pod.Name), pod.IP, pod.IPv6)
	}
	err := eachSandbox(w, func(pod ref.Ref, netns kernel.Netns) error {
		addrs, err := inventory.Addresses(netns)
		if err != nil {
			return fmt.Errorf("list the addresses of %s: %w", pod, err)
		}
		for _, a := range addrs {
			h.addAddresses(pod, inventory.Addr(a.IP))
		}
		return nil
	})
	return h, cmp.Or(err, h.addMachines(w))
}

// without returns the holdings that are not among the live ones.
func (h holdings) without(live holdings) holdings {
	gone := holdings{maps.Clone(h.prefixes), maps.Clone(h.macs)}
	for prefix := range live.prefixes {
		delete(gone.prefixes, prefix)
	}
	for m := range live.macs {
		delete(gone.macs, m)
	}
	return gone
}
