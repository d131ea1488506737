package sched

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATaskGoesOnWhenItsOwnEventHasHappened(t *testing.T) {
	s := New(0)
	var order []string
	early, late := make(chan struct{}), make(chan struct{})
	close(early)
	s.Go("a", "", func() {
		s.Await(late)
		order = append(order, "a")
	})
	s.Go("b", "", func() {
		s.Await(early)
		order = append(order, "b")
		close(late)
	})
	s.Go("c", "", func() { order = append(order, "c") })
	require.NoError(t, s.Settle())
	assert.Equal(t, []string{"c", "b", "a"}, order)
}

func TestSettleDoesNotWaitForAKilledTask(t *testing.T) {
	s := New(0)
	unwound := false
	waiter := s.Go("a", "", func() {
		defer func() { unwound = s.Dying() }()
		s.Await(make(chan struct{}))
	})
	s.Go("b", "", func() { s.Kill(waiter) })
	require.NoError(t, s.Settle())
	assert.True(t, unwound)
}
