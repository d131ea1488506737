// Package kit holds what the built-in systems' tables, invariants and moves have in common.
package kit

import (
	"fmt"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Step is the result of a move that takes one step.
func Step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

// Table registers a table of the resident that load makes.
func Table[R kernel.Resident, K seam.Key[K], V any](name seam.TableName[K, V], load func(kernel.Machine) (R, error), of func(R) seam.Table[K, V]) sim.Table {
	return sim.NewTable(name, func(m kernel.Machine) (seam.Table[K, V], error) {
		resident, err := kernel.Load(m, load)
		if err != nil {
			return nil, err
		}
		return of(resident), nil
	})
}

// Ref names an object.
func Ref(o *seam.Object) ref.Ref { return ref.Ref{Kind: o.Kind, Name: o.Name} }

// Errorf returns a *sim.AtObjects about those of its arguments that are a ref.Ref.
func Errorf(format string, args ...any) error {
	at := &sim.AtObjects{Problem: fmt.Sprintf(format, args...)}
	for _, arg := range args {
		if named, ok := arg.(ref.Ref); ok {
			at.Objects = append(at.Objects, &seam.Object{Kind: named.Kind, Name: named.Name})
		}
	}
	return at
}

// CheckRows names the first row of a node's table whose problem is not "".
func CheckRows[K seam.Key[K], V any](node sim.Node, table seam.TableName[K, V], problem func(K, V) string) error {
	rows, err := table.On(node).List()
	if err != nil {
		return fmt.Errorf("list %s of node/%s: %w", table, node.Name(), err)
	}
	for _, row := range rows {
		if text := problem(row.Key, row.Value); text != "" {
			return &sim.AtRow{Node: node.Name(), Table: string(table), Key: row.Key.String(), Problem: text}
		}
	}
	return nil
}

// EveryRow is CheckRows for a table that can have only one problem.
func EveryRow[K seam.Key[K], V any](node sim.Node, table seam.TableName[K, V], problem string, ok func(K, V) bool) error {
	return CheckRows(node, table, func(key K, value V) string {
		if ok(key, value) {
			return ""
		}
		return problem
	})
}
