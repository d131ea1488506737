package xfrm

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/tc"
	"github.com/netchurn/netchurn/kernel"
)

const (
	// tapTable holds the tap's default routes, and tapProtocol marks them as ours.
	tapTable       = 0x7fff0e00
	tapProtocol    = 0xe5
	filterPriority = 1
	rulePriority   = 100
	// bypassMark takes a marked packet past the rules.
	bypassMark datapath.Mark = 1

	// tunnelMTU is the longest packet that, padded and sealed, fits the uplink.
	tunnelMTU = kernel.UplinkMTU - ipv4HeaderLen - wire.ESPOverhead

	skbMark = 8 // offsetof(struct __sk_buff, mark)
)

// loadStamp makes a program that copies the mark into the source MAC.
func loadStamp() (*ebpf.Program, error) {
	return ebpf.NewProgram(&ebpf.ProgramSpec{Name: "esp_stamp", Type: ebpf.SchedCLS, License: "Dual BSD/GPL", Instructions: asm.Instructions{
		asm.LoadMem(asm.R2, asm.R1, skbMark, asm.Word),
		asm.StoreMem(asm.RFP, -4, asm.R2, asm.Word),
		asm.Mov.Imm(asm.R2, macLen),
		asm.Mov.Reg(asm.R3, asm.RFP),
		asm.Add.Imm(asm.R3, -4),
		asm.Mov.Imm(asm.R4, 4),
		asm.Mov.Imm(asm.R5, 0),
		asm.FnSkbStoreBytes.Call(),
		asm.Mov.Imm(asm.R0, int32(netlink.TC_ACT_OK)),
		asm.Return(),
	}})
}

func (t *tap) attach() error {
	h := t.machine.Netlink()
	err := h.QdiscAdd(tc.Clsact(t.index))
	if err != nil {
		return fmt.Errorf("add clsact: %w", err)
	}
	stamp, err := loadStamp()
	if err != nil {
		return fmt.Errorf("load esp_stamp: %w", err)
	}
	defer stamp.Close()
	if err := h.FilterAdd(tc.Filter(t.index, netlink.HANDLE_MIN_EGRESS, filterPriority, "esp", stamp)); err != nil {
		return fmt.Errorf("attach esp_stamp: %w", err)
	}
	node, err := kernel.Load(t.machine, datapath.Load)
	if err != nil {
		return err
	}
	return node.AttachDecrypted(t.index)
}

func (t *tap) route() error {
	for _, all := range defaultPrefixes() {
		route := &netlink.Route{Dst: all, LinkIndex: t.index, Table: tapTable, Protocol: tapProtocol, MTU: tunnelMTU, MTULock: true}
		if err := t.machine.Netlink().RouteAdd(route); err != nil {
			return fmt.Errorf("add a route to %s: %w", all, err)
		}
	}
	return nil
}

// divert starts or stops sending what is marked for encryption to the tap.
func (t *tap) divert(on bool) error {
	h := t.machine.Netlink()
	setRule := h.RuleDel
	if on {
		setRule = h.RuleAdd
	}
	var errs []error
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		rule := netlink.NewRule()
		rule.Family, rule.Priority, rule.Table = family, rulePriority, tapTable
		rule.Mark, rule.Mask = uint32(datapath.MarkEncrypt), new(uint32(datapath.MarkDirectionMask|bypassMark))
		errs = append(errs, setRule(rule))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("steer packets to %s: %w", tapName, err)
	}
	return nil
}
