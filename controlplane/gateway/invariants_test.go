package gateway_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/gateway"
	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// A mistake is written as a faulty agent would write it: unlike tamper, it
// leaves the cluster calm.
type mistake func(sim.Node) error

func put[K seam.Key[K], V any](table seam.TableName[K, V], key K, value V) mistake {
	return func(n sim.Node) error { return table.On(n).Put(key, value) }
}

func remove[K seam.Key[K], V any](table seam.TableName[K, V], key K) mistake {
	return func(n sim.Node) error { return table.On(n).Delete(key) }
}

func route(port, to string) datapath.RouterKey {
	return datapath.RouterKey{Port: port, To: netip.MustParsePrefix(to)}
}

func outbound(port string, addr netip.Addr, gateway string) datapath.NATKey {
	return datapath.NATKey{Port: port, Direction: datapath.Outbound, Address: addr, Gateway: gateway}
}

func inbound(port string, addr netip.Addr) datapath.NATKey {
	return datapath.NATKey{Port: port, Direction: datapath.Inbound, Address: addr}
}

var (
	floating = datapath.NATRule{Action: datapath.Floating}
	drop     = datapath.RouterRule{Action: datapath.ToDrop}
	toWest   = datapath.RouterRule{Action: datapath.ToGateway, Gateway: "west"}
)

func TestPacketsShowMistakes(t *testing.T) {
	const probe, out, in = "probe: cluster", "send: pod/web, to: internet", "send: internet, to: 203.0.113.13"
	for name, c := range map[string]struct {
		mistake                mistake
		step, symptom, problem string
	}{
		"no way out":          {remove(datapath.NAT, outbound("web", eastern, "east")), probe, "reachable", "pod/web -> internet"},
		"no way back":         {remove(datapath.NAT, inbound("web", eastern)), probe, "reachable", "pod/web -> internet"},
		"a subnet is dropped": {put(datapath.Router, route("web", "172.30.0.0/22"), drop), probe, "reachable", "pod/web -> pod/db"},
		"the wrong gateway":   {put(datapath.Router, route("web", "0.0.0.0/0"), toWest), out, "external-address", "as 203.0.113.200"},
		"the wrong tag":       {put(datapath.NAT, outbound("web", western, "east"), floating), out, "external-address", "as 203.0.113.200"},
		"the wrong pod":       {put(datapath.NAT, inbound("db", eastern), floating), in, "external-address", "reached pod/db"},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			require.NoError(t, c.mistake(l.Node("a")))
			symptom, problem := failing(t, l, c.step)
			assert.Equal(t, c.symptom, symptom)
			assert.Contains(t, problem, c.problem)
		})
	}
}

func TestAHoldDoesNotExcuseALostWayOut(t *testing.T) {
	l := start(t)
	l.Do("probe: cluster", "hold: agent/a")
	require.NoError(t, remove(datapath.NAT, inbound("web", eastern))(l.Node("a")))
	symptom, problem := failing(t, l, "probe: cluster")
	assert.Equal(t, "undisturbed", symptom)
	assert.Contains(t, problem, "pod/web -> internet over IPv4 worked")
}

func failing(t *testing.T, l *enginetest.Live, step string) (symptom, problem string) {
	t.Helper()
	steps, err := l.Scenario.ParseStep(step)
	require.NoError(t, err)
	require.False(t, l.Step(steps[0]), "it passed")
	failure := l.Result().Failure
	return failure.Symptom, failure.Problem
}

func noLeaks(l *enginetest.Live) error {
	for _, invariant := range gateway.System().Invariants {
		if invariant.Name == "no-leaks" {
			return invariant.Check(l)
		}
	}
	return nil
}

func TestLeakedRows(t *testing.T) {
	l := start(t)
	end := netip.AddrPortFrom(eastern, 1)
	flow := func(port string) mistake {
		return put(datapath.Flows, datapath.FlowKey{Port: port, Protocol: "udp", Private: end, Remote: end},
			datapath.Flow{Address: eastern, Action: datapath.Floating})
	}
	// By now, a flow that was last seen at the start should have been swept.
	l.Do("advance: 10m")
	for want, leak := range map[string]mistake{
		"ports[ghost] belongs to no VPC pod":               put(datapath.Ports, datapath.PortKey{Port: "ghost"}, datapath.Port{Link: "ghost.1"}),
		"ports[web] is of no more use":                     put(datapath.Ports, datapath.PortKey{Port: "web"}, datapath.Port{Link: "web.0"}),
		"router[vm 0.0.0.0/0] belongs to no VPC pod":       put(datapath.Router, route("vm", "0.0.0.0/0"), drop),
		"router[web 192.0.2.0/24] is of no more use":       put(datapath.Router, route("web", "192.0.2.0/24"), drop),
		"router[db 0.0.0.0/0] is of no more use":           put(datapath.Router, route("db", "0.0.0.0/0"), drop),
		"router[web 0.0.0.0/0] is of no more use":          put(datapath.Router, route("web", "0.0.0.0/0"), toWest),
		"nat[db in 203.0.113.200] is of no more use":       put(datapath.NAT, inbound("db", western), floating),
		"nat[web in 203.0.113.13] is of no more use":       put(datapath.NAT, inbound("web", eastern), floating),
		"nat[web out 203.0.113.200 gateway/east] is of no": put(datapath.NAT, outbound("web", western, "east"), floating),
		"flows[ghost udp":                                  flow("ghost"),
		"flows[web udp":                                    flow("web"),
	} {
		require.NoError(t, leak(l.Node("a")))
		require.ErrorContains(t, noLeaks(l), "node/a "+want)
		l.Do("advance: " + seam.SweepInterval.String())
		require.NoError(t, noLeaks(l), "the sweep collects %s", want)
	}
	l.Finish()
}

func TestLeakedObjects(t *testing.T) {
	l := start(t)
	l.Do("create: vpc/empty")
	for _, c := range []struct{ step, want string }{
		{"delete: pod/db", api.KindGatewayMap + "/a still has the port db"},
		{"delete: pod/vm", api.KindGatewayMap + "/b is for a node with no VPC pod"},
		{"delete: vpc/empty", api.KindRouteSet + "/empty has no VPC"},
	} {
		l.Do("stop: operator", c.step)
		require.ErrorContains(t, noLeaks(l), c.want)
		l.Do("start: operator")
		require.NoError(t, noLeaks(l))
	}
}
