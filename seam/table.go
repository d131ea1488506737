package seam

import (
	"fmt"
	"slices"
)

// Key is the key of a table: a struct whose fields are the row's first columns.
type Key[K any] interface {
	comparable
	// Compare orders listings.
	Compare(K) int
	// String names the row in traces and reports.
	String() string
}

// Row is one entry of a table. Its columns are the fields of both structs.
type Row[K Key[K], V any] struct {
	Key   K
	Value V
}

// Table is one kind of kernel state on one node. It outlives the processes that
// write it, and is emptied by a reboot. When a process uses one, other
// processes may run during any call.
type Table[K Key[K], V any] interface {
	// Get fails with ErrNotFound if there is no such row.
	Get(key K) (V, error)
	// Put adds or replaces a row.
	Put(key K, value V) error
	// Delete succeeds if the row is already gone.
	Delete(key K) error
	// List returns all rows, in key order.
	List() ([]Row[K, V], error)
}

// SortRows puts rows in key order, as List must.
func SortRows[K Key[K], V any](rows []Row[K, V]) {
	slices.SortFunc(rows, func(a, b Row[K, V]) int { return a.Key.Compare(b.Key) })
}

// TableName ties the name of a table to its row type.
type TableName[K Key[K], V any] string

// TableSource is a node's tables, as a process or an invariant sees them.
type TableSource interface {
	// OpenTable stores the named table in *into, a Table of the right row type.
	// Call TableName.On instead.
	OpenTable(name string, into any) error
}

// On returns the table. It panics if no system registered one of this name and
// row type, which is a mistake in the program.
func (n TableName[K, V]) On(source TableSource) Table[K, V] {
	var table Table[K, V]
	if err := source.OpenTable(string(n), &table); err != nil {
		panic(fmt.Errorf("open table %s: %w", string(n), err))
	}
	return table
}
