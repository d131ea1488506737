package apiproxy

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAWatchIsBusyUntilItHasWhatIsDue(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		selectors      string
		writes, events []string
	}{
		"an update":                 {"", []string{"update a"}, []string{"update a"}},
		"a delete, by label":        {"labelSelector=name%3Da", []string{"delete a", "update b"}, []string{"delete a"}},
		"an update, by field":       {"fieldSelector=metadata.name%3Db", []string{"update b", "update a"}, []string{"update b"}},
		"an object that came, went": {"", []string{"create c", "delete c", "create s secrets"}, []string{"add c", "delete c"}},
		"writes to other objects":   {"labelSelector=name%3Da", []string{"update b", "delete b"}, nil},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, asProtobuf, Options{})
			r.write("create a", "create b")
			s := r.inform(c.selectors)
			r.lag.Lock()
			r.write(c.writes...)
			assert.Equal(t, c.events != nil, r.status().Busy)
			r.lag.Unlock()
			s.expect(c.events...)
		})
	}
}

func TestAWatchCatchesUpWithAnObjectThatChangesAgain(t *testing.T) {
	r := newRig(t, asJSON, Options{})
	s := r.inform("")
	r.lag.Lock()
	r.write("create a")
	assert.True(t, r.status().Busy)
	assert.NoError(t, r.server.Delete(r.ctx, r.path("configmaps/a"), 0))
	r.lag.Unlock()
	assert.Equal(t, []string{"add a", "delete a"}, s.read(2))
	assert.False(t, r.settle().Withheld)
}

func TestStatusAsksTheServerNothingWhileNothingIsWritten(t *testing.T) {
	r := newRig(t, asJSON, Options{})
	r.inform("")
	requests, before := r.upstreamRequests.Load(), r.status()
	assert.Equal(t, Status{Operations: before.Operations, Watched: []string{"configmaps"}}, r.status())
	assert.Equal(t, requests, r.upstreamRequests.Load())
	r.write("create a")
	assert.Equal(t, before.Operations+1, r.settle().Operations)
}

func TestOnlyAnInformerIsOwedAWatch(t *testing.T) {
	r := newRig(t, asJSON, Options{Gate: func(q Request) Verdict {
		return map[string]Verdict{"secrets": Timeout}[q.Resource]
	}})
	r.listed(r.startList("limit=500"))
	assert.False(t, r.settle().Owed, "after a plain list")
	s := r.inform("")
	r.listed(r.startList(firstList))
	assert.False(t, r.settle().Owed, "after a list beside an open watch")
	require.NoError(t, s.Close())
	r.awaitFeeds(func(feeds []*feed) bool { return len(feeds) == 0 })
	assert.False(t, r.settle().Owed, "after the agent closed its watch")

	assert.Equal(t, http.StatusGatewayTimeout, (<-r.start(http.MethodGet, r.URL()+r.path("secrets?watch=1"), "", nil)).code)
	assert.True(t, r.settle().Owed, "after a failed watch")
	r.Proxy.mu.Lock()
	r.debts[0].until = time.Now().Add(-time.Second)
	r.Proxy.mu.Unlock()
	assert.False(t, r.settle().Owed, "after the longest back-off")
}

func TestAnAgentThatDoesNotReadBlocksNoMethod(t *testing.T) {
	r := newRig(t, asProtobuf, Options{Held: everything})
	for _, name := range strings.Split("abcdefgh", "") {
		require.NoError(t, r.server.Create(r.ctx, r.path("configmaps"), map[string]map[string]string{
			"metadata": {"name": name}, "data": {"filler": strings.Repeat("x", 1<<20)},
		}))
	}
	r.startWatch(watchList)
	r.settle()
	r.SetHeld(nil)
	assert.True(t, r.status().Busy)
	require.NoError(t, r.SetReachable(false))
	assert.True(t, r.settle().Withheld)
}
