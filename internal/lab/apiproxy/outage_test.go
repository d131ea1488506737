package apiproxy

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWatchThatMissedNothingResumesAfterAnOutage(t *testing.T) {
	inEachEncoding(t, Options{}, func(t *testing.T, r *rig) {
		s := r.inform("")
		require.NoError(t, r.SetReachable(false))
		_, err := s.next()
		assert.Error(t, err)
		assert.ErrorIs(t, (<-r.startList("")).err, syscall.ECONNREFUSED)
		r.write("create s secrets")
		status := r.settle()
		assert.False(t, status.Owed || status.Withheld)
		require.NoError(t, r.SetReachable(true))
		assert.True(t, r.settle().Owed)
		s = r.startWatch(s.resume)
		r.write("create a")
		assert.False(t, s.expect("add a").Owed)
	})
}

func TestAWatchThatMissedSomethingListsAfreshAfterAnOutage(t *testing.T) {
	inEachEncoding(t, Options{}, func(t *testing.T, r *rig) {
		s := r.inform("")
		require.NoError(t, r.SetReachable(false))
		r.write("create a")
		assert.True(t, r.settle().Withheld)
		require.NoError(t, r.SetReachable(true))
		assert.Equal(t, []string{"gone"}, r.startWatch(s.resume).read(1))
		status := r.settle()
		assert.True(t, status.Owed && status.Withheld)
		status = r.startWatch(watchList).expect("add a", "synced")
		assert.False(t, status.Owed || status.Withheld)
	})
}

func TestAnOutageLosesTheHeldEvents(t *testing.T) {
	r := newRig(t, asJSON, Options{})
	s := r.inform("")
	r.SetHeld(everything)
	r.write("create a")
	r.settle()
	require.NoError(t, r.SetReachable(false))
	require.NoError(t, r.SetReachable(true))
	assert.Equal(t, []string{"gone"}, r.startWatch(s.resume).read(1))
}

func TestAnInformerThatListsAfterAnOutageIsNotMadeToListAgain(t *testing.T) {
	r := newRig(t, asJSON, Options{})
	r.inform("")
	require.NoError(t, r.SetReachable(false))
	r.write("create a")
	require.NoError(t, r.SetReachable(true))
	s := r.inform("")
	r.write("create b")
	status := s.expect("add b")
	assert.False(t, status.Owed || status.Withheld)
}

func TestAProxyKeepsItsPortsThroughAnOutage(t *testing.T) {
	first := newRig(t, asJSON, Options{Unreachable: true})
	assert.ErrorIs(t, (<-first.startList("")).err, syscall.ECONNREFUSED)
	second, err := New(Options{Upstream: first, Listen: first.options.Listen, Generation: first.options.Generation})
	require.NoError(t, err)
	defer second.Close()
	require.NoError(t, first.SetReachable(true))
	assert.Equal(t, http.StatusOK, (<-first.start(http.MethodGet, "https://"+address(first.TLSPort())+"/version", "", nil)).code)
	assert.Empty(t, first.drain(&first.responses), "/version is no resource")
}
