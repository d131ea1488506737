package features

import (
	"net"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/link"
	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

const loopbackIndex = 1

func tryESP() error {
	for _, ends := range [][2]string{{"192.0.2.1", "192.0.2.2"}, {"2001:db8::1", "2001:db8::2"}} {
		err := netlink.XfrmStateAdd(&netlink.XfrmState{
			Src: net.ParseIP(ends[0]), Dst: net.ParseIP(ends[1]), Spi: 256,
			Proto: netlink.XFRM_PROTO_ESP, Mode: netlink.XFRM_MODE_TUNNEL,
			Aead: &netlink.XfrmStateAlgo{Name: "rfc4106(gcm(aes))", Key: make([]byte, 20), ICVLen: 128},
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func trySeg6() error {
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Index: loopbackIndex}}); err != nil {
		return err
	}
	sid := net.ParseIP("2001:db8::1")
	return netlink.RouteAdd(&netlink.Route{
		LinkIndex: loopbackIndex,
		Dst:       &net.IPNet{IP: sid, Mask: net.CIDRMask(128, 128)},
		Encap:     &netlink.SEG6Encap{Mode: nl.SEG6_IPTUN_MODE_ENCAP, Segments: []net.IP{sid}},
	})
}

func tryVRF() error {
	return netlink.LinkAdd(&netlink.Vrf{LinkAttrs: netlink.LinkAttrs{Name: "vrf0"}, Table: 1})
}

func tryTCX() error {
	return attach(ebpf.ProgramSpec{Type: ebpf.SchedCLS}, func(prog *ebpf.Program) (link.Link, error) {
		return link.AttachTCX(link.TCXOptions{Interface: loopbackIndex, Program: prog, Attach: ebpf.AttachTCXIngress})
	})
}

// These are flags of bpf_fib_lookup.
const fibLookupDirect, fibLookupTableID = 1 << 0, 1 << 3

// tryFIBLookup runs a lookup that has no address family. The helper checks its
// flags first, and only when it runs.
func tryFIBLookup(flags int32) error {
	const querySize = 64
	program := asm.Instructions{asm.Mov.Imm(asm.R2, 0)}
	for offset := int16(-querySize); offset < 0; offset += 8 {
		program = append(program, asm.StoreMem(asm.RFP, offset, asm.R2, asm.DWord))
	}
	program = append(program,
		asm.Mov.Reg(asm.R2, asm.RFP), asm.Add.Imm(asm.R2, -querySize), asm.Mov.Imm(asm.R3, querySize), asm.Mov.Imm(asm.R4, flags),
		asm.FnFibLookup.Call(), asm.Return())
	prog, err := ebpf.NewProgram(&ebpf.ProgramSpec{Type: ebpf.SchedCLS, Instructions: program, License: license})
	if err != nil {
		return err
	}
	defer prog.Close()
	result, _, err := prog.Test(make([]byte, 64))
	if errno := unix.Errno(-int32(result)); err == nil && errno != unix.EAFNOSUPPORT {
		return errno
	}
	return err
}
