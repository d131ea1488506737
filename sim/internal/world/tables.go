package world

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

type nodeTable struct {
	table.Handle
	version int64
}

func (n *Node) openTables() error {
	language := n.world.Scenario.Language
	for _, name := range language.TableNames() {
		handle, err := language.Tables[name].Open(n.Host)
		if err != nil {
			return fmt.Errorf("open table %s of node/%s: %w", name, n.name, err)
		}
		n.tables[name] = &nodeTable{Handle: handle}
	}
	return nil
}

// Table returns a table that the scenario's language has.
func (n *Node) Table(name string) table.Handle { return n.tables[name] }

func (n *Node) OpenTable(name string, into any) error { return n.OpenGated(name, into, nil) }

// OpenGated is like OpenTable, with each operation passing a gate first.
func (n *Node) OpenGated(name string, into any, gate table.Gate) error {
	if t := n.tables[name]; t != nil {
		return t.Bind(into, gate)
	}
	return errors.New("no system has registered it")
}

func (n *Node) Version(name string) int64 {
	if t := n.tables[name]; t != nil {
		return t.version
	}
	return 0
}

// bumpVersions gives tables versions that no table has had before.
func (n *Node) bumpVersions(names ...string) {
	for _, name := range names {
		n.world.tableWrites++
		n.tables[name].version = n.world.tableWrites
	}
}

// Write calls apply, which changes a table, and traces the change.
func (n *Node) Write(writer ref.Ref, cause int, name string, w table.Write, apply func() error) error {
	n.bumpVersions(name)
	if name == string(kernel.Links) {
		// Routes and neighbours go with their link.
		n.bumpVersions(string(kernel.Routes), string(kernel.Neighbors))
		n.world.changes++
	}
	if err := apply(); err != nil {
		return err
	}
	e := trace.Event{Cause: cause, Actor: writer, Node: n.name, Type: trace.Remove, Target: ref.Table(name), Key: w.Key}
	if w.Value.IsValid() {
		e.Type = trace.Put
		if !n.world.Trace.Terse {
			e.Detail = string(yamldoc.AppendFields(nil, w.Value.Interface()))
		}
	}
	n.world.Trace.Record(e)
	return nil
}

// Dump reads every table of every node from the kernel.
func (w *World) Dump() (dumps []result.Dump) {
	for _, n := range w.Machines() {
		// A node whose making failed lacks some tables.
		for _, name := range slices.Sorted(maps.Keys(n.tables)) {
			def := w.Scenario.Language.Tables[name]
			rows, err := n.tables[name].Rows()
			d := result.Dump{Node: n.name, Table: name, Columns: yamldoc.Keys(def.Key, def.Value), Rows: scenario.EncodeRows(rows), Err: err}
			for _, row := range rows {
				d.Keys = append(d.Keys, row.KeyText())
			}
			dumps = append(dumps, d)
		}
	}
	return dumps
}
