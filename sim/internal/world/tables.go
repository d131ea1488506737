package world

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/content"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

type nodeTable struct {
	table.Handle
	version int64
	written rowChanges
}

// shownLinks spells out the type and MTU that a row of links may leave to their defaults.
type shownLinks struct{ table.Handle }

func (t shownLinks) Rows() ([]table.Row, error) {
	rows, err := t.Handle.Rows()
	for _, row := range rows {
		link, _ := reflect.TypeAssert[*kernel.Link](row.Value)
		link.Type, link.MTU = cmp.Or(link.Type, "veth"), cmp.Or(link.MTU, kernel.PodMTU)
	}
	return rows, err
}

func (n *Node) openTables() (err error) {
	language := n.world.Scenario.Language
	for _, name := range language.TableNames() {
		handle, err := language.Tables[name].Open(n.Host)
		if err != nil {
			return fmt.Errorf("open table %s of node/%s: %w", name, n.name, err)
		}
		if name == string(kernel.Links) {
			handle = shownLinks{handle}
		}
		n.tables[name] = &nodeTable{Handle: handle}
	}
	n.podLinks, err = table.Define(kernel.Links, func(kernel.Machine) (seam.Table[kernel.LinkKey, kernel.Link], error) {
		return n.Host.PodLinks(), nil
	}).Open(n.Host)
	return err
}

// Table returns a table that the scenario's language has, for a step. Its next read
// comes from the kernel.
func (n *Node) Table(name string) table.Handle {
	if isMachineTable(name) {
		n.Host.Invalidate()
	}
	return n.tables[name]
}

var machineTables = []string{string(kernel.Links), string(kernel.Routes), string(kernel.Neighbors)}

func isMachineTable(name string) bool { return slices.Contains(machineTables, name) }

// InvalidateTables makes the next read of each node's links, routes and neighbours come from the kernel.
func (w *World) InvalidateTables() {
	for _, n := range w.Machines() {
		n.Host.Invalidate()
	}
}

func (n *Node) OpenTable(name string, into any) error {
	return n.bind(name, into, untracedGate{n, name})
}

// untracedGate is for systems that use a table as no process. It only keeps the version true.
type untracedGate struct {
	node *Node
	name string
}

func (untracedGate) Read(fmt.Stringer) error { return nil }
func (untracedGate) Listed(int)              {}

func (g untracedGate) Write(w table.Write, apply func() error) error {
	g.node.bumpVersion(g.name, w.TypedKey)
	return apply()
}

// OpenGated is like OpenTable, with each operation passing a process's gate first. A
// process manages the links of sandboxes and so is shown no others.
func (n *Node) OpenGated(name string, into any, gate table.Gate) error {
	if name == string(kernel.Links) {
		return n.podLinks.Bind(into, gate)
	}
	return n.bind(name, into, gate)
}

func (n *Node) bind(name string, into any, gate table.Gate) error {
	if t := n.tables[name]; t != nil {
		return t.Bind(into, gate)
	}
	return errors.New("no system has registered it")
}

func (n *Node) Version(name string) int64 {
	if programs := n.Host.ProgramsRun(); programs != n.programsSeen {
		n.programsSeen = programs
		n.bumpVersions(n.world.Scenario.Language.TableNames()...)
	}
	if isMachineTable(name) {
		if changes := n.Host.OutsideChanges(); changes != n.changesSeen {
			n.changesSeen = changes
			n.bumpVersions(machineTables...)
		}
	}
	if t := n.tables[name]; t != nil {
		return t.version
	}
	return 0
}

// bumpVersions gives tables versions that no table has had before.
func (n *Node) bumpVersions(names ...string) {
	for _, name := range names {
		n.bumpVersion(name, nil)
	}
}

// bumpVersion takes the key of the one row that changes, or nil.
func (n *Node) bumpVersion(name string, key any) {
	n.newVersion(name, key)
	n.noteWrite(name, key)
}

func (n *Node) newVersion(name string, key any) {
	n.world.tableWrites++
	t := n.tables[name]
	t.version = n.world.tableWrites
	t.written.note(t.version, key)
}

// Write calls apply, which changes a table, and traces the change.
func (n *Node) Write(writer ref.Ref, cause int, name string, w table.Write, apply func() error) error {
	n.bumpVersion(name, w.TypedKey)
	if name == string(kernel.Links) {
		// Routes and neighbours go with their link.
		n.newVersion(string(kernel.Routes), nil)
		n.newVersion(string(kernel.Neighbors), nil)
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
	n.world.Trace.RecordWrite(e, func() content.Content { return content.OfRow(w) })
	if name == string(kernel.Links) && e.Type == trace.Remove {
		return n.NoteLostRoutes()
	}
	return nil
}

// Dump reads every table of every node from the kernel.
func (w *World) Dump() (dumps []result.Dump) {
	w.InvalidateTables()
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
