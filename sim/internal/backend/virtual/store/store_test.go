package store

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
)

type part struct{ N int }

func newStore() *Store { return New(func(seam.Event) int { return 0 }) }

func create(t *testing.T, s *Store, name string, finalizers ...string) *seam.Object {
	o, err := s.Create(&seam.Object{Kind: "k", Name: name, Finalizers: finalizers})
	require.NoError(t, err)
	return o
}

func TestVersionsAndConflicts(t *testing.T) {
	s := newStore()
	first := create(t, s, "a")
	_, err := s.Create(first)
	require.ErrorIs(t, err, seam.ErrExists)

	same, err := s.Update(seam.WithStatus(first, part{}))
	require.NoError(t, err)
	assert.Same(t, first, same, "a write of nothing new is no change")

	status, err := s.Update(seam.WithStatus(first, part{1}))
	require.NoError(t, err)
	assert.EqualValues(t, 1, status.Generation)
	spec, err := s.Update(seam.WithSpec(status, part{1}))
	require.NoError(t, err)
	assert.EqualValues(t, 2, spec.Generation)

	_, err = s.Update(seam.WithSpec(first, part{2}))
	require.ErrorIs(t, err, seam.ErrConflict)
	require.ErrorIs(t, s.Delete(first), seam.ErrConflict)
	require.NoError(t, s.Delete(spec))
	require.ErrorIs(t, s.Delete(spec), seam.ErrNotFound)

	assert.NotEqual(t, first.UID, create(t, s, "a").UID)
	require.ErrorIs(t, s.Delete(&seam.Object{Kind: "k", Name: "a", UID: first.UID}), seam.ErrConflict)
}

func TestFinalizersKeepAnObject(t *testing.T) {
	s := newStore()
	require.NoError(t, s.Delete(create(t, s, "a", "keep")))
	terminating := *s.Get("k", "a")
	assert.True(t, terminating.Terminating)
	terminating.Finalizers = nil
	_, err := s.Update(&terminating)
	require.NoError(t, err)
	assert.Nil(t, s.Get("k", "a"))
}

func TestSelectorsFollowLabels(t *testing.T) {
	s := newStore()
	label := func(name string, labels map[string]string) {
		o := *s.Get("k", name)
		o.Labels = labels
		_, err := s.Update(&o)
		require.NoError(t, err)
	}
	for _, name := range []string{"c", "a", "b"} {
		create(t, s, name)
		label(name, map[string]string{"node": "n", "name": name})
	}
	label("b", map[string]string{"node": "m"})
	assert.Equal(t, []*seam.Object{s.Get("k", "a"), s.Get("k", "c")}, s.List("k", map[string]string{"node": "n"}))
	assert.Empty(t, s.List("k", map[string]string{"node": "m", "name": "a"}))
}

func drain(w *Watch) string {
	var events []string
	for c, ok := w.Peek(); ok; c, ok = w.Peek() {
		switch e, _ := w.Take(); {
		case c.Name == "":
			events = append(events, "synced")
		case e.Old == nil && e.New != nil:
			events = append(events, "+"+c.Name)
		case e.Old != nil && e.New == nil:
			events = append(events, "-"+c.Name)
		case e.Old != nil:
			events = append(events, "~"+c.Name)
		}
	}
	return strings.Join(events, " ")
}

func TestWaysOfReleasing(t *testing.T) {
	for want, prepare := range map[string]func(*Watch){
		"-a -b +b +d -d": func(*Watch) {},
		"-a ~b":          (*Watch).Coalesce,
		"~b ~c -a":       func(w *Watch) { w.Relist(false) },
	} {
		s := newStore()
		a, b := create(t, s, "a"), create(t, s, "b")
		create(t, s, "c")
		w := s.Watch("k", WatchState{}, func(Change, bool) {})
		require.Equal(t, "+a +b +c synced", drain(w))

		w.Hold()
		require.NoError(t, s.Delete(a))
		require.NoError(t, s.Delete(b))
		create(t, s, "b")
		require.NoError(t, s.Delete(create(t, s, "d")))
		assert.Empty(t, drain(w))
		prepare(w)
		w.Release()
		assert.Equal(t, want, drain(w))
	}
}

func TestAHeldListingEndsWithItsLastObject(t *testing.T) {
	s := newStore()
	create(t, s, "a")
	create(t, s, "b")
	w := s.Watch("k", WatchState{Held: true}, func(Change, bool) {})
	w.Let(func(c Change) bool { return c.Name == "b" })
	assert.Equal(t, "+b", drain(w))
	w.Let(func(c Change) bool { return c.Name == "a" })
	assert.Equal(t, "+a synced", drain(w))
	create(t, s, "c")
	assert.Empty(t, drain(w), "the hold stays")
}
