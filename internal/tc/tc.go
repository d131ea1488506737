// Package tc describes to netlink the qdisc and the filters that run BPF programs.
package tc

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// Clsact is the qdisc that gives an interface its ingress and egress hooks.
func Clsact(index int) netlink.Qdisc {
	return &netlink.Clsact{QdiscAttrs: netlink.QdiscAttrs{LinkIndex: index, Parent: netlink.HANDLE_CLSACT, Handle: netlink.MakeHandle(0xffff, 0)}}
}

// Filter runs a program for every packet at a hook, which is
// netlink.HANDLE_MIN_INGRESS or netlink.HANDLE_MIN_EGRESS.
func Filter(index int, hook uint32, priority uint16, name string, program *ebpf.Program) netlink.Filter {
	return &netlink.BpfFilter{
		FilterAttrs: netlink.FilterAttrs{LinkIndex: index, Parent: hook, Handle: 1, Priority: priority, Protocol: unix.ETH_P_ALL},
		Fd:          program.FD(), Name: name, DirectAction: true,
	}
}

// HasIngressQdisc reports whether an interface has the qdisc ingress in the place of
// clsact. That qdisc accepts egress filters, and runs them on ingress.
func HasIngressQdisc(h *netlink.Handle, index int) (bool, error) {
	qdiscs, err := h.QdiscList(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}})
	if err != nil {
		return false, fmt.Errorf("list qdiscs: %w", err)
	}
	return slices.ContainsFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Type() == "ingress" }), nil
}
