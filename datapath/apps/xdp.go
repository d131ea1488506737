package apps

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"

	bpf "github.com/netchurn/netchurn/bpf/apps"
	"github.com/netchurn/netchurn/internal/features"
)

const dispatcherSlots = 10

// pattern is the dispatcher that programs are verified against. It runs nowhere.
// One slot is in use, or the verifier would remove them all as dead code.
var pattern = sync.OnceValues(func() (*ebpf.Program, error) { return loadDispatcher([]*attachment{{}}) })

func slotName(i int) string { return "slot" + strconv.Itoa(i) }

// fitDispatcher makes XDP programs load as replacements of a slot, if the kernel allows that.
func fitDispatcher(spec *ebpf.CollectionSpec, programs []Program) error {
	for _, p := range programs {
		if p.Type != XDP || features.Check("freplace") != nil {
			continue
		}
		target, err := pattern()
		if err != nil {
			return err
		}
		s := spec.Programs[p.Name]
		s.Type, s.AttachType, s.AttachTarget, s.AttachTo = ebpf.Extension, ebpf.AttachNone, target, slotName(0)
	}
	return nil
}

func loadDispatcher(members []*attachment) (*ebpf.Program, error) {
	spec, err := configured(bpf.Dispatcher, "slots_used", dispatcherSlots, members)
	if err != nil {
		return nil, err
	}
	var programs struct {
		Dispatch *ebpf.Program `ebpf:"dispatch"`
	}
	if err := spec.LoadAndAssign(&programs, nil); err != nil {
		return nil, fmt.Errorf("load a dispatcher: %w", err)
	}
	return programs.Dispatch, nil
}

// dispatcher is what an XDP link runs: bpf/apps/dispatcher with its slots
// filled, or one program as it is.
type dispatcher struct {
	program *ebpf.Program
	slots   []*pinnedLink
}

func (n *Node) newDispatcher(members []*attachment) (_ *dispatcher, err error) {
	d := &dispatcher{}
	switch first := members[0]; {
	case len(members) > dispatcherSlots:
		return nil, fmt.Errorf("all %d slots of the XDP dispatcher are taken", dispatcherSlots)
	case first.program.Type() == ebpf.Extension:
	case len(members) > 1:
		return nil, fmt.Errorf("a second XDP program on an interface needs the dispatcher, and %w", features.Check("freplace"))
	case slices.ContainsFunc(first.ProceedOn, func(verdict string) bool { return verdict != Pass }):
		return nil, fmt.Errorf("proceedOn needs the XDP dispatcher, and %w", features.Check("freplace"))
	default:
		d.program, err = first.program.Clone()
		return d, err
	}
	if d.program, err = loadDispatcher(members); err != nil {
		return nil, err
	}
	for i, a := range members {
		slot, err := n.pinLink(link.AttachFreplace(d.program, slotName(i), a.program))
		if err != nil {
			return nil, errors.Join(fmt.Errorf("fill a slot of the dispatcher: %w", err), d.close())
		}
		d.slots = append(d.slots, slot)
	}
	return d, nil
}

func (d *dispatcher) close() error {
	err := d.program.Close()
	for _, slot := range d.slots {
		err = errors.Join(err, slot.release())
	}
	return err
}

// xdpHook is one link, whose dispatcher is swapped in one step.
type xdpHook struct {
	node       *Node
	site       site
	link       *pinnedLink
	dispatcher *dispatcher
}

func (h *xdpHook) set(members []*attachment) error {
	if len(members) == 0 {
		if err := h.link.detach(); err != nil {
			return err
		}
		return h.dispatcher.close()
	}
	next, err := h.node.newDispatcher(members)
	if err != nil {
		return err
	}
	if err := h.install(next.program); err != nil {
		return errors.Join(err, next.close())
	}
	old := h.dispatcher
	if h.dispatcher = next; old == nil {
		return nil
	}
	awaitPackets()
	return old.close()
}

func (h *xdpHook) install(program *ebpf.Program) (err error) {
	if h.link != nil {
		return h.link.Update(program)
	}
	// Generic XDP skips a packet that TC redirected, as the underlay does. A
	// tap's own XDP drops a packet before it has an skb, and so a fate.
	mode := link.XDPGenericMode
	if h.site.veth {
		mode = link.XDPDriverMode
	}
	h.link, err = h.node.pinLink(h.site.attach(func() (link.Link, error) {
		return link.AttachXDP(link.XDPOptions{Program: program, Interface: h.site.index, Flags: mode})
	}))
	return err
}

func (h *xdpHook) audit(members []*attachment) error {
	iface, err := h.site.ns.Netlink().LinkByIndex(h.site.index)
	if err != nil {
		return err
	}
	id, err := programID(h.dispatcher.program)
	if err != nil {
		return err
	}
	if xdp := iface.Attrs().Xdp; xdp == nil || xdp.ProgId != uint32(id) {
		return compare(nil, members)
	}
	if len(h.dispatcher.slots) == 0 {
		return compare([]ebpf.ProgramID{id}, members)
	}
	return compareLinks(h.dispatcher.slots, members)
}

func (h *xdpHook) pinned() []*pins {
	all := []*pins{&h.link.pins}
	for _, slot := range h.dispatcher.slots {
		all = append(all, &slot.pins)
	}
	return all
}

// tellDatapath keeps the datapath from taking a short cut past a pod's XDP.
func (n *Node) tellDatapath() error {
	for key := range n.hooks {
		if key.Type == XDP && key.Sandbox != "" {
			return n.datapath.SetPodXDP(true)
		}
	}
	return n.datapath.SetPodXDP(false)
}
