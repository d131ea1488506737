// Package kit holds what the built-in systems' invariants and moves have in common.
package kit

import (
	"fmt"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Step is the result of a move that takes one step.
func Step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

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
