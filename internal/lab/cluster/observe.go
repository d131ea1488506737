package cluster

import (
	"fmt"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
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

// observeBySocket is observe for an interface whose qdiscs are someone else's. It sees
// a frame that leaves only after the interface's filters and queue, and its socket is
// slow to close. A namespace has one such socket, so a later call replaces an earlier one.
func (n *namespace) observeBySocket(index int) (err error) {
	if n.observer < 0 {
		// With no protocol, the socket sees nothing until it is bound.
		if n.observer, err = n.Socket(unix.AF_PACKET, unix.SOCK_RAW, 0); err != nil {
			return fmt.Errorf("observe an interface: %w", err)
		}
	}
	err = unix.SetsockoptInt(n.observer, unix.SOL_SOCKET, unix.SO_ATTACH_BPF, n.cluster.tracer.objects.ObserveBySocket.FD())
	if err == nil {
		err = unix.Bind(n.observer, &unix.SockaddrLinklayer{Ifindex: index, Protocol: nl.Swap16(unix.ETH_P_ALL)})
	}
	if err != nil {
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
	hooks := []uint32{rtnl.Ingress, rtnl.Egress}
	var left []netlink.Filter
	for _, hook := range hooks {
		filters, err := s.handle.FilterList(inner, hook)
		if err != nil {
			return fmt.Errorf("list filters: %w", err)
		}
		for _, f := range filters {
			if filter, ok := f.(*netlink.BpfFilter); ok && filter.Name == rtnl.FilterName && filter.ClassId == uint32(s.id) {
				left = append(left, f)
			}
		}
	}
	if len(left) == len(hooks) {
		return nil
	}
	// The socket sees both directions, so a filter that is left would record its frames twice.
	for _, filter := range left {
		if err := s.handle.FilterDel(filter); err != nil {
			return fmt.Errorf("remove a filter: %w", err)
		}
	}
	return s.observeBySocket(inner.Index)
}
