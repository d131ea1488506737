package cluster

import (
	"errors"
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
)

// observe records the frames that cross an interface. A filter sees what comes
// by bpf_redirect_peer too, which the packet tracepoints do not.
func (n *namespace) observe(index int) []rtnl.Request {
	programs := &n.cluster.tracer.objects
	return []rtnl.Request{
		rtnl.AddClsact(index),
		rtnl.PutFilter(index, rtnl.Ingress, programs.ObserveReceived.FD(), n.id),
		rtnl.PutFilter(index, rtnl.Egress, programs.ObserveSent.FD(), n.id),
	}
}

// observeByTCX is observe for one direction. It is far slower to set up, but needs
// no qdisc. The attachment lasts as long as the interface.
func (n *namespace) observeByTCX(index int, direction ebpf.AttachType) error {
	program := n.cluster.tracer.objects.TcxReceived
	if direction == ebpf.AttachTCXEgress {
		program = n.cluster.tracer.objects.TcxSent
	}
	err := n.Do(func() error {
		return link.RawAttachProgram(link.RawAttachProgramOptions{Target: index, Program: program, Attach: direction, Anchor: link.Head()})
	})
	if err != nil && !errors.Is(err, unix.EEXIST) {
		return fmt.Errorf("observe an interface: %w", err)
	}
	return nil
}

// keepObserving makes up for the filters of a wire that an outside program has removed.
func (s *slot) keepObserving() error {
	if err := s.openHandle(); err != nil {
		return err
	}
	inner := &netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: s.wire.inner}}
	for hook, direction := range map[uint32]ebpf.AttachType{rtnl.Ingress: ebpf.AttachTCXIngress, rtnl.Egress: ebpf.AttachTCXEgress} {
		filters, err := s.handle.FilterList(inner, hook)
		if err != nil {
			return fmt.Errorf("list filters: %w", err)
		}
		observes := func(f netlink.Filter) bool {
			filter, ok := f.(*netlink.BpfFilter)
			return ok && filter.Name == rtnl.FilterName && filter.ClassId == uint32(s.id)
		}
		if !slices.ContainsFunc(filters, observes) {
			if err := s.observeByTCX(inner.Index, direction); err != nil {
				return err
			}
		}
	}
	return nil
}
