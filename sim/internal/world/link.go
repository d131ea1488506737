package world

import (
	"errors"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim/internal/table"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// cuts are what a machine is parted from.
type cuts struct {
	underlay, api bool
	machines      []*Node
}

// Cut reports whether the machine's cable is out.
func (n *Node) Cut() bool { return n.cuts.underlay }

// CutFrom reports whether a partition parts the two machines.
func (n *Node) CutFrom(other *Node) bool { return slices.Contains(n.cuts.machines, other) }

// HasCuts reports whether the machine is parted from anything.
func (n *Node) HasCuts() bool { return n.cuts.underlay || n.cuts.api || len(n.cuts.machines) > 0 }

// ReachesAPI reports whether what runs on a machine can use the API. The operator runs on nil.
func (w *World) ReachesAPI(n *Node) bool { return !w.APIDown && (n == nil || !n.cuts.api) }

// CutUnderlay takes the machine's cable out.
func (n *Node) CutUnderlay() error {
	n.world.NoteUnknownChange()
	n.cuts.underlay = true
	return n.Host.SetCut(true)
}

// CutAPI parts the machine from the API, and from nothing else.
func (n *Node) CutAPI() { n.cuts.api = true }

// Partition parts two machines from each other.
func (n *Node) Partition(other *Node) error {
	n.world.NoteUnknownChange()
	if n.CutFrom(other) {
		return nil
	}
	n.cuts.machines, other.cuts.machines = append(n.cuts.machines, other), append(other.cuts.machines, n)
	return n.Host.SetCutFrom(other.Host, true)
}

// Heal ends all of the machine's cuts.
func (n *Node) Heal() error {
	err := errors.Join(n.healPartitions(), n.Host.SetCut(false))
	n.cuts = cuts{}
	return err
}

func (n *Node) healPartitions() (err error) {
	for _, other := range n.cuts.machines {
		other.cuts.machines = slices.DeleteFunc(other.cuts.machines, func(o *Node) bool { return o == n })
		err = errors.Join(err, n.Host.SetCutFrom(other.Host, false))
	}
	return err
}

// restoreCuts gives a Host that has been replaced the cuts of the old one.
func (n *Node) restoreCuts() error {
	err := n.Host.SetCut(n.cuts.underlay)
	for _, other := range n.cuts.machines {
		err = errors.Join(err, n.Host.SetCutFrom(other.Host, true))
	}
	return err
}

// Flap takes the uplink down and up. It traces the routes and neighbours that the kernel
// removed with the link, and reports whether there were any.
func (n *Node) Flap() (lostRows bool, _ error) {
	before, err := n.linkedRows()
	if err != nil {
		return false, err
	}
	if err := n.Host.Flap(); err != nil {
		return false, err
	}
	after, err := n.linkedRows()
	if err != nil {
		return false, err
	}
	n.bumpVersions(machineTables...)
	for _, row := range before {
		if !slices.Contains(after, row) {
			lostRows = true
			n.world.Trace.Record(trace.Event{Cause: n.world.Trace.Cause, Actor: ref.Scenario, Node: n.name, Type: trace.Remove, Target: ref.Table(row.Table), Key: row.Key})
		}
	}
	return lostRows, nil
}

// linkedRows names the rows that depend on a link being up.
func (n *Node) linkedRows() (names []kernel.RowRef, err error) {
	for _, name := range []string{string(kernel.Routes), string(kernel.Neighbors)} {
		var rows []table.Row
		if rows, err = n.Table(name).Rows(); err != nil {
			return nil, err
		}
		for _, row := range rows {
			names = append(names, kernel.RowRef{Table: name, Key: row.KeyText()})
		}
	}
	return names, nil
}
