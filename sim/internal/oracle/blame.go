package oracle

import (
	"errors"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// addNamed gives a failure the rows and objects that an invariant's error names.
func addNamed(f *result.Failure, err error) {
	var objects []*seam.Object
	for involved, ok := errors.AsType[*sim.Involving](err); ok; involved, ok = errors.AsType[*sim.Involving](involved.Err) {
		f.Rows, objects = append(f.Rows, involved.Rows...), append(objects, involved.Objects...)
	}
	if row, ok := errors.AsType[*sim.AtRow](err); ok {
		f.WrongRow = result.Row{Node: row.Node, Table: row.Table, Key: row.Key}
		f.Rows = append(f.Rows, f.WrongRow)
	}
	if at, ok := errors.AsType[*sim.AtObjects](err); ok {
		objects = append(objects, at.Objects...)
	}
	for _, object := range objects {
		if object != nil && object.Name != "" {
			f.Objects = append(f.Objects, ref.Ref{Kind: object.Kind, Name: object.Name})
		}
	}
	f.Rows, f.Objects = lastOfEach(f.Rows), lastOfEach(f.Objects)
}

// blame adds a fate, the packet's or its reply's, to a failure, with the rows that it
// used and the pods and nodes that it concerns.
func (o *Oracle) blame(p *Packet, f *result.Failure, fate *kernel.Fate) *result.Failure {
	f.Fate, f.Packet = fate, p.event
	if fate != p.Fate {
		f.Packet++
	}
	var rows []result.Row
	for _, hop := range fate.Path {
		for _, row := range hop.Rows {
			rows = append(rows, result.Row{Node: ref.Parse(hop.Place).Name, Table: row.Table, Key: row.Key})
		}
	}
	switch {
	case len(f.Rows) > 0:
		// An invariant that names its rows knows better than the engine's guess.
	case fate == p.Fate:
		rows = append(rows, lastOfEach(o.machineRows(p))...)
	case p.reply != nil:
		rows = append(rows, lastOfEach(o.machineRows(p.reply))...)
	}
	f.Rows, f.Objects = append(rows, f.Rows...), lastOfEach(append(o.objectsOf(p, fate), f.Objects...))
	return f
}

// objectsOf names a packet's ends and the places of a fate, each pod with its node.
func (o *Oracle) objectsOf(p *Packet, fate *kernel.Fate) (objects []ref.Ref) {
	for _, end := range []*sim.Pod{p.From, p.To} {
		if end != nil {
			objects = append(objects, podAndNode(end)...)
		}
	}
	for _, hop := range append(slices.Clip(fate.Path), kernel.Hop{Place: fate.Place}) {
		if n := o.machineAt(hop.Place); n != nil {
			objects = append(objects, ref.Node(n.Name()))
		}
		if sb := o.sandboxAt(hop.Place); sb != nil {
			objects = append(objects, ref.Pod(sb.Object.Name))
		}
	}
	// A reason may be the name of an object, as an application's is.
	if named := ref.Parse(fate.Reason); named.Name != "" {
		if _, isKind := o.world.Scenario.Language.Kinds[named.Kind]; isKind {
			objects = append(objects, named)
		}
	}
	return objects
}

func podAndNode(p *sim.Pod) []ref.Ref { return []ref.Ref{ref.Node(p.Node), ref.Pod(p.Name)} }

// UnreportedRows asks the systems for the rows that decided a fate, which may be nil,
// although no hop reports them.
func (o *Oracle) UnreportedRows(fate *kernel.Fate) (rows []result.Row) {
	if fate == nil {
		return nil
	}
	// A packet that ended in the underlay or the internet was last on the node that sent it there.
	n := o.machineAt(fate.Place)
	for i := len(fate.Path) - 1; i >= 0 && n == nil; i-- {
		n = o.machineAt(fate.Path[i].Place)
	}
	for _, s := range o.world.Systems() {
		if n != nil && s.Traffic.Rows != nil {
			for _, row := range s.Traffic.Rows(fate) {
				rows = append(rows, result.Row{Node: n.Name(), Table: row.Table, Key: row.Key})
			}
		}
	}
	return rows
}

// sandboxAt takes a place that has been renamed after its pod. It returns nil for one that is no pod.
func (o *Oracle) sandboxAt(place string) *world.Sandbox {
	if at := ref.Parse(place); at.Kind == ref.KindPod && o.world.FindPod(at.Name) != nil {
		return o.world.FindPod(at.Name).Current
	}
	return o.world.SandboxAt(place)
}

// machineAt returns the machine of a node or a pod, and nil for any other place.
func (o *Oracle) machineAt(place string) *world.Node {
	if sb := o.sandboxAt(place); sb != nil {
		return sb.Node
	}
	if at := ref.Parse(place); at.Kind == ref.KindNode {
		return o.world.Machine(at.Name)
	}
	return nil
}

// lastOfEach removes the earlier of equal elements, since the most telling come last.
func lastOfEach[T comparable](all []T) (unique []T) {
	for i, element := range all {
		if !slices.Contains(all[i+1:], element) {
			unique = append(unique, element)
		}
	}
	return unique
}
