package datapath

import (
	"fmt"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// soleWriter is for a map to which the programs add no entries.
func soleWriter[K, V any](into *kernel.Map[K, V], m *ebpf.Map) { into.BPF, into.SoleWriter = m, true }

// newMapTable makes a table that only this process adds to, and that the node's Reset empties.
func newMapTable[K seam.Key[K], V, MK, MV any](
	n *Node, name seam.TableName[K, V], m *ebpf.Map, codec kernel.MapCodec[K, V, MK, MV],
) *kernel.MapTable[K, V, MK, MV] {
	t := kernel.NewMapTable(name, m, codec)
	t.Entries.SoleWriter = true
	n.resets = append(n.resets, t.Entries.Clear)
	return t
}

func rowError[K seam.Key[K], V any](operation string, table seam.TableName[K, V], key K, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s %s[%s]: %w", operation, string(table), key, err)
}
