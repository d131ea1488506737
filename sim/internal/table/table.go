// Package table is the one wrapper around every table of kernel state. It gives
// the engine a gate before each operation, and rows without their Go types.
package table

import (
	"fmt"
	"reflect"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Def is a registered table.
type Def struct {
	Name       string
	Key, Value reflect.Type
	Expiring   bool
	ByAddress  bool
	// Requires is the kernel feature, if any, without which it can hold no row.
	Requires string
	Open     func(kernel.Machine) (Handle, error)
	// Check returns the error that Put has for a row on any node, as far as that is known.
	Check func(Row) error
}

// TableName implements sim.Table.
func (d *Def) TableName() string { return d.Name }

// Of unwraps a sim.Table.
func Of(t interface{ TableName() string }) *Def {
	def, ok := t.(*Def)
	if !ok {
		panic(fmt.Sprintf("table %s was not made by sim.NewTable", t.TableName()))
	}
	return def
}

// Row holds pointers to a key and a value.
type Row struct {
	Key, Value reflect.Value
}

// KeyText is the key's String.
func (r Row) KeyText() string { return fmt.Sprint(r.Key.Elem().Interface()) }

// Write is a put, or a delete if Value is the zero reflect.Value.
type Write struct {
	Key   string
	Value reflect.Value
	// TypedKey is the key itself, or nil.
	TypedKey any
}

// Gate stands between a process and a table.
type Gate interface {
	// Read reports whether a read may go ahead. key is nil for a listing.
	Read(key fmt.Stringer) error
	// Listed is told how many rows a listing gave.
	Listed(rows int)
	// Write decides whether to call apply, and what to report.
	Write(w Write, apply func() error) error
}

// Handle is one node's table.
type Handle interface {
	// Bind stores the table in *into, behind the gate.
	Bind(into any, gate Gate) error
	Rows() ([]Row, error)
	Put(Row) error
	Delete(Row) error
}

// Define erases a table's types.
func Define[K seam.Key[K], V any](name seam.TableName[K, V], open func(kernel.Machine) (seam.Table[K, V], error)) *Def {
	return &Def{
		Name: string(name), Key: reflect.TypeFor[K](), Value: reflect.TypeFor[V](),
		Open: func(m kernel.Machine) (Handle, error) {
			t, err := open(m)
			return handle[K, V]{t}, err
		},
		Check: Checker(func(key K, value V) error {
			if checker, ok := any(value).(interface{ CheckRow(K) error }); ok {
				return checker.CheckRow(key)
			}
			return nil
		}),
	}
}

// Checker erases the types of a Def's Check.
func Checker[K, V any](check func(K, V) error) func(Row) error {
	return func(row Row) error { return check(*row.Key.Interface().(*K), *row.Value.Interface().(*V)) }
}

type handle[K seam.Key[K], V any] struct {
	table seam.Table[K, V]
}

func (h handle[K, V]) Bind(into any, gate Gate) error {
	target, ok := into.(*seam.Table[K, V])
	if !ok {
		return fmt.Errorf("it was registered as a %s", reflect.TypeFor[seam.Table[K, V]]())
	}
	*target = &gated[K, V]{h.table, gate}
	return nil
}

func (h handle[K, V]) Rows() ([]Row, error) {
	typed, err := h.table.List()
	rows := make([]Row, len(typed))
	for i := range typed {
		rows[i] = Row{reflect.ValueOf(&typed[i].Key), reflect.ValueOf(&typed[i].Value)}
	}
	return rows, err
}

func deref[T any](ptr reflect.Value) T {
	typed, _ := reflect.TypeAssert[*T](ptr)
	return *typed
}

func (h handle[K, V]) Put(r Row) error    { return h.table.Put(deref[K](r.Key), deref[V](r.Value)) }
func (h handle[K, V]) Delete(r Row) error { return h.table.Delete(deref[K](r.Key)) }

type gated[K seam.Key[K], V any] struct {
	table seam.Table[K, V]
	gate  Gate
}

func (g *gated[K, V]) Get(key K) (value V, err error) {
	if err := g.gate.Read(key); err != nil {
		return value, err
	}
	return g.table.Get(key)
}

func (g *gated[K, V]) List() ([]seam.Row[K, V], error) {
	if err := g.gate.Read(nil); err != nil {
		return nil, err
	}
	rows, err := g.table.List()
	g.gate.Listed(len(rows))
	return rows, err
}

func (g *gated[K, V]) Put(key K, value V) error {
	return g.gate.Write(Write{key.String(), reflect.ValueOf(&value), key}, func() error { return g.table.Put(key, value) })
}

func (g *gated[K, V]) Delete(key K) error {
	return g.gate.Write(Write{Key: key.String(), TypedKey: key}, func() error { return g.table.Delete(key) })
}
