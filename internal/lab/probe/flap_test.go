package probe_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/probe"
)

func TestFlapLosesTheRoutesOverTheUplink(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[0]
	local, err := m.Routes().List()
	require.NoError(t, err)
	require.NoError(t, w.cluster.SetRoutes(w.Routes[:2]))
	w.routeByNextHop()
	w.expect(w.a, w.b, "delivered to pod/n2-1")
	changes := m.OutsideChanges()

	require.NoError(t, m.Flap())
	left, err := m.Routes().List()
	require.NoError(t, err)
	assert.Equal(t, local, left)
	assert.Greater(t, m.OutsideChanges(), changes)
	w.expect(w.a, w.b, "no_route at underlay")

	w.routeByNextHop()
	w.expect(w.a, w.b, "delivered to pod/n2-1")
}

func TestFirstPacketAfterAFlapArrives(t *testing.T) {
	w := pooled(t)
	for round := range 20 {
		require.NoError(t, w.Nodes[round%2].Flap())
		s := between(w.Nodes[0], w.Nodes[1], probe.UDP, round%4 < 2)
		s.Reply = true
		require.Equal(t, "delivered to node/n1", outcome(w.send(s).Reply))
	}
	require.NoError(t, w.Nodes[0].SetCut(true))
	require.NoError(t, w.Nodes[0].Flap())
	w.expect(w.a, w.b, "link_cut at underlay")
	w.rebuild()
	checkDelivery(w)
}
