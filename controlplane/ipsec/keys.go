package ipsec

import (
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// usedKeys is what the invariant fresh-keys knows. A state that is created again
// repeats its IVs, or accepts replays, and neither need cost a packet.
type usedKeys struct {
	byNode map[string]map[string]bool
	reused error
}

func checkFreshKeys(w sim.World) error { return sim.State[usedKeys](w).reused }

// witness is an agent whose writes of states are noted in usedKeys.
type witness struct {
	seam.Process
	used *usedKeys
}

func newWitness(p seam.Process, w sim.World) witness {
	used := sim.State[usedKeys](w)
	if used.byNode == nil {
		used.byNode = map[string]map[string]bool{}
	}
	// No agent can know of a state that was removed, with every trace, before it started.
	if used.byNode[p.Node()] == nil || w.Node(p.Node()).Tampered() {
		used.byNode[p.Node()] = map[string]bool{}
	}
	return witness{p, used}
}

func (w witness) OpenTable(name string, into any) error {
	err := w.Process.OpenTable(name, into)
	if table, ok := into.(*seam.Table[xfrm.StateKey, xfrm.State]); ok && err == nil {
		*table = witnessedStates{*table, w.Node(), w.used}
	}
	return err
}

type witnessedStates struct {
	seam.Table[xfrm.StateKey, xfrm.State]
	node string
	used *usedKeys
}

func (s witnessedStates) Put(key xfrm.StateKey, state xfrm.State) error {
	if err := s.Table.Put(key, state); err != nil {
		return err
	}
	if s.used.byNode[s.node][state.Key] && s.used.reused == nil {
		s.used.reused = &sim.AtRow{Node: s.node, Table: string(xfrm.States), Key: key.String(), Problem: "was created under a key that an earlier state had"}
	}
	s.used.byNode[s.node][state.Key] = true
	return nil
}
