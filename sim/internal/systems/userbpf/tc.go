package userbpf

import (
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/tc"
)

// swapTC puts a program in the place of another in one step. Either may be nil.
// It is a filter, or is attached by TCX where a plugin has put an ingress qdisc. That qdisc
// has no egress hook, and the plugin's own filter on it may take every packet away before ours.
func swapTC(m Machine, index int, hook string, priority uint16, old, program *ebpf.Program) error {
	parent, attachType := uint32(netlink.HANDLE_MIN_INGRESS), ebpf.AttachTCXIngress
	if hook == hookEgress {
		parent, attachType = netlink.HANDLE_MIN_EGRESS, ebpf.AttachTCXEgress
	}
	if found, err := tc.HasIngressQdisc(m.Netlink(), index); err != nil {
		return err
	} else if !found && program == nil {
		return m.Netlink().FilterDel(tc.Filter(index, parent, priority, "", old))
	} else if !found {
		return m.Netlink().FilterReplace(tc.Filter(index, parent, priority, "", program))
	}
	if err := features.Require("tcx"); err != nil {
		return fmt.Errorf("beside a plugin's ingress qdisc, a TC program %w; use --kernel auto", err)
	}
	anchor := link.Tail()
	if old != nil {
		anchor = link.ReplaceProgram(old)
	} else if priority == firstPriority {
		anchor = link.Head()
	}
	return m.Do(func() error {
		if program == nil {
			return link.RawDetachProgram(link.RawDetachProgramOptions{Target: index, Program: old, Attach: attachType})
		}
		return link.RawAttachProgram(link.RawAttachProgramOptions{Target: index, Program: program, Attach: attachType, Anchor: anchor})
	})
}
