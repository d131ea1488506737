package apps

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	bpf "github.com/netchurn/netchurn/bpf/apps"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/tc"
)

const (
	chainStages   = 16
	chainPriority = datapath.Priority / 2
)

// chain is bpf/apps/chain, filled.
type chain struct {
	Chain  *ebpf.Program `ebpf:"chain"`
	Stages *ebpf.Map     `ebpf:"stages"`
	pins   pins
}

func (n *Node) newChain(members []*attachment) (*chain, error) {
	if len(members) > chainStages {
		return nil, fmt.Errorf("all %d TC slots of the hook are taken", chainStages)
	}
	spec, err := configured(bpf.Chain, "stages_used", chainStages, members)
	if err != nil {
		return nil, err
	}
	c := &chain{pins: n.newPins("chain")}
	if err := spec.LoadAndAssign(c, nil); err != nil {
		return nil, fmt.Errorf("load a chain: %w", err)
	}
	// The kernel empties a program array that is neither open nor pinned.
	err = c.pins.add("stages", c.Stages)
	for i, a := range members {
		err = errors.Join(err, c.Stages.Put(uint32(i), a.program))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("fill a chain: %w", err), c.close())
	}
	return c, nil
}

// configured tells a copy of a chain or a dispatcher about its members.
func configured(object bpf.Object, used string, slots int, members []*attachment) (*ebpf.CollectionSpec, error) {
	spec, err := object()
	if err != nil {
		return nil, err
	}
	masks := make([]uint32, slots)
	for i, a := range members {
		masks[i] = a.proceed
	}
	return spec, errors.Join(spec.Variables[used].Set(uint32(len(members))), spec.Variables["proceed_on"].Set(masks))
}

func (c *chain) close() error {
	if c == nil {
		return nil
	}
	return errors.Join(c.pins.remove(), c.Chain.Close(), c.Stages.Close())
}

// awaitPackets returns once no packet is inside a program that has been replaced,
// which can then be taken apart.
func awaitPackets() {
	const global = 1
	// A kernel that refuses leaves a window of one packet's run.
	_, _, _ = unix.Syscall(unix.SYS_MEMBARRIER, global, 0, 0)
}

// tcHook is one clsact filter, which runs a chain.
type tcHook struct {
	node    *Node
	site    site
	ingress bool
	// netlink is the hook's own, since a sandbox's is gone before its link is known to be.
	netlink *netlink.Handle
	chain   *chain
}

func (h *tcHook) filter() *netlink.BpfFilter {
	attrs := netlink.FilterAttrs{LinkIndex: h.site.index, Parent: netlink.HANDLE_MIN_EGRESS, Handle: 1, Priority: chainPriority, Protocol: unix.ETH_P_ALL}
	if h.ingress {
		attrs.Parent = netlink.HANDLE_MIN_INGRESS
	}
	return &netlink.BpfFilter{FilterAttrs: attrs, Fd: -1, Name: "applications", DirectAction: true}
}

func (h *tcHook) set(members []*attachment) error {
	if len(members) == 0 {
		return h.remove()
	}
	next, err := h.node.newChain(members)
	if err != nil {
		return err
	}
	old := h.chain
	if err := h.install(next); err != nil {
		if old == nil && h.netlink != nil {
			h.netlink.Close()
		}
		return errors.Join(err, next.close())
	}
	if h.chain = next; old != nil {
		awaitPackets()
	}
	return old.close()
}

func (h *tcHook) install(c *chain) error {
	if h.netlink == nil {
		err := h.site.ns.Do(func() (err error) {
			h.netlink, err = netlink.NewHandle(unix.NETLINK_ROUTE)
			return err
		})
		if err != nil {
			return fmt.Errorf("open a netlink socket: %w", err)
		}
		err = h.netlink.QdiscAdd(tc.Clsact(h.site.index))
		if err != nil && !errors.Is(err, unix.EEXIST) {
			return fmt.Errorf("add clsact: %w", err)
		}
	}
	if err := h.checkQdisc(); err != nil {
		return err
	}
	filter := h.filter()
	filter.Fd = c.Chain.FD()
	return h.netlink.FilterReplace(filter)
}

// checkQdisc refuses an egress filter to an ingress qdisc, which would run it on ingress.
func (h *tcHook) checkQdisc() error {
	if h.ingress {
		return nil
	}
	found, err := tc.HasIngressQdisc(h.netlink, h.site.index)
	if found {
		return errors.New("the interface has an ingress qdisc, which has no egress hook: use tcx")
	}
	return err
}

func (h *tcHook) remove() error {
	filter := h.filter()
	filter.Handle = 0
	// The filter may have gone already: alone, with its qdisc, or with its interface.
	if err := h.netlink.FilterDel(filter); err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.EINVAL) && !errors.Is(err, unix.ENODEV) {
		return err
	}
	h.netlink.Close()
	return h.chain.close()
}

func (h *tcHook) audit(members []*attachment) error {
	filters, err := h.netlink.FilterList(&netlink.Dummy{LinkAttrs: netlink.LinkAttrs{Index: h.site.index}}, h.filter().Parent)
	if err != nil {
		return err
	}
	id, err := programID(h.chain.Chain)
	if err != nil {
		return err
	}
	var running []ebpf.ProgramID
	if slices.ContainsFunc(filters, func(f netlink.Filter) bool { b, ok := f.(*netlink.BpfFilter); return ok && b.Id == int(id) }) {
		for stage := range uint32(chainStages) {
			if h.chain.Stages.Lookup(stage, (*uint32)(&id)) == nil {
				running = append(running, id)
			}
		}
	}
	return compare(running, members)
}

func (h *tcHook) pinned() []*pins { return []*pins{&h.chain.pins} }
