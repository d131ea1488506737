// Package features finds out, by trying, what the running kernel can do.
package features

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"github.com/cilium/ebpf/rlimit"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/nsenter"
)

// These features are needed by what a scenario says, without its naming them.
const (
	FIBTable    = "fib-table"
	DropReasons = "drop-reasons"
)

type feature struct {
	name  string
	check func() error
}

func newFeature(name, what string, try func() error) feature {
	return feature{name, sync.OnceValue(func() error {
		if err := Privileges(); err != nil {
			return err
		}
		err := try()
		if errors.Is(err, unix.EPERM) {
			// The BPF loader would blame the locked memory limit, which is lifted.
			err = unix.EPERM
		}
		if err != nil {
			return fmt.Errorf("the kernel lacks %s: %w", what, err)
		}
		return nil
	})}
}

var all = []feature{
	newFeature("esp", "ESP with AES-GCM", isolated(tryESP)),
	newFeature("seg6", "SRv6 routes", isolated(trySeg6)),
	newFeature("vrf", "VRF devices", isolated(tryVRF)),
	newFeature("kprobe", "kprobes", tryKprobe),
	newFeature("fentry", "fentry programs", tryFentry),
	newFeature("freplace", "freplace programs", tryFreplace),
	newFeature("tracepoint", "tracepoints", tryTracepoint),
	newFeature("uprobe", "uprobes", tryUprobe),
	newFeature("tcx", "TCX", isolated(tryTCX)),
	newFeature(FIBTable, "FIB lookups by table ID", isolated(func() error { return tryFIBLookup(fibLookupDirect | fibLookupTableID) })),
	newFeature(DropReasons, "the drop reasons of Linux 6.6", tryDropReasons),
}

// Names lists the features that Check knows.
func Names() []string {
	names := make([]string, len(all))
	for i, f := range all {
		names[i] = f.name
	}
	return names
}

// Check returns nil if the feature works, and otherwise says what is missing.
// Each feature is tried once in a process.
func Check(name string) error {
	for _, f := range all {
		if f.name == name {
			return f.check()
		}
	}
	return fmt.Errorf("unknown kernel feature %q: want one of %s", name, strings.Join(Names(), ", "))
}

// ErrNeeded is in every error of Require.
var ErrNeeded = errors.New("needs the feature")

// Require is Check for several features. Its error names the first that is missing.
func Require(names ...string) error {
	for _, name := range names {
		if err := Check(name); err != nil {
			return fmt.Errorf("%w %s: %w", ErrNeeded, name, err)
		}
	}
	return nil
}

// Privileges returns nil if the kernel is new enough, and this process can make
// namespaces and load BPF programs. Otherwise it returns one message with the remedy.
func Privileges() error { return privileges() }

var privileges = sync.OnceValue(func() error {
	if err := checkRelease(Release()); err != nil {
		return err
	}
	err := tryBasics()
	switch {
	case err == nil:
		return nil
	case unix.Geteuid() != 0 && errors.Is(err, unix.EPERM):
		return errors.New("network namespaces and BPF need root: use sudo, or --kernel auto to run in a guest")
	default:
		return fmt.Errorf("%w: use sudo on a kernel that allows it, or --kernel auto to run in a guest", err)
	}
})

func tryBasics() error {
	if err := isolated(func() error { return nil })(); err != nil {
		return err
	}
	if err := rlimit.RemoveMemlock(); err != nil {
		return fmt.Errorf("lift the locked memory limit (ulimit -l): %w", err)
	}
	prog, err := load(ebpf.ProgramSpec{Type: ebpf.SchedCLS})
	if err != nil {
		return fmt.Errorf("load a BPF program: %w", err)
	}
	_ = prog.Close()
	if _, err := btf.LoadKernelSpec(); err != nil {
		return fmt.Errorf("read the kernel's BTF: %w", err)
	}
	return nil
}

// isolated makes try run in a network namespace that goes when it returns.
func isolated(try func() error) func() error {
	return func() error {
		return nsenter.DoInNew(func(created netns.NsHandle) error {
			defer created.Close()
			return try()
		})
	}
}
