package store

import (
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// Change is a queued watch event. One with no Name marks the end of the first listing.
type Change struct {
	Name string
	// Object is nil for a delete.
	Object *seam.Object
	Origin int
	Order  int
}

// Watch is one process's stream of one kind, and the cache that it fills. It
// implements seam.Cache.
type Watch struct {
	Kind string

	store       *Store
	cache       index
	ready, held []Change
	holding     bool
	// missed are the changes that have had nowhere to go while disconnected.
	missed       []Change
	disconnected bool
	synced       bool
	onSynced     []func()
	// queued is told of each change, and whether it was held.
	queued func(c Change, held bool)
}

// WatchState is how a watch begins.
type WatchState struct {
	Held, Disconnected bool
	// Origin is that of the changes of the first listing.
	Origin int
}

// Watch starts a watch with a listing of what exists now.
func (s *Store) Watch(kind string, state WatchState, queued func(c Change, held bool)) *Watch {
	w := &Watch{Kind: kind, store: s, holding: state.Held, disconnected: state.Disconnected, queued: queued}
	k := s.kind(kind)
	k.watches = append(k.watches, w)
	for _, c := range w.listing() {
		c.Origin = state.Origin
		w.push(c)
	}
	w.push(Change{Order: s.Order(), Origin: state.Origin})
	return w
}

// Close ends the watch.
func (w *Watch) Close() {
	k := w.store.kind(w.Kind)
	k.watches = slices.DeleteFunc(k.watches, func(o *Watch) bool { return o == w })
}

func (w *Watch) listing() (changes []Change) {
	for _, o := range w.store.List(w.Kind, nil) {
		changes = append(changes, Change{Name: o.Name, Object: o, Order: w.store.Order()})
	}
	return changes
}

func (w *Watch) push(c Change) {
	if w.disconnected {
		w.missed = append(w.missed, c)
		return
	}
	if w.holding {
		w.held = append(w.held, c)
	} else {
		w.ready = append(w.ready, c)
	}
	w.queued(c, w.holding)
}

// Get implements seam.Cache.
func (w *Watch) Get(name string) *seam.Object { return w.cache.Get(name) }

// List implements seam.Cache.
func (w *Watch) List() []*seam.Object { return w.cache.Values() }

// Synced implements seam.Cache.
func (w *Watch) Synced() bool { return w.synced }

// OnSynced implements seam.Cache.
func (w *Watch) OnSynced(f func()) {
	if w.synced {
		f()
		return
	}
	w.onSynced = append(w.onSynced, f)
}

// Behind reports whether any change has yet to be delivered.
func (w *Watch) Behind() bool { return len(w.ready)+len(w.held)+len(w.missed) > 0 }

// Ready counts the changes that can be taken now.
func (w *Watch) Ready() int { return len(w.ready) }

// Peek returns the change that Take would.
func (w *Watch) Peek() (Change, bool) {
	if len(w.ready) == 0 {
		return Change{}, false
	}
	return w.ready[0], true
}

// Take applies the next change to the cache. It returns the event, which is empty
// if the cache did not change, and what waited for the first listing to end.
func (w *Watch) Take() (seam.Event, []func()) {
	c := w.ready[0]
	w.ready = w.ready[1:]
	if c.Name == "" {
		w.synced = true
		return seam.Event{}, w.onSynced
	}
	event := seam.Event{Old: w.cache.Get(c.Name), New: c.Object}
	w.cache.set(c.Name, c.Object)
	return event, nil
}

// Hold stops delivery, also of what is already queued.
func (w *Watch) Hold() {
	w.holding = true
	w.held, w.ready = slices.Concat(w.ready, w.held), nil
}

// Coalesce leaves the last held change of each name.
func (w *Watch) Coalesce() {
	last := map[string]int{}
	for i, c := range w.held {
		last[c.Name] = i
	}
	var kept []Change
	for i, c := range w.held {
		if c.Name != "" && last[c.Name] == i {
			kept = append(kept, c)
		}
	}
	w.replaceHeld(kept)
}

// Disconnect loses all that is queued, and all that changes until Reconnect.
func (w *Watch) Disconnect() {
	w.disconnected, w.missed, w.ready, w.held = true, slices.Concat(w.missed, w.ready, w.held), nil, nil
}

// Reconnect lists afresh. A hold applies to that listing too.
func (w *Watch) Reconnect(deletesFirst bool) {
	w.disconnected, w.held, w.missed = false, w.missed, nil
	if w.Relist(deletesFirst); !w.holding {
		w.Release()
	}
}

// Relist replaces all that is queued with what exists now, and the deletes. It does
// nothing while the watch is disconnected.
func (w *Watch) Relist(deletesFirst bool) {
	if w.disconnected {
		return
	}
	origins := map[string]int{}
	w.held, w.ready = slices.Concat(w.ready, w.held), nil
	for _, c := range w.held {
		origins[c.Name] = c.Origin
	}
	first, second := w.listing, w.deletes
	if deletesFirst {
		first, second = second, first
	}
	changes := append(first(), second()...)
	for i := range changes {
		changes[i].Origin = origins[changes[i].Name]
	}
	w.replaceHeld(changes)
}

// deletes are those of the cached objects whose names are gone.
func (w *Watch) deletes() (changes []Change) {
	for _, o := range w.cache.Values() {
		if w.store.Get(w.Kind, o.Name) == nil {
			changes = append(changes, Change{Name: o.Name, Order: w.store.Order()})
		}
	}
	return changes
}

// replaceHeld keeps the end of the first listing, if that is held, behind changes.
func (w *Watch) replaceHeld(changes []Change) {
	if slices.ContainsFunc(w.held, func(c Change) bool { return c.Name == "" }) {
		changes = append(changes, Change{Order: w.store.Order()})
	}
	w.held = changes
}

// Held returns the held changes.
func (w *Watch) Held() []Change { return w.held }

// Release ends the hold.
func (w *Watch) Release() {
	w.holding = false
	w.ready, w.held = append(w.ready, w.held...), nil
}

// Let passes the held changes that pass accepts. The end of the first listing
// goes too once nothing is left before it. A watch that was not on hold passes all.
func (w *Watch) Let(pass func(Change) bool) {
	if !w.holding {
		w.Release()
		return
	}
	var kept []Change
	passed := false
	for _, c := range w.held {
		if c.Name == "" && passed && len(kept) == 0 || c.Name != "" && pass(c) {
			w.ready, passed = append(w.ready, c), true
		} else {
			kept = append(kept, c)
		}
	}
	w.held = kept
}
