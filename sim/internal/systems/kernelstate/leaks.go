package kernelstate

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/result"
)

// noLeaks reports the first leak by node, kind of state and key, and counts the others.
func noLeaks(w sim.World, maps []string, owners Owners) error {
	live, err := heldNow(w, owners)
	if err != nil {
		return err
	}
	j := judge{w, live, historyOf(w).without(live)}
	if len(j.gone.prefixes)+len(j.gone.macs) == 0 {
		return nil
	}
	var leaks []*sim.AtRow
	var defects result.Defects
	var objects []*seam.Object
	for _, node := range w.Nodes() {
		if node.Object() == nil {
			continue
		}
		state, err := stateOf(node, maps)
		if err != nil {
			return fmt.Errorf("search node/%s: %w", node.Name(), err)
		}
		for _, it := range state {
			if named, holder := j.firstGone(it.names); named != "" {
				if leaks == nil {
					objects = []*seam.Object{node.Object(), {Kind: holder.Kind, Name: holder.Name}}
				}
				defects = defects.With(defectOf(it, node, holder))
				leaks = append(leaks, &sim.AtRow{Node: node.Name(), Table: it.table, Key: it.key, Problem: "names " + named})
			}
		}
	}
	if leaks == nil {
		return nil
	}
	first := leaks[0]
	if more := len(leaks) - 1; more == 1 {
		first.Problem += "; there is 1 more leak"
	} else if more > 1 {
		first.Problem += fmt.Sprintf("; there are %d more leaks", more)
	}
	involved := &sim.Involving{Err: first, Objects: objects}
	if first.Table == "" {
		involved.Err = fmt.Errorf("node/%s %s %s", first.Node, first.Key, first.Problem)
	}
	return &result.DefectError{Err: involved, Defects: defects}
}

// defectOf says of a leak on a node only where it is, and what sort of thing it names.
func defectOf(it item, on sim.Node, holder ref.Ref) result.Defect {
	whose := "a " + holder.Kind
	// A machine that has taken a new name has its addresses from its old one.
	if holder == ref.Node(on.Name()) || it.table == string(addresses) {
		whose = "its own node"
	}
	return result.Defect{Fault: result.Extra, What: cmp.Or(it.table, "state") + " of " + whose}
}

// judge tells whether a name is that of something gone.
type judge struct {
	world      sim.World
	live, gone holdings
}

// firstGone describes the first of the names that only something gone has had, and returns what
// had it. It returns "" if there is none.
func (j judge) firstGone(n names) (described string, holder ref.Ref) {
	for _, prefix := range n.prefixes {
		if h, ok := j.gone.prefixes[prefix]; ok && (h.role != objectPrefix || !j.spansLiveRange(prefix)) {
			return fmt.Sprintf("%s, %s", network{prefix}, j.describe(h)), h.holder
		}
		if around, ok := j.goneRangeAround(prefix); ok {
			return fmt.Sprintf("%s, in %s, %s", network{prefix}, around, j.describe(j.gone.prefixes[around])), j.gone.prefixes[around].holder
		}
	}
	for _, m := range n.macs {
		if h, ok := j.gone.macs[m]; ok {
			return fmt.Sprintf("%s, %s", m, j.describe(h)), h.holder
		}
	}
	return "", holder
}

// goneRangeAround finds the narrowest gone range that has the prefix in it, unless something live covers the prefix.
func (j judge) goneRangeAround(prefix netip.Prefix) (around netip.Prefix, found bool) {
	for bits := prefix.Bits(); bits > 0; bits-- {
		wider := netip.PrefixFrom(prefix.Addr(), bits).Masked()
		if _, live := j.live.prefixes[wider]; live {
			return around, false
		}
		if !found && j.gone.prefixes[wider].role == podRange {
			around, found = wider, true
		}
	}
	return around, found
}

// spansLiveRange reports whether a prefix is one of the cluster as a whole, and so no object's own.
func (j judge) spansLiveRange(prefix netip.Prefix) bool {
	for live, h := range j.live.prefixes {
		if h.role == podRange && prefix.Bits() < live.Bits() && prefix.Contains(live.Addr()) {
			return true
		}
	}
	return false
}

func (j judge) describe(h holding) string {
	holder := h.holder.String()
	if h.link != "" {
		holder = h.link + " on " + holder
	}
	if o := j.world.Get(h.holder.Kind, h.holder.Name); o != nil && (o.Kind != seam.KindPod || j.world.Pod(o.Name) != nil) {
		return fmt.Sprintf("a former %s of %s", h.role, holder)
	}
	return fmt.Sprintf("the %s of %s, which is gone", h.role, holder)
}
