package intercept

import (
	"encoding/hex"
	"fmt"
	"runtime"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
	"github.com/vishvananda/netns"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/nsenter"
)

type mapCommand struct{ read, delete, batch bool }

var mapCommands = map[uint32]mapCommand{
	unix.BPF_MAP_LOOKUP_ELEM:             {read: true},
	unix.BPF_MAP_GET_NEXT_KEY:            {read: true},
	unix.BPF_MAP_UPDATE_ELEM:             {},
	unix.BPF_MAP_DELETE_ELEM:             {delete: true},
	unix.BPF_MAP_LOOKUP_AND_DELETE_ELEM:  {delete: true},
	unix.BPF_MAP_LOOKUP_BATCH:            {read: true, batch: true},
	unix.BPF_MAP_UPDATE_BATCH:            {batch: true},
	unix.BPF_MAP_DELETE_BATCH:            {delete: true, batch: true},
	unix.BPF_MAP_LOOKUP_AND_DELETE_BATCH: {delete: true, batch: true},
}

// These are offsets in union bpf_attr, for a command on one element and for a batch.
const (
	elementMap, elementKey, elementValue, elementFlags, elementSize = 0, 8, 16, 24, 32
	batchIn, batchOut, batchKeys, batchValues, batchCount, batchMap = 0, 8, 16, 24, 32, 36
	batchElementFlags, batchSize                                    = 40, 56
)

// positionSize is the size of the place from which a batch goes on. Only hash maps can
// look up and delete in batches, and they count buckets.
const positionSize = 4

// mapInfo is the start of struct bpf_map_info.
type mapInfo struct {
	kind               ebpf.MapType
	_                  uint32
	keySize, valueSize uint32
	_, _               uint32
	name               [unix.BPF_OBJ_NAME_LEN]byte
}

// mapCall is a bpf call on the elements of a map. Its fields are copies of what attr points to.
type mapCall struct {
	command               uint32
	attr                  data
	info                  mapInfo
	count, valueSize      uint64
	keys, values, resumed data
}

func decodeMapCall(from *caller, args [6]uint64) (call, Operation) {
	c := &mapCall{command: uint32(args[0]), count: 1}
	command := mapCommands[c.command]
	size, fd, keys, values, flags := elementSize, elementMap, elementKey, elementValue, elementFlags
	if command.batch {
		size, fd, keys, values, flags = batchSize, batchMap, batchKeys, batchValues, batchElementFlags
	}
	attr := from.read(args[1], min(uint64(uint32(args[2])), uint64(size)))
	if attr == nil || !c.info.read(from.borrow(attr.u32(fd))) {
		return nil, Operation{}
	}
	c.attr, c.valueSize = attr.field(0, size), c.info.bytesPerValue(attr.u64(flags))
	if command.batch {
		c.count = uint64(attr.u32(batchCount))
	}
	o := Operation{Table: data(c.info.name[:]).text(), BPFMap: true, Read: command.read, Delete: command.delete}
	switch c.command {
	case unix.BPF_MAP_GET_NEXT_KEY, unix.BPF_MAP_LOOKUP_BATCH:
		return c, o
	case unix.BPF_MAP_LOOKUP_AND_DELETE_BATCH:
		c.resumed = from.read(attr.u64(batchIn), positionSize)
		o.Key, o.Detail = "all", fmt.Sprintf("up to %d entries", c.count)
		return c, o
	case unix.BPF_MAP_UPDATE_ELEM, unix.BPF_MAP_UPDATE_BATCH:
		if c.values = from.read(attr.u64(values), c.count*c.valueSize); c.values == nil {
			return nil, Operation{}
		}
		o.Detail = shortHex(c.values[:c.info.valueSize])
	}
	if c.keys = from.read(attr.u64(keys), c.count*uint64(c.info.keySize)); c.keys == nil && c.info.keySize > 0 {
		return nil, Operation{}
	}
	o.Key = hex.EncodeToString(c.keys[:c.info.keySize])
	if c.count > 1 {
		o.Detail = words(o.Detail, fmt.Sprintf("and %d more", c.count-1))
	}
	return c, o
}

