package kernelstate

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
)

// pinned is an open BPF map, with the types of its keys and values.
type pinned struct {
	*ebpf.Map
	key, value btf.Type
}

// openPinned returns the first map that is pinned under the name, or else the first that
// the kernel knows by it. It returns nil if there is none.
func (h *host) openPinned(name string) (*pinned, error) {
	var byPin, byKernelName []string
	err := filepath.WalkDir(h.files.Path("/sys/fs/bpf"), func(path string, d fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil || !d.Type().IsRegular():
		case d.Name() == name:
			byPin = append(byPin, path)
		default:
			byKernelName = append(byKernelName, path)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	for i, path := range append(byPin, byKernelName...) {
		m, err := ebpf.LoadPinnedMap(path, nil)
		if errno, failed := errors.AsType[unix.Errno](err); failed && errno != unix.ENOENT {
			return nil, err
		} else if err != nil {
			// The pin has just gone, or is that of a program or a link.
			continue
		}
		info, err := infoOf(m)
		if err == nil && (i < len(byPin) || unix.ByteSliceToString(info.name[:]) == name[:min(len(name), len(info.name)-1)]) {
			p := &pinned{Map: m}
			if err = p.readTypes(info); err == nil {
				return p, nil
			}
		}
		if err := errors.Join(err, m.Close()); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// mapInfo is the start of struct bpf_map_info, whose type IDs package ebpf does not give.
type mapInfo struct {
	_          [6]uint32
	name       [unix.BPF_OBJ_NAME_LEN]byte
	_          [2]uint32
	_          [2]uint64
	btf        btf.ID
	key, value btf.TypeID
}

func infoOf(m *ebpf.Map) (*mapInfo, error) {
	info := new(mapInfo)
	attr := struct {
		fd, size uint32
		info     *mapInfo
	}{uint32(m.FD()), uint32(unsafe.Sizeof(*info)), info}
	if _, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_OBJ_GET_INFO_BY_FD, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr)); errno != 0 {
		return nil, fmt.Errorf("describe a pinned map: %w", errno)
	}
	return info, nil
}

func (p *pinned) readTypes(info *mapInfo) error {
	if p.key, p.value = ctype.Untyped(p.KeySize()), ctype.Untyped(p.ValueSize()); info.btf == 0 {
		return nil
	}
	handle, err := btf.NewHandleFromID(info.btf)
	if err != nil {
		return err
	}
	defer handle.Close()
	spec, err := handle.Spec(nil)
	if err == nil && info.key != 0 {
		p.key, err = spec.TypeByID(info.key)
	}
	if err == nil && info.value != 0 {
		p.value, err = spec.TypeByID(info.value)
	}
	return err
}

func (p *pinned) isArray() bool { return p.Type() == ebpf.Array || p.Type() == ebpf.PerCPUArray }

func (p *pinned) isPerCPU() bool {
	return p.Type() == ebpf.PerCPUArray || p.Type() == ebpf.PerCPUHash || p.Type() == ebpf.LRUCPUHash
}

func (p *pinned) isListable() bool {
	switch p.Type() {
	case ebpf.Hash, ebpf.LRUHash, ebpf.LPMTrie, ebpf.DevMap, ebpf.DevMapHash, ebpf.ProgramArray, ebpf.ArrayOfMaps, ebpf.HashOfMaps:
		return true
	}
	return p.isArray() || p.isPerCPU()
}
