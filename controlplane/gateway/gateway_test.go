package gateway_test

import (
	"fmt"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// setup has a pod with one address of each of two gateways, and two that use SNAT.
const setup = `
cluster: {nodes: [a, b]}
steps:
  - {create: vpc/prod, subnets: [172.30.0.0/22], routes: [{to: 0.0.0.0/0, target: gateway/east}]}
  - {create: gateway/east, vpc: prod, addresses: [203.0.113.0/25]}
  - {create: gateway/west, vpc: prod, addresses: [203.0.113.128/25]}
  - {create: pod/web, node: a, vpc: prod, ephemeralIP: 203.0.113.13, floatingIPs: [203.0.113.200]}
  - {create: pod/db, node: a, vpc: prod, snat: {ip: 203.0.113.11, ports: 1024-2047}}
  - {create: pod/vm, node: b, vpc: prod, interface: tap, snat: {ip: 203.0.113.11, ports: 2048-4095}}
`

var (
	eastern = netip.MustParseAddr("203.0.113.13")
	western = netip.MustParseAddr("203.0.113.200")
)

func start(t *testing.T) *enginetest.Live {
	t.Helper()
	return enginetest.Start(t, enginetest.Parse(t, enginetest.Systems(), setup))
}

func TestTransferThroughSNATSurvivesRouteChanges(t *testing.T) {
	var changes []string
	for i := range 9 {
		changes = append(changes, fmt.Sprintf(
			"update: vpc/prod, routes: [{to: 0.0.0.0/0, target: gateway/east}, {to: 192.0.%d.0/24, target: drop}]", i))
	}
	for pod, node := range map[string]string{"db": "a", "vm": "b"} {
		t.Run(pod, func(t *testing.T) {
			l := start(t)
			l.Transfer("pod/"+pod, "internet", 4, 10<<20, changes...)

			port, err := datapath.Ports.On(l.Node(node)).Get(datapath.PortKey{Port: pod})
			require.NoError(t, err)
			assert.EqualValues(t, 2*len(changes), port.Epoch, "each change but the first is a put and a delete")
			flows, err := datapath.Flows.On(l.Node(node)).List()
			require.NoError(t, err)
			require.Len(t, flows, 1)
			assert.Equal(t, datapath.SNAT, flows[0].Value.Action)
			assert.Equal(t, port.Epoch, flows[0].Value.Epoch, "the flow went through the last rules")
			l.Finish()
		})
	}
}

func TestDumpShowsEachLayer(t *testing.T) {
	l := start(t)
	l.Do("delete: pod/db", "send: pod/web, to: internet, reply: true", "send: pod/web, to: internet")
	assert.Equal(t, `
node/a nat
  port  direction  address        gateway  priority  action     ports  hits
  web   in         203.0.113.13   -        10        ephemeral  -      1
  web   in         203.0.113.200  -        5         floating   -      0
  web   out        -              -        255       drop       -      0
  web   out        203.0.113.13   east     10        ephemeral  -      2
  web   out        203.0.113.200  west     5         floating   -      0
node/a router
  port  to             custom  priority  action   via  gateway  hits
  web   172.30.0.0/22  false   31        subnet   -    -        0
  web   0.0.0.0/0      false   75        gateway  -    east     2
`, "\n"+l.Tables("a", string(datapath.Router), string(datapath.NAT)))
}

func TestSweepingFullFlowTablesIsNoLivelock(t *testing.T) {
	l := start(t)
	l.Do("update: pod/vm, ephemeralIP: 203.0.113.14", fmt.Sprintf(
		`repeat: %d, steps: [{send: pod/web, to: internet, srcPort: "${i}"}, {send: pod/vm, to: internet, srcPort: "${i}"}]`, datapath.MaxFlows))
	l.Do("advance: 5m", "check: node/a, table: flows, rows: 0", "check: node/b, table: flows, rows: 0")
}
