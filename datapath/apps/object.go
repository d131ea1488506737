package apps

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/cilium/ebpf"

	bpf "github.com/netchurn/netchurn/bpf/apps"
)

const builtinPrefix = "builtin:"

var builtins = map[string]bpf.Object{
	"callcounter": bpf.CallCounter,
	"portfilter":  bpf.PortFilter,
}

// readObject returns a spec that is the caller's to change.
func (n *Node) readObject(bytecode string) (*ebpf.CollectionSpec, error) {
	if name, ok := strings.CutPrefix(bytecode, builtinPrefix); ok {
		if builtins[name] == nil {
			return nil, fmt.Errorf("no such built-in: want %s", listed(builtins))
		}
		return builtins[name]()
	}
	path := n.resolve(bytecode)
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("not a regular file")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	if !bytes.HasPrefix(data, []byte("\x7fELF")) {
		return nil, errors.New("not an ELF file")
	}
	return ebpf.LoadCollectionSpecFromReader(bytes.NewReader(data))
}

func listed[V any](m map[string]V) string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(m)), ", "), "none")
}

var kernelTypes = map[Type]ebpf.ProgramType{
	XDP: ebpf.XDP, TC: ebpf.SchedCLS, TCX: ebpf.SchedCLS, Tracepoint: ebpf.TracePoint,
	Kprobe: ebpf.Kprobe, Kretprobe: ebpf.Kprobe, Uprobe: ebpf.Kprobe, Uretprobe: ebpf.Kprobe,
	Fentry: ebpf.Tracing, Fexit: ebpf.Tracing,
}

var trampolineTypes = map[Type]ebpf.AttachType{Fentry: ebpf.AttachTraceFEntry, Fexit: ebpf.AttachTraceFExit}

// choose leaves the spec with the named programs, and those that they may tail call.
func choose(spec *ebpf.CollectionSpec, programs []Program) error {
	chosen := map[string]*ebpf.ProgramSpec{}
	for _, p := range programs {
		found := spec.Programs[p.Name]
		switch {
		case found == nil:
			return fmt.Errorf("no program %s: it has %s", p.Name, listed(spec.Programs))
		case found.Type != kernelTypes[p.Type], p.Type.Trampoline() && found.AttachType != trampolineTypes[p.Type]:
			return fmt.Errorf("program %s is not of type %s: its section is %s", p.Name, p.Type, found.SectionName)
		case p.Type.Trampoline():
			found.AttachTo = cmp.Or(p.Function, found.AttachTo)
		}
		chosen[p.Name] = found
	}
	for _, m := range spec.Maps {
		// A map that is shared by name would outlive its application.
		m.Pinning = ebpf.PinNone
		for _, entry := range m.Contents {
			if name, ok := entry.Value.(string); ok && m.Type == ebpf.ProgramArray && spec.Programs[name] != nil {
				chosen[name] = spec.Programs[name]
			}
		}
	}
	for _, p := range chosen {
		// A tail call, as from a chain, needs both sides to expect the same hook.
		if p.Type == ebpf.SchedCLS {
			p.AttachType = ebpf.AttachNone
		}
	}
	spec.Programs = chosen
	return nil
}
