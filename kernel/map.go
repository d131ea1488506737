package kernel

import (
	"errors"
	"fmt"
	"reflect"

	"github.com/cilium/ebpf"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/seam"
)

// batchSize is how many entries one system call lists.
const batchSize = 64

// Map is a BPF map with the Go types of its key and value, such as those that
// bpf2go generates. Either may be []byte, and the value of a per-CPU map is a
// slice with an element for each CPU. A Map is not safe for concurrent use.
type Map[K, V any] struct {
	// BPF stays the caller's to close.
	BPF *ebpf.Map
	// SoleWriter promises that only this Map's Put adds entries, and no BPF
	// program does. Reading a map that is known to be empty then costs nothing.
	SoleWriter bool

	knownEmpty bool
	// keys and values are the buffers of a batch.
	keys   []K
	values []V
}

// Get fails with seam.ErrNotFound if there is no such entry.
func (m *Map[K, V]) Get(key K) (value V, err error) {
	if m.knownEmpty {
		return value, seam.ErrNotFound
	}
	if err = m.BPF.Lookup(argument(&key), &value); errors.Is(err, ebpf.ErrKeyNotExist) {
		err = seam.ErrNotFound
	}
	return value, err
}

// Put adds or replaces an entry. It fails with seam.ErrFull if there is no room.
func (m *Map[K, V]) Put(key K, value V) error {
	m.knownEmpty = false
	err := m.BPF.Put(argument(&key), argument(&value))
	if errors.Is(err, unix.E2BIG) || errors.Is(err, unix.ENOSPC) {
		return fmt.Errorf("%w: the map holds %d rows", seam.ErrFull, m.BPF.MaxEntries())
	}
	return err
}

// Delete succeeds if the entry is already gone. The kernel refuses it for an array.
func (m *Map[K, V]) Delete(key K) error {
	if err := m.BPF.Delete(argument(&key)); !errors.Is(err, ebpf.ErrKeyNotExist) {
		return err
	}
	return nil
}

// Each visits all entries in the kernel's order. The pointers are valid only
// during the call.
func (m *Map[K, V]) Each(visit func(*K, *V)) error {
	if m.knownEmpty {
		return nil
	}
	var found bool
	var err error
	if t := m.BPF.Type(); fixedSize[K, V]() && (t == ebpf.Hash || t == ebpf.LRUHash || t == ebpf.LPMTrie || t == ebpf.Array) {
		found, err = m.inBatches(m.BPF.BatchLookup, visit)
	} else {
		entries := m.BPF.Iterate()
		for key, value := new(K), new(V); entries.Next(key, value); key, value = new(K), new(V) {
			found = true
			visit(key, value)
		}
		err = entries.Err()
	}
	m.knownEmpty = m.SoleWriter && err == nil && !found
	return err
}

// Clear deletes every entry, as a Resident's Reset must.
func (m *Map[K, V]) Clear() (err error) {
	if m.knownEmpty {
		return nil
	}
	if t := m.BPF.Type(); fixedSize[K, V]() && (t == ebpf.Hash || t == ebpf.LRUHash) {
		_, err = m.inBatches(m.BPF.BatchLookupAndDelete, func(*K, *V) {})
	} else {
		var keys []K
		err = m.Each(func(key *K, _ *V) { keys = append(keys, *key) })
		for _, key := range keys {
			err = errors.Join(err, m.Delete(key))
		}
	}
	m.knownEmpty = m.SoleWriter && err == nil
	return err
}

type batchCall func(cursor *ebpf.MapBatchCursor, keys, values any, opts *ebpf.BatchOptions) (int, error)

func (m *Map[K, V]) inBatches(call batchCall, visit func(*K, *V)) (found bool, err error) {
	if m.keys == nil {
		size := min(batchSize, m.BPF.MaxEntries())
		m.keys, m.values = make([]K, size), make([]V, size)
	}
	var cursor ebpf.MapBatchCursor
	for last := false; !last; {
		count, err := call(&cursor, m.keys, m.values, nil)
		if last = errors.Is(err, ebpf.ErrKeyNotExist); err != nil && !last {
			return found, err
		}
		for i := range count {
			found = true
			visit(&m.keys[i], &m.values[i])
		}
	}
	return found, nil
}

func isSlice[T any]() bool { return reflect.TypeFor[T]().Kind() == reflect.Slice }

func fixedSize[K, V any]() bool { return !isSlice[K]() && !isSlice[V]() }

// argument is the form that package ebpf passes to the kernel without a copy.
func argument[T any](p *T) any {
	if isSlice[T]() {
		return *p
	}
	return p
}
