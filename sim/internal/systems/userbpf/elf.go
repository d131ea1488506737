package userbpf

import (
	"debug/dwarf"
	goelf "debug/elf"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/asm"
	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
)

// elf is what has been read from an object's file.
type elf struct {
	spec      *ebpf.CollectionSpec
	constants ctype.Constants
	// enums has those with a name, or with a typedef's.
	enums map[string]*btf.Enum
	// types has the structs, enums and typedefs of the BTF, by name.
	types map[string]btf.Type
}

func readELF(path string) (elf, error) {
	spec, err := ebpf.LoadCollectionSpec(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable {
		return elf{}, err
	} else if err != nil {
		return elf{}, fmt.Errorf("not a BPF object (build one with clang -target bpf -O2 -g -c): %w", err)
	}
	// Debugging information that cannot be read is as good as none.
	enums, _ := debugEnums(path)
	file, err := elfOf(spec, enums)
	if err != nil {
		return elf{}, fmt.Errorf("read the BTF of %s: %w", path, err)
	}
	return file, nil
}

// elfOf adds the enums of a collection's BTF to some others.
func elfOf(spec *ebpf.CollectionSpec, others []*btf.Enum) (elf, error) {
	file := elf{spec, ctype.Constants{}, map[string]*btf.Enum{}, map[string]btf.Type{}}
	for _, enum := range others {
		file.addEnum(enum.Name, enum)
	}
	if spec.Types == nil {
		return file, nil
	}
	for t, err := range spec.Types.All() {
		if err != nil {
			return elf{}, err
		}
		switch t.(type) {
		case *btf.Struct, *btf.Typedef, *btf.Enum:
			file.types[t.TypeName()] = t
		}
		if enum, ok := btf.UnderlyingType(t).(*btf.Enum); ok {
			file.addEnum(t.TypeName(), enum)
		}
	}
	delete(file.types, "")
	return file, nil
}

func (f elf) addEnum(name string, enum *btf.Enum) {
	if f.constants.AddEnum(enum); name != "" {
		f.enums[name] = enum
	}
}

// debugEnums reads the enums of an object's DWARF. BTF lacks those that a program uses only for their values.
func debugEnums(path string) (enums []*btf.Enum, err error) {
	data, err := readDWARF(path)
	if err != nil {
		return nil, err
	}
	for entries := data.Reader(); ; {
		entry, err := entries.Next()
		if entry == nil || err != nil {
			return enums, err
		}
		if entry.Tag != dwarf.TagEnumerationType {
			continue
		}
		t, _ := data.Type(entry.Offset)
		if found, ok := t.(*dwarf.EnumType); ok {
			enum := &btf.Enum{Name: found.EnumName, Signed: true}
			for _, v := range found.Val {
				enum.Values = append(enum.Values, btf.EnumValue{Name: v.Name, Value: uint64(v.Val)})
			}
			enums = append(enums, enum)
		}
	}
}

// readDWARF does not use File.DWARF, which refuses BPF's relocations. In an object of one
// source file they change nothing.
func readDWARF(path string) (*dwarf.Data, error) {
	file, err := goelf.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sections := map[string][]byte{}
	for _, s := range file.Sections {
		if strings.HasPrefix(s.Name, ".debug_") {
			if sections[s.Name], err = s.Data(); err != nil {
				return nil, err
			}
		}
	}
	data, err := dwarf.New(sections[".debug_abbrev"], nil, nil, sections[".debug_info"], nil, nil, nil, sections[".debug_str"])
	if err != nil {
		return nil, err
	}
	for name, content := range sections {
		err = errors.Join(err, data.AddSection(name, content))
	}
	return data, err
}

// declaredMaps returns the maps that the source names.
func (f elf) declaredMaps() map[string]*ebpf.MapSpec {
	declared := maps.Clone(f.spec.Maps)
	maps.DeleteFunc(declared, func(name string, _ *ebpf.MapSpec) bool { return isSection(name) })
	return declared
}

// programsThatUse returns those that name a map or a variable's section, or may tail-call one that does.
func (f elf) programsThatUse(name string) map[string]bool {
	if v := f.spec.Variables[name]; v != nil {
		name = v.SectionName
	}
	uses := func(ins asm.Instruction) bool {
		return ins.IsLoadFromMap() && ins.Reference() == name || ins.IsBuiltinCall() && ins.Constant == int64(asm.FnTailCall)
	}
	users := map[string]bool{}
	for program, spec := range f.spec.Programs {
		users[program] = slices.ContainsFunc(spec.Instructions, uses)
	}
	return users
}
