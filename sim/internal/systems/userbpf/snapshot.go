package userbpf

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"github.com/cilium/ebpf"
)

// snapshotBatch is how many entries one system call reads.
const snapshotBatch = 256

var errTooLarge = errors.New("the map is too large to copy")

// snapshot is a copy of a map, made often enough that its buffers are worth keeping.
type snapshot struct {
	m *liveMap
	// most is how many entries it may have, or 0 for any number.
	most int
	// keys and values hold the entries one after another, a value with all its CPUs' copies.
	keys, values       []byte
	keySize, valueSize int

	batchKeys, batchValues byteArrays
}

// byteArrays is a slice of byte arrays, which is how package ebpf takes a batch of any size of element.
type byteArrays struct {
	slice any
	bytes []byte
}

func newByteArrays(count, size int) byteArrays {
	slice := reflect.MakeSlice(reflect.SliceOf(reflect.ArrayOf(size, reflect.TypeFor[byte]())), count, count)
	return byteArrays{slice.Interface(), unsafe.Slice((*byte)(slice.UnsafePointer()), count*size)}
}

func newSnapshot(m *liveMap, most int) *snapshot {
	// With room for one more than there can be, a small map takes one call.
	count, copies, size := min(int(m.MaxEntries())+1, snapshotBatch), 1, int(m.ValueSize())
	if m.layout.perCPU {
		// The kernel pads each CPU's copy to 8 bytes, and package ebpf is slow to take that off.
		copies, size = ebpf.MustPossibleCPU(), (size+7)&^7
	}
	return &snapshot{
		m: m, most: most, keySize: int(m.KeySize()), valueSize: copies * size,
		batchKeys: newByteArrays(count, int(m.KeySize())), batchValues: newByteArrays(count*copies, size),
	}
}

func (s *snapshot) take() error {
	s.keys, s.values = s.keys[:0], s.values[:0]
	var cursor ebpf.MapBatchCursor
	for last := false; !last; {
		count, err := s.m.BatchLookup(&cursor, s.batchKeys.slice, s.batchValues.slice, nil)
		if last = errors.Is(err, ebpf.ErrKeyNotExist); err != nil && !last {
			return fmt.Errorf("read a map: %w", err)
		}
		s.keys = append(s.keys, s.batchKeys.bytes[:count*s.keySize]...)
		s.values = append(s.values, s.batchValues.bytes[:count*s.valueSize]...)
		if s.most > 0 && len(s.keys) > s.most*s.keySize {
			return errTooLarge
		}
	}
	return nil
}

func (s *snapshot) each(visit func(key, value []byte)) {
	for i := range len(s.keys) / s.keySize {
		visit(s.keys[i*s.keySize:][:s.keySize], s.values[i*s.valueSize:][:s.valueSize])
	}
}

// change is an entry that two snapshots differ in. The one that lacks it gives nil.
type change struct{ key, before, after []byte }

// mapWatch tells which entries of a map have changed since start.
type mapWatch struct{ before, after *snapshot }

func watchMap(m *liveMap, most int) mapWatch {
	return mapWatch{newSnapshot(m, most), newSnapshot(m, most)}
}

func (w mapWatch) start() error { return w.before.take() }

// changes are in the order of their keys' bytes, and valid until the next call.
func (w mapWatch) changes() (changes []change, err error) {
	if err := w.after.take(); err != nil {
		return nil, err
	}
	if bytes.Equal(w.before.values, w.after.values) && bytes.Equal(w.before.keys, w.after.keys) {
		return nil, nil
	}
	old := map[string][]byte{}
	w.before.each(func(key, value []byte) { old[string(key)] = value })
	w.after.each(func(key, value []byte) {
		if before := old[string(key)]; !bytes.Equal(before, value) {
			changes = append(changes, change{key, before, value})
		}
		delete(old, string(key))
	})
	for key, value := range old {
		changes = append(changes, change{[]byte(key), value, nil})
	}
	slices.SortFunc(changes, func(a, b change) int { return bytes.Compare(a.key, b.key) })
	return changes, nil
}

// variableWatch tells how a global variable has changed since start.
type variableWatch struct {
	*ebpf.Variable
	before, after []byte
}

func watchVariable(v *ebpf.Variable) variableWatch {
	return variableWatch{v, make([]byte, v.Size()), make([]byte, v.Size())}
}

func (w variableWatch) start() error { return w.Get(w.before) }

func (w variableWatch) changed() (bool, error) {
	err := w.Get(w.after)
	return !bytes.Equal(w.before, w.after), err
}
