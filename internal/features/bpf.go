package features

import (
	"fmt"
	"os"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// quietFunction is in every kernel that has BPF, and is seldom called.
const quietFunction = "bpf_prog_test_run_skb"

const functionName, license = "nothing", "Dual BSD/GPL"

// load fills spec with a program that does nothing. Its type information lets
// it replace a function, or be replaced.
func load(spec ebpf.ProgramSpec) (*ebpf.Program, error) {
	function := &btf.Func{Name: functionName, Linkage: btf.GlobalFunc, Type: &btf.FuncProto{
		Return: &btf.Int{Name: "int", Size: 4, Encoding: btf.Signed},
		Params: []btf.FuncParam{{Name: "ctx", Type: &btf.Pointer{Target: &btf.Struct{Name: "xdp_md"}}}},
	}}
	first := asm.Mov.Imm(asm.R0, 0).WithSymbol(functionName)
	if spec.Type == ebpf.XDP || spec.Type == ebpf.Extension {
		first = btf.WithFuncMetadata(first, function)
	}
	spec.Instructions = asm.Instructions{first, asm.Return()}
	spec.License = license
	return ebpf.NewProgram(&spec)
}

func attach(spec ebpf.ProgramSpec, hook func(*ebpf.Program) (link.Link, error)) error {
	prog, err := load(spec)
	if err != nil {
		return err
	}
	defer prog.Close()
	attached, err := hook(prog)
	if err != nil {
		return err
	}
	return attached.Close()
}

func tryKprobe() error {
	if _, err := os.Stat("/sys/bus/event_source/devices/kprobe"); err != nil {
		return err
	}
	return attach(ebpf.ProgramSpec{Type: ebpf.Kprobe}, func(prog *ebpf.Program) (link.Link, error) {
		return link.Kprobe(quietFunction, prog, nil)
	})
}

func tryFentry() error {
	spec := ebpf.ProgramSpec{Type: ebpf.Tracing, AttachType: ebpf.AttachTraceFEntry, AttachTo: quietFunction}
	return attach(spec, func(prog *ebpf.Program) (link.Link, error) {
		return link.AttachTracing(link.TracingOptions{Program: prog})
	})
}

func tryFreplace() error {
	target, err := load(ebpf.ProgramSpec{Type: ebpf.XDP})
	if err != nil {
		return err
	}
	defer target.Close()
	spec := ebpf.ProgramSpec{Type: ebpf.Extension, AttachTarget: target, AttachTo: functionName}
	return attach(spec, func(prog *ebpf.Program) (link.Link, error) {
		return link.AttachFreplace(nil, "", prog)
	})
}

// tryTracepoint looks into a tracefs that is mounted nowhere, since whoever
// attaches can mount one privately.
func tryTracepoint() error {
	prog, err := load(ebpf.ProgramSpec{Type: ebpf.TracePoint})
	if err != nil {
		return err
	}
	defer prog.Close()
	config, err := unix.Fsopen("tracefs", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return fmt.Errorf("open tracefs: %w", err)
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return fmt.Errorf("create tracefs: %w", err)
	}
	root, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return fmt.Errorf("mount tracefs: %w", err)
	}
	defer unix.Close(root)
	return unix.Faccessat(root, "events/skb/kfree_skb/id", unix.R_OK, 0)
}

// tryUprobe sets a probe in this executable's ELF header, which never runs.
func tryUprobe() error {
	self, err := link.OpenExecutable("/proc/self/exe")
	if err != nil {
		return err
	}
	return attach(ebpf.ProgramSpec{Type: ebpf.Kprobe}, func(prog *ebpf.Program) (link.Link, error) {
		const padding = 12
		return self.Uprobe("header", prog, &link.UprobeOptions{Address: padding, PID: os.Getpid()})
	})
}
