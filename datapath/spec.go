package datapath

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"sync"

	"github.com/cilium/ebpf"
	"github.com/cilium/ebpf/btf"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
)

// object is what the embedded ELF file says. It never changes once parsed.
type object struct {
	spec *ebpf.CollectionSpec
	// layouts has a digest of the key and value types of each pinned map.
	layouts map[string]string
	// The names in the C enums, by value, in lower case and without their prefix.
	reasons, points, tables []string
}

// embedded panics if the object does not match this package, which is a mistake
// in the build.
var embedded = sync.OnceValue(func() *object {
	o, err := parseObject()
	if err != nil {
		panic(fmt.Errorf("parse the datapath's object: %w", err))
	}
	return o
})

// Reasons returns the datapath's drop reasons, in the order of the C enum.
func Reasons() []string {
	return append([]string(nil), embedded().reasons[bpf.DatapathDropReasonDROP_NONE+1:]...)
}

func parseObject() (*object, error) {
	spec, err := bpf.LoadDatapath()
	if err != nil {
		return nil, err
	}
	o := &object{spec: spec, layouts: map[string]string{}}
	for enum, names := range map[string]*[]string{"drop_reason": &o.reasons, "point": &o.points, "table": &o.tables} {
		if *names, err = enumNames(spec.Types, enum); err != nil {
			return nil, fmt.Errorf("enum %s: %w", enum, err)
		}
	}
	for name, m := range spec.Maps {
		if m.Pinning == ebpf.PinByName {
			if o.layouts[name], err = layoutDigest(m); err != nil {
				return nil, fmt.Errorf("map %s: %w", name, err)
			}
		}
	}
	return o, nil
}

func enumNames(types *btf.Spec, name string) ([]string, error) {
	var enum *btf.Enum
	if err := types.TypeByName(name, &enum); err != nil {
		return nil, err
	}
	names := make([]string, len(enum.Values))
	for i, value := range enum.Values {
		if value.Value != uint64(i) {
			return nil, fmt.Errorf("%s is %d, not %d", value.Name, value.Value, i)
		}
		_, rest, _ := strings.Cut(value.Name, "_")
		names[i] = strings.ToLower(rest)
	}
	return names, nil
}

// layoutDigest changes with any field's name, type or place, which the sizes
// that the kernel reports would not show.
func layoutDigest(m *ebpf.MapSpec) (string, error) {
	var formatter btf.GoFormatter
	key, err := formatter.TypeDeclaration("key", m.Key)
	if err != nil {
		return "", err
	}
	value, err := formatter.TypeDeclaration("value", m.Value)
	digest := sha256.Sum256([]byte(key + value))
	return fmt.Sprintf("%x", digest[:8]), err
}

// maxEntries sizes a hash map. Listing one takes time in proportion to its size,
// however few rows it has.
func maxEntries(name string, capacity int) uint32 {
	// A node has three addresses and a pod two. The rest is room for rows that
	// wait for a sweep.
	const rowsPerObject, smallest = 4, 64
	switch name {
	case bpf.DatapathMapLocatorTable, bpf.DatapathMapFunctionTable:
		return smallest
	case bpf.DatapathMapFlows, bpf.DatapathMapBindings:
		return MaxFlows
	case bpf.DatapathMapNatRules, bpf.DatapathMapPortNames:
		return uint32(max(1024, rowsPerObject*capacity))
	default:
		return uint32(max(smallest, rowsPerObject*capacity))
	}
}
