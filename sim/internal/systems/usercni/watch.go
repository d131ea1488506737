package usercni

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// period is a stretch of time in which a node always has a call under way. The node is
// listed only at its ends, since a listing beside a running plugin shows half-made things.
// Unless calls overlap, each has a period of its own.
type period struct {
	// called are the sandboxes that have had a call in it, and busy those that still have.
	called, busy []*served
	before       []item
	beforeErr    error
}

// watch makes a call, and notes in the ledger what appeared on the node meanwhile,
// even if the calling process dies.
func (r *runtime) watch(call seam.Call, do func() error) error {
	if !r.sharedWithAgents {
		r.beginWatch(call)
		defer r.endWatch(call)
	}
	return do()
}

func (r *runtime) beginWatch(call seam.Call) {
	p, s := &r.period, r.ledger.sandbox(call)
	if len(p.busy) == 0 {
		*p = period{}
		p.before, p.beforeErr = r.inventory()
	}
	p.called, p.busy = union(p.called, []*served{s}), append(p.busy, s)
}

// endWatch reports whether the call was being watched.
func (r *runtime) endWatch(call seam.Call) bool {
	p := &r.period
	i := slices.IndexFunc(p.busy, func(s *served) bool { return s.id == call.Sandbox })
	if i < 0 {
		return false
	}
	if p.busy = slices.Delete(p.busy, i, i+1); len(p.busy) > 0 {
		return true
	}
	after, afterErr := r.inventory()
	// That the node cannot be listed is no failure of the call.
	if unlisted := cmp.Or(p.beforeErr, afterErr); unlisted != nil {
		r.broken.inventory = cmp.Or(r.broken.inventory, unlisted)
	} else {
		r.ledger.note(p.called, p.before, after)
	}
	return true
}
