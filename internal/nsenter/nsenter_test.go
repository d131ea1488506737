package nsenter_test

import (
	"errors"
	"iter"
	"runtime"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netns"

	"github.com/netchurn/netchurn/internal/nsenter"
	"github.com/netchurn/netchurn/internal/testenv"
)

func current(t *testing.T) string {
	ns, err := nsenter.Current()
	require.NoError(t, err)
	defer ns.Close()
	return ns.UniqueId()
}

func create(t *testing.T) (ns netns.NsHandle) {
	testenv.Privileged(t)
	require.NoError(t, nsenter.DoInNew(func(created netns.NsHandle) error { ns = created; return nil }))
	t.Cleanup(func() { require.NoError(t, ns.Close()) })
	return ns
}

func TestNestedCallsReturnToWhereTheyBegan(t *testing.T) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	origin, failure := current(t), errors.New("failure")
	outer, inner := create(t), create(t)
	require.ErrorIs(t, nsenter.Do(outer, func() error {
		err := nsenter.Do(inner, func() error {
			require.Equal(t, inner.UniqueId(), current(t))
			return failure
		})
		require.Equal(t, outer.UniqueId(), current(t))
		return err
	}), failure)
	require.Equal(t, origin, current(t))
	require.ErrorContains(t, nsenter.Do(netns.None(), func() error { return failure }), "enter a namespace")
}

func TestACoroutineCanEnterBetweenYields(t *testing.T) {
	ns := create(t)
	next, stop := iter.Pull(func(yield func(string) bool) {
		for more := true; more; {
			var id string
			require.NoError(t, nsenter.Do(ns, func() error { id = current(t); return nil }))
			more = yield(id)
		}
	})
	defer stop()
	first, _ := next()
	second, _ := next()
	require.Equal(t, ns.UniqueId(), first)
	require.Equal(t, ns.UniqueId(), second)
}
