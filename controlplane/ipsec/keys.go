package ipsec

import (
	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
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
	// No agent can know of a state that was removed, with every trace, before it started.
	if used.byNode[p.Node()] == nil || w.Node(p.Node()).Tampered() {
		used.byNode = lazymap.Put(used.byNode, p.Node(), map[string]bool{})
	}
	return witness{p, used}
}

func (w witness) OpenTable(name string, into any) error {
	err := w.Process.OpenTable(name, into)
	if table, ok := into.(*seam.Table[xfrm.StateKey, xfrm.State]); ok && err == nil {
		*table = xfrm.Noting(*table, w.note)
	}
	return err
}

func (w witness) note(key xfrm.StateKey, state xfrm.State) {
	if w.used.byNode[w.Node()][state.Key] && w.used.reused == nil {
		w.used.reused = &sim.Involving{
			Err:     &sim.AtRow{Node: w.Node(), Table: string(xfrm.States), Key: key.String(), Problem: "was created under a key that an earlier state had"},
			Objects: []*seam.Object{{Kind: ipsec.KindKey, Name: ipsec.KeyName}, {Kind: seam.KindNode, Name: w.Node()}},
		}
	}
	w.used.byNode[w.Node()][state.Key] = true
}
