package usercni

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// ledger is what the plugins have made on one machine. The kernel does not say whom
// an item is for, so the ledger notes which call it appeared in.
type ledger struct {
	// sandboxes are all that have had a call, oldest first.
	sandboxes []*served
	// made are the items that appeared during a call, and were there after the last one.
	made []madeItem
}

// served is a sandbox that the plugins have been called for.
type served struct {
	id, pod string
	addrs   []netip.Addr
}

type madeItem struct {
	item
	// by are the sandboxes that it may be for. There are several only if their calls overlapped.
	by []*served
}

func (m madeItem) byAny(sandboxes []*served) bool {
	return slices.ContainsFunc(m.by, func(s *served) bool { return slices.Contains(sandboxes, s) })
}

func (l *ledger) sandbox(call seam.Call) *served {
	if i := slices.IndexFunc(l.sandboxes, func(s *served) bool { return s.id == call.Sandbox }); i >= 0 {
		return l.sandboxes[i]
	}
	s := &served{id: call.Sandbox, pod: call.Pod.Name}
	l.sandboxes = append(l.sandboxes, s)
	return s
}

// note takes the inventories from before and after the calls for some sandboxes.
func (l *ledger) note(called []*served, before, after []item) {
	l.made = l.remaining(before)
	// One call may have removed its item, and another made an equal one.
	for i, m := range l.made {
		if m.byAny(called) {
			l.made[i].by = union(m.by, called)
		}
	}
	old := count(before)
	for _, it := range after {
		if old[it]--; old[it] < 0 {
			l.made = append(l.made, madeItem{it, called})
		}
	}
	// Of equal items, a DEL has removed that of its own sandbox.
	l.made = slices.DeleteFunc(l.made, func(m madeItem) bool {
		if !m.byAny(called) || old[m.item] <= 0 {
			return false
		}
		old[m.item]--
		return true
	})
	l.made = l.remaining(after)
}

// remaining returns the items that the plugins made and an inventory still has.
func (l *ledger) remaining(now []item) (kept []madeItem) {
	left := count(now)
	for _, m := range l.made {
		if left[m.item]--; left[m.item] >= 0 {
			kept = append(kept, m)
		}
	}
	return kept
}

func (l *ledger) madeFor(sandbox string) []madeItem {
	return slices.DeleteFunc(slices.Clone(l.made), func(m madeItem) bool {
		return !slices.ContainsFunc(m.by, func(s *served) bool { return s.id == sandbox })
	})
}

func union(a, b []*served) []*served {
	for _, s := range b {
		if !slices.Contains(a, s) {
			a = append(slices.Clip(a), s)
		}
	}
	return a
}

func count(items []item) map[item]int {
	counts := map[item]int{}
	for _, it := range items {
		counts[it]++
	}
	return counts
}
