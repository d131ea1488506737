package apps

import (
	"fmt"
	"slices"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"

	"github.com/netchurn/netchurn/kernel"
)

// ReasonPrefix comes before an application's name in the fate of a packet that it dropped.
const ReasonPrefix = "bpfapp/"

// The kernel tells at which hook a packet was dropped, but not by which program.
// So each network program gets an epilogue that signs its drops.

const signLabel, leaveLabel = "netchurn.sign", "netchurn.leave"

func (n *Node) openWitness() (err error) {
	if n.witness == nil {
		n.witness, err = ebpf.NewMap(&ebpf.MapSpec{Name: "witness", Type: ebpf.Array, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	}
	return err
}

// signDrops sends each exit of the main function through the epilogue. The
// function's own instructions keep their numbers in a verifier log.
func signDrops(p *ebpf.ProgramSpec, witness *ebpf.Map, serial uint32) {
	var epilogue asm.Instructions
	switch p.Type {
	case ebpf.SchedCLS:
		epilogue = asm.Instructions{asm.JNE.Imm32(asm.R0, tcShot, leaveLabel)}
	case ebpf.XDP:
		// Below XDP_PASS are the two drops, and an unknown verdict is one too.
		epilogue = asm.Instructions{
			asm.Mov.Reg32(asm.R1, asm.R0),
			asm.Sub.Imm32(asm.R1, xdpDrop+1),
			asm.JLT.Imm32(asm.R1, xdpRedirect-xdpDrop, leaveLabel),
		}
	default:
		return
	}
	epilogue[0] = epilogue[0].WithSymbol(signLabel)
	epilogue = append(epilogue,
		asm.LoadMapValue(asm.R1, witness.FD(), 0),
		asm.StoreImm(asm.R1, 0, int64(serial), asm.Word),
		asm.Return().WithSymbol(leaveLabel))

	end := len(p.Instructions)
	for i, ins := range p.Instructions {
		if i > 0 && ins.Symbol() != "" {
			end = i
			break
		}
		if ins.OpCode.JumpOp() == asm.Exit {
			p.Instructions[i] = asm.LongJump(signLabel).WithMetadata(ins.Metadata).WithReference(signLabel)
		}
	}
	p.Instructions = slices.Insert(p.Instructions, end, epilogue...)
}

// BeforeProbe forgets earlier drops.
func (n *Node) BeforeProbe() error {
	if len(n.hooks) == 0 {
		return nil
	}
	if err := n.witness.Put(uint32(0), uint32(0)); err != nil {
		return fmt.Errorf("clear the witness of drops: %w", err)
	}
	return nil
}

// Explain names the application that signed last, if it runs on the drop's interface.
func (n *Node) Explain(drop kernel.Drop) (reason string, ok bool) {
	var serial uint32
	if len(n.hooks) == 0 || n.witness.Lookup(uint32(0), &serial) != nil {
		return "", false
	}
	for _, a := range n.attachments {
		if a.load.serial == serial && a.key.Sandbox == drop.Sandbox && a.site.index == drop.Index {
			return ReasonPrefix + a.key.App, true
		}
	}
	return "", false
}
