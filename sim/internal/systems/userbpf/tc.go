package userbpf

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/tc"
)

// attachTC attaches a program as a filter, or by TCX where a plugin has put an
// ingress qdisc. That qdisc takes egress filters too but runs them on ingress, and
// the plugin's own filter may take every packet away before ours.
func attachTC(m Machine, index int, hook string, priority uint16, program *ebpf.Program) error {
	parent, attachType := uint32(netlink.HANDLE_MIN_INGRESS), ebpf.AttachTCXIngress
	if hook == hookEgress {
		parent, attachType = netlink.HANDLE_MIN_EGRESS, ebpf.AttachTCXEgress
	}
	qdiscs, err := m.Netlink().QdiscList(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}})
	if err != nil {
		return fmt.Errorf("list qdiscs: %w", err)
	}
	if !slices.ContainsFunc(qdiscs, func(q netlink.Qdisc) bool { return q.Type() == "ingress" }) {
		return m.Netlink().FilterReplace(tc.Filter(index, parent, priority, "", program))
	}
	anchor := link.Tail()
	if priority == firstPriority {
		anchor = link.Head()
	}
	return m.Do(func() error {
		return link.RawAttachProgram(link.RawAttachProgramOptions{Target: index, Program: program, Attach: attachType, Anchor: anchor})
	})
}
