package userbpf

import (
	"errors"
	"fmt"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"
)

// xdpWitness tells an XDP program's drops from others, since the kernel gives no
// reason for them. A packet raises a flag on entering XDP, and lowers it on
// reaching TC.
type xdpWitness struct {
	flag, target *ebpf.Map
	enter, leave *ebpf.Program
}

func newXDPWitness(user *ebpf.Program, spec *ebpf.ProgramSpec) (_ *xdpWitness, err error) {
	w := &xdpWitness{}
	defer func() {
		if err != nil {
			err = errors.Join(fmt.Errorf("watch %s: %w", spec.Name, err), w.close())
		}
	}()
	if w.flag, err = ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 4, MaxEntries: 1}); err != nil {
		return nil, err
	}
	if w.target, err = ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.ProgramArray, KeySize: 4, ValueSize: 4, MaxEntries: 1}); err != nil {
		return nil, err
	}
	const xdpAborted, tcUnspec = 0, -1
	flag := asm.LoadMapValue(asm.R2, w.flag.FD(), 0)
	w.enter, err = ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "netchurn_enter", Type: ebpf.XDP, AttachType: spec.AttachType, Flags: spec.Flags, License: "Dual BSD/GPL",
		Instructions: asm.Instructions{
			flag, asm.StoreImm(asm.R2, 0, 1, asm.Word),
			asm.LoadMapPtr(asm.R2, w.target.FD()), asm.Mov.Imm(asm.R3, 0), asm.FnTailCall.Call(),
			asm.Mov.Imm(asm.R0, xdpAborted), asm.Return(),
		},
	})
	if err != nil {
		return nil, err
	}
	w.leave, err = ebpf.NewProgram(&ebpf.ProgramSpec{
		Name: "netchurn_leave", Type: ebpf.SchedCLS, License: "Dual BSD/GPL",
		Instructions: asm.Instructions{flag, asm.StoreImm(asm.R2, 0, 0, asm.Word), asm.Mov.Imm(asm.R0, tcUnspec), asm.Return()},
	})
	if err != nil {
		return nil, err
	}
	return w, w.target.Put(uint32(0), user)
}

// setXDP replaces an interface's XDP program in one step, or removes it if program is nil.
// It uses the driver's XDP on the uplink: generic XDP would skip what the underlay has redirected.
func setXDP(m Machine, index int, uplink bool, program *ebpf.Program) error {
	mode, fd := unix.XDP_FLAGS_SKB_MODE, -1
	if uplink {
		mode = unix.XDP_FLAGS_DRV_MODE
		if err := m.AcceptXDPFrames(); err != nil {
			return err
		}
	}
	if program != nil {
		fd = program.FD()
	}
	return m.Do(func() error {
		return netlink.LinkSetXdpFdWithFlags(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: index}}, fd, mode)
	})
}

func (w *xdpWitness) lower() error { return w.flag.Put(uint32(0), uint32(0)) }

func (w *xdpWitness) raised() bool {
	var flag uint32
	return w.flag.Lookup(uint32(0), &flag) == nil && flag != 0
}

func (w *xdpWitness) close() error {
	return errors.Join(w.enter.Close(), w.leave.Close(), w.target.Close(), w.flag.Close())
}