func shortHex(value data) string {
	const most = 64
	if len(value) > most {
		return hex.EncodeToString(value[:most]) + "..."
	}
	return hex.EncodeToString(value)
}

// read makes one system call, where package ebpf would also read /proc and the map's BTF.
func (i *mapInfo) read(fd int) bool {
	attr := struct {
		fd, size uint32
		info     unsafe.Pointer
	}{uint32(fd), uint32(unsafe.Sizeof(*i)), unsafe.Pointer(i)}
	_, _, errno := unix.Syscall(unix.SYS_BPF, unix.BPF_OBJ_GET_INFO_BY_FD, uintptr(unsafe.Pointer(&attr)), unsafe.Sizeof(attr))
	return errno == 0
}

// bytesPerValue is how much of the caller's memory a value takes.
func (i *mapInfo) bytesPerValue(flags uint64) uint64 {
	// With BPF_F_CPU or BPF_F_ALL_CPUS, a map for each CPU takes a single value.
	const singleValue = 8 | 16
	perCPU := []ebpf.MapType{ebpf.PerCPUHash, ebpf.PerCPUArray, ebpf.LRUCPUHash, ebpf.PerCPUCGroupStorage}
	if !slices.Contains(perCPU, i.kind) || flags&singleValue != 0 {
		return uint64(i.valueSize)
	}
	return (uint64(i.valueSize) + 7) &^ 7 * uint64(ebpf.MustPossibleCPU())
}

func (c *mapCall) apply(from *caller) {
	command := mapCommands[c.command]
	if command.read || c.count*(c.valueSize+uint64(c.info.keySize)) > maxRead {
		return
	}
	c.translate(from)
	var pinned runtime.Pinner
	defer pinned.Unpin()
	point := func(offset int, to data) {
		if to := unsafe.SliceData(to); to != nil {
			pinned.Pin(to)
		}
		native.PutUint64(c.attr[offset:], uint64(uintptr(unsafe.Pointer(unsafe.SliceData(to)))))
	}
	// What a call would have returned is lost with its reply.
	switch c.command {
	case unix.BPF_MAP_LOOKUP_AND_DELETE_BATCH:
		c.keys = make(data, c.count*uint64(c.info.keySize))
		fallthrough
	case unix.BPF_MAP_LOOKUP_AND_DELETE_ELEM:
		c.values = make(data, c.count*c.valueSize)
	}
	if command.batch {
		from.translate(c.attr[batchMap:])
		point(batchIn, c.resumed)
		point(batchOut, make(data, positionSize))
		point(batchKeys, c.keys)
		point(batchValues, c.values)
	} else {
		from.translate(c.attr[elementMap:])
		point(elementKey, c.keys)
		point(elementValue, c.values)
	}
	// A map of devices looks its values up in the network namespace of the calling thread.
	_ = nsenter.Do(netns.NsHandle(from.pidfd), func() error {
		_, _, _ = unix.Syscall(unix.SYS_BPF, uintptr(c.command), uintptr(unsafe.Pointer(&c.attr[0])), uintptr(len(c.attr)))
		return nil
	})
}

// translate rewrites the keys and values that are descriptors.
func (c *mapCall) translate(from *caller) {
	switch c.info.kind {
	case ebpf.SkStorage, ebpf.InodeStorage, ebpf.TaskStorage, ebpf.CgroupStorage:
		from.translate(c.keys)
	case ebpf.ProgramArray, ebpf.PerfEventArray, ebpf.CGroupArray, ebpf.ArrayOfMaps, ebpf.HashOfMaps,
		ebpf.SockMap, ebpf.SockHash, ebpf.XSKMap, ebpf.ReusePortSockArray:
		for value := range slices.Chunk(c.values, int(c.valueSize)) {
			from.translate(value)
		}
	case ebpf.DevMap, ebpf.DevMapHash, ebpf.CPUMap:
		for value := range slices.Chunk(c.values, int(c.valueSize)) {
			if program := value.from(4); program.u32(0) != 0 {
				from.translate(program)
			}
		}
	}
}
