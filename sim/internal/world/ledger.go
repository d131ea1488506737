package world

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// This file keeps the ledger true when rows go with no write of their own. It does nothing in a run that has none.

// heldRows are the node's rows that exist, as far as the ledger knows.
func (n *Node) heldRows() (items []trace.Item) {
	if ledger := n.world.Trace.Ledger; ledger != nil {
		for item := range ledger.Versions {
			if item.Node == n.name && ledger.Current(item).Exists() {
				items = append(items, item)
			}
		}
	}
	return items
}

func (n *Node) noteLost(items ...trace.Item) {
	for _, item := range items {
		n.world.Trace.Ledger.Set(item, n.world.Trace.Latest(), content.Content{})
	}
}

// noteRename comes before the node takes the name.
func (n *Node) noteRename(name string) {
	t := n.world.Trace
	for _, item := range n.heldRows() {
		t.Ledger.Set(trace.ItemOn(name, item.Target, item.Key), t.Latest(), t.Ledger.Current(item).Content)
		n.noteLost(item)
	}
}

// NoteLostRoutes finds the routes and neighbours that the kernel has dropped with a link.
func (n *Node) NoteLostRoutes() error {
	if n.world.Trace.Ledger == nil {
		return nil
	}
	held := n.heldRows()
	for _, name := range []string{string(kernel.Routes), string(kernel.Neighbors)} {
		rows, err := n.tables[name].Rows()
		if err != nil {
			return err
		}
		for _, item := range held {
			if item.Target == ref.Table(name) && !slices.ContainsFunc(rows, func(row table.Row) bool { return row.KeyText() == item.Key }) {
				n.noteLost(item)
			}
		}
	}
	return nil
}

// SetRow makes a row hold a content, with a write that is traced as the writer's.
func (n *Node) SetRow(writer ref.Ref, cause int, item trace.Item, c content.Content) error {
	name, w := item.Target.Name, c.Row()
	handle := n.tables[name]
	if c.Exists() {
		if w.TypedKey == nil {
			return fmt.Errorf("put %s: no process has written that key", item)
		}
		key := reflect.New(reflect.TypeOf(w.TypedKey))
		key.Elem().Set(reflect.ValueOf(w.TypedKey))
		return n.Write(writer, cause, name, w, func() error { return handle.Put(table.Row{Key: key, Value: w.Value}) })
	}
	rows, err := handle.Rows()
	if i := slices.IndexFunc(rows, func(row table.Row) bool { return row.KeyText() == item.Key }); i >= 0 {
		return n.Write(writer, cause, name, table.Write{Key: item.Key}, func() error { return handle.Delete(rows[i]) })
	}
	return err
}
