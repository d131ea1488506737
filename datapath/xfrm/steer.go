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
	tapTable    = 0x7fff0e00
	tapProtocol = 0xe5
	// filterPriority comes after the datapath's filter, which sets the mark.
	filterPriority = datapath.Priority + 1
	rulePriority   = 100
	// bypassMark takes a marked packet past the rules.
	bypassMark datapath.Mark = 1

	// tunnelMTU is the longest packet that, padded and sealed, fits the uplink.
	tunnelMTU = kernel.UplinkMTU - ipv4HeaderLen - wire.ESPOverhead

	skbMark = 8 // offsetof(struct __sk_buff, mark)
)

func loadProgram(name string, instructions ...asm.Instruction) (*ebpf.Program, error) {
	program, err := ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: name, Type: ebpf.SchedCLS, License: "Dual BSD/GPL", Instructions: instructions,
	})
	if err != nil {
		return nil, fmt.Errorf("load %s: %w", name, err)
	}
	return program, nil
}

// loadStamp makes a program that copies the mark into the source MAC.
func loadStamp() (*ebpf.Program, error) {
	return loadProgram("esp_stamp",
		asm.LoadMem(asm.R2, asm.R1, skbMark, asm.Word),
		asm.StoreMem(asm.RFP, -4, asm.R2, asm.Word),
		asm.Mov.Imm(asm.R2, macLen),
		asm.Mov.Reg(asm.R3, asm.RFP),
		asm.Add.Imm(asm.R3, -4),
		asm.Mov.Imm(asm.R4, 4),
		asm.Mov.Imm(asm.R5, 0),
		asm.FnSkbStoreBytes.Call(),
		asm.Mov.Imm(asm.R0, int32(netlink.TC_ACT_OK)),
		asm.Return())
}

// loadSteer makes a program that sends what is marked for decryption out of an
// interface. A raw socket would only get a copy, and a kernel that has ESP would
// count the original as XfrmInNoStates.
func loadSteer(index int) (*ebpf.Program, error) {
	return loadProgram("esp_steer",
		asm.Mov.Imm(asm.R0, int32(netlink.TC_ACT_UNSPEC)),
		asm.LoadMem(asm.R2, asm.R1, skbMark, asm.Word),
		asm.And.Imm(asm.R2, int32(datapath.MarkDirectionMask)),
		asm.JNE.Imm(asm.R2, int32(datapath.MarkDecrypt), "done"),
		asm.Mov.Imm(asm.R1, int32(index)),
		asm.Mov.Imm(asm.R2, 0),
		asm.FnRedirect.Call(),
		asm.Return().WithSymbol("done"))
}

func (t *tap) attach() error {
	h := t.machine.Netlink()
	err := h.QdiscAdd(tc.Clsact(t.index))
	if err != nil {
		return fmt.Errorf("add clsact: %w", err)
	}
	if t.steer, err = loadSteer(t.index); err != nil {
		return err
	}
	stamp, err := loadStamp()
	if err != nil {
		return err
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

// divert starts or stops sending marked packets to the tap.
func (t *tap) divert(on bool) error {
	if on == t.diverted {
		return nil
	}
	h := t.machine.Netlink()
	setFilter, setRule := h.FilterDel, h.RuleDel
	if on {
		setFilter, setRule = h.FilterAdd, h.RuleAdd
	}
	uplink, _ := t.machine.Interface(kernel.Uplink)
	errs := []error{setFilter(tc.Filter(uplink.Index, netlink.HANDLE_MIN_INGRESS, filterPriority, "esp", t.steer))}
	for _, family := range []int{unix.AF_INET, unix.AF_INET6} {
		rule := netlink.NewRule()
		rule.Family, rule.Priority, rule.Table = family, rulePriority, tapTable
		rule.Mark, rule.Mask = uint32(datapath.MarkEncrypt), new(uint32(datapath.MarkDirectionMask|bypassMark))
		errs = append(errs, setRule(rule))
	}
	if err := errors.Join(errs...); err != nil {
		return fmt.Errorf("steer packets to %s: %w", tapName, err)
	}
	t.diverted = on
	return nil
}
