package probe_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/kernel"
)

func (w *world) addNode(name string, n int) *cluster.Machine {
	m, err := w.cluster.AddMachine(name, cluster.NumberedAddresses(n))
	require.NoError(w, err)
	return m
}

// routeByNextHop has the first node send to the second one's pods by its MAC, and not through the gateway.
func (w *world) routeByNextHop() {
	peer := w.Nodes[1].Addresses()
	require.NoError(w, w.Nodes[0].Routes().Put(kernel.RouteKey{To: w.Routes[2].To}, kernel.Route{Link: kernel.Uplink, Via: peer.IP}))
	require.NoError(w, w.Nodes[0].Routes().Put(kernel.RouteKey{To: w.Routes[3].To}, kernel.Route{Link: kernel.Uplink, Via: peer.IPv6}))
}

func TestPartitionCutsOnlyItsTwoMachines(t *testing.T) {
	w := pooled(t)
	third := w.addNode("n3", 3)
	w.routeByNextHop()
	require.NoError(t, w.Nodes[0].SetCutFrom(w.Nodes[1], true))
	w.expect(w.a, w.b, "link_cut at underlay")
	w.expect(w.b, w.a, "link_cut at underlay")
	for _, from := range []cluster.Endpoint{w.a, w.b} {
		w.expect(from, third, "delivered to node/n3")
		w.expect(from, w.cluster.Internet(), "delivered to internet")
	}
	require.NoError(t, w.Nodes[1].SetCutFrom(w.Nodes[0], false))
	w.expect(w.a, w.b, "delivered to pod/n2-1")
	assert.ErrorContains(t, third.SetCutFrom(third, true), "they are the same machine")
}

func TestPartitionOutlastsARebootButNotItsMachine(t *testing.T) {
	w := pooled(t)
	require.NoError(t, w.Nodes[0].SetCutFrom(w.Nodes[1], true))
	require.NoError(t, w.Nodes[1].Reboot())
	w.expect(w.a, w.Nodes[1], "link_cut at underlay")

	require.NoError(t, w.cluster.RemoveMachine(w.Nodes[1]))
	assert.ErrorContains(t, w.Nodes[0].SetCutFrom(w.Nodes[1], true), "not in the cluster")
	reused := w.addNode("n2", 2)
	require.Same(t, w.Nodes[1], reused)
	w.expect(w.a, reused, "delivered to node/n2")

	require.NoError(t, w.Nodes[0].SetCutFrom(reused, true))
	w.rebuild()
	w.expect(w.a, w.b, "delivered to pod/n2-1")
}
