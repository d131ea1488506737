package sched

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/internal/stablehash"
)

// interleave runs two tasks of four operations at each step, and returns the last order.
func interleave(t *testing.T, seed uint64, steps ...string) string {
	s := New(seed)
	defer s.Close()
	var order strings.Builder
	for _, step := range steps {
		order.Reset()
		s.BeginStep(stablehash.Text(seed, step))
		for _, name := range []string{"a", "b"} {
			s.Go(name, "", func() {
				for range 4 {
					s.Yield()
					order.WriteString(name)
				}
			})
		}
		require.NoError(t, s.Settle())
	}
	return order.String()
}

func TestSeedZeroIsFirstComeFirstServed(t *testing.T) {
	assert.Equal(t, "aaaabbbb", interleave(t, 0, "step"))
}

func TestSeedsInterleaveRepeatably(t *testing.T) {
	orders := map[string]bool{}
	for seed := uint64(1); seed <= 200; seed++ {
		order := interleave(t, seed, "step")
		orders[order] = true
		assert.Equal(t, order, interleave(t, seed, "an earlier step", "step"), "an earlier step changed a later one")
	}
	assert.Greater(t, len(orders), 20)
}

func TestAKilledTaskDoesNothingMore(t *testing.T) {
	s := New(0)
	var unwound, wentOn bool
	task := s.Go("a", "", func() {
		defer func() {
			unwound = s.Dying()
			s.Yield()
			wentOn = true
		}()
		s.Park()
		wentOn = true
	})
	require.NoError(t, s.Settle())
	s.Kill(task)
	s.Wake(task)
	require.NoError(t, s.Settle())
	assert.True(t, unwound)
	assert.False(t, wentOn)
}

func TestSettleEndsOnAbortAndPanic(t *testing.T) {
	s := New(0)
	defer s.Close()
	s.Go("spinner", "", func() {
		for {
			s.Abort(assert.AnError)
			s.Yield()
		}
	})
	require.ErrorIs(t, s.Settle(), assert.AnError)

	s = New(0)
	s.Go("careless", "", func() { panic("oops") })
	require.EqualError(t, s.Settle(), "careless panicked: oops")
}

func TestTimersFireInOrder(t *testing.T) {
	s := New(0)
	var fired []string
	after := func(d time.Duration, name string) func() {
		return s.After(d, func() { fired = append(fired, name+"@"+s.Now().String()) })
	}
	after(2*time.Second, "late")
	after(time.Second, "first")
	after(time.Second, "second")
	after(time.Millisecond, "cancelled")()

	assert.True(t, s.Tick(time.Minute))
	assert.Equal(t, []string{"first@1s", "second@1s"}, fired)
	assert.True(t, s.Tick(time.Minute))
	assert.False(t, s.Tick(time.Minute))
	assert.Equal(t, time.Minute, s.Now())
	assert.Len(t, fired, 3)
}
