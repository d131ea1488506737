package datapath_test

import (
	"fmt"
	"net/netip"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

func gatewayNode(t *testing.T) (*cluster.Machine, *datapath.Node) {
	t.Helper()
	testenv.Privileged(t)
	m, err := clustertest.New(t, cluster.Options{}).AddMachine("a", cluster.NumberedAddresses(1))
	require.NoError(t, err)
	n, err := kernel.Load(m, datapath.Load)
	require.NoError(t, err)
	return m, n
}

// behavesLikeAMap holds a table to a Go map under random writes.
func behavesLikeAMap[K seam.Key[K], V any](t *testing.T, n *datapath.Node, table seam.Table[K, V], written func(V) V, draw func(*rapid.T) (K, V)) {
	rapid.Check(t, func(t *rapid.T) {
		require.NoError(t, n.Reset())
		model := map[K]V{}
		for range 20 {
			key, value := draw(t)
			switch rapid.IntRange(0, 3).Draw(t, "operation") {
			case 0:
				require.NoError(t, table.Delete(key))
				delete(model, key)
			case 1:
				got, err := table.Get(key)
				if want, ok := model[key]; ok {
					require.Equal(t, want, written(got))
				} else {
					require.ErrorIs(t, err, seam.ErrNotFound)
				}
			default:
				require.NoError(t, table.Put(key, value))
				model[key] = value
			}
		}
		rows, err := table.List()
		require.NoError(t, err)
		require.Len(t, rows, len(model))
		for _, row := range rows {
			require.Equal(t, model[row.Key], written(row.Value), "%s", row.Key)
		}
	})
}

func oneOf[T any](t *rapid.T, choices ...T) T { return rapid.SampledFrom(choices).Draw(t, "choice") }

func TestGatewayTablesReadBack(t *testing.T) {
	_, n := gatewayNode(t)
	t.Run("router", func(t *testing.T) {
		behavesLikeAMap(t, n, n.Router(), datapath.RouterRule.Written, func(t *rapid.T) (datapath.RouterKey, datapath.RouterRule) {
			to := netip.MustParsePrefix(oneOf(t, "0.0.0.0/0", "10.0.0.0/8", "10.0.0.0/9", "10.0.0.1/32", "::/0", "::ffff:0:0/96", "fd00::1/128"))
			return datapath.RouterKey{Port: oneOf(t, "web", "db"), To: to, Custom: oneOf(t, false, true)},
				oneOf(t, datapath.RouterRule{Action: datapath.ToDrop}, datapath.RouterRule{Action: datapath.ToGateway, Gateway: oneOf(t, "", "web", "main")})
		})
	})
	t.Run("nat", func(t *testing.T) {
		behavesLikeAMap(t, n, n.NAT(), datapath.NATRule.Written, func(t *rapid.T) (datapath.NATKey, datapath.NATRule) {
			key := datapath.NATKey{Port: oneOf(t, "web", "db"), Direction: oneOf(t, datapath.Inbound, datapath.Outbound)}
			if key.Direction == datapath.Outbound && oneOf(t, false, false, true) {
				return key, datapath.NATRule{Action: datapath.NATDrop}
			}
			key.Address = netip.MustParseAddr(oneOf(t, "203.0.113.1", "203.0.113.2"))
			if key.Direction == datapath.Outbound {
				key.Gateway = oneOf(t, "", "east", "west")
			}
			return key, oneOf(t, datapath.NATRule{Action: datapath.Floating}, datapath.NATRule{Action: datapath.Ephemeral},
				datapath.NATRule{Action: datapath.SNAT, Ports: datapath.PortRange{First: 1, Last: 65535}})
		})
	})
	t.Run("flows", func(t *testing.T) {
		behavesLikeAMap(t, n, n.Flows(), func(f datapath.Flow) datapath.Flow { return f }, func(t *rapid.T) (datapath.FlowKey, datapath.Flow) {
			end := netip.MustParseAddrPort(oneOf(t, "10.0.0.1:258", "[fd00::1]:80"))
			return datapath.FlowKey{Port: oneOf(t, "web", "db"), Protocol: oneOf(t, "udp", "tcp", "icmp"), Private: end, Remote: end},
				datapath.Flow{
					Address: end.Addr(), ExternalPort: 4660, Action: oneOf(t, datapath.SNAT, datapath.Floating),
					Opened: oneOf(t, datapath.Inbound, datapath.Outbound), Epoch: 3, LastSeen: time.Minute,
				}
		})
	})
}

func TestRouterPriorities(t *testing.T) {
	for to, want := range map[string]int{"172.30.0.0/22": 31, "0.0.0.0/0": 75, "fd00::/64": 139, "::/0": 267} {
		key := datapath.RouterKey{To: netip.MustParsePrefix(to)}
		assert.Equal(t, want, key.Priority(), to)
		key.Custom = true
		assert.Equal(t, want-1, key.Priority(), to)
	}
}

func TestPortRangeText(t *testing.T) {
	var r datapath.PortRange
	require.NoError(t, r.UnmarshalText([]byte("16384-32767")))
	assert.Equal(t, datapath.PortRange{First: 16384, Last: 32767}, r)
	require.NoError(t, r.UnmarshalText([]byte("80")))
	assert.Equal(t, "80-80", r.String())
	for _, bad := range []string{"0-10", "20-10", "1-65536", "1-", "-1", "a-b", "1-2-3"} {
		assert.ErrorContains(t, r.UnmarshalText([]byte(bad)), "is not a range", bad)
	}
}

func TestGatewayTablesRefuseBadRows(t *testing.T) {
	_, n := gatewayNode(t)
	all, v4, v6 := netip.MustParsePrefix("0.0.0.0/0"), netip.MustParseAddr("203.0.113.1"), netip.MustParseAddr("2001:db8:e::1")
	out := func(addr netip.Addr) datapath.NATKey {
		return datapath.NATKey{Port: "web", Direction: datapath.Outbound, Address: addr}
	}
	snat := datapath.NATRule{Action: datapath.SNAT, Ports: datapath.PortRange{First: 1, Last: 2}}
	for want, err := range map[string]error{
		"put ports[web]: link is not set": n.Ports().Put(datapath.PortKey{Port: "web"}, datapath.Port{}),
		"port is not set":                 n.Router().Put(datapath.RouterKey{To: all}, datapath.RouterRule{Action: datapath.ToDrop}),
		`action "" is not`:                n.Router().Put(datapath.RouterKey{Port: "web", To: all}, datapath.RouterRule{}),
		"bits set beyond its length":      n.Router().Put(datapath.RouterKey{Port: "web", To: netip.PrefixFrom(v4, 8)}, datapath.RouterRule{Action: datapath.ToDrop}),
		"via 2001:db8:e::1 is not":        n.Router().Put(datapath.RouterKey{Port: "web", To: all}, datapath.RouterRule{Action: datapath.ToAddress, Via: v6}),
		"address is not set":              n.NAT().Put(out(netip.Addr{}), datapath.NATRule{Action: datapath.Floating}),
		"needs a range of ports":          n.NAT().Put(out(v4), datapath.NATRule{Action: datapath.SNAT}),
		"is not an IPv4 address":          n.NAT().Put(out(v6), snat),
		"action drop is only for":         n.NAT().Put(out(v4), datapath.NATRule{Action: datapath.NATDrop}),
		`protocol "" is not`:              n.Flows().Put(datapath.FlowKey{Port: "web"}, datapath.Flow{}),
	} {
		assert.ErrorContains(t, err, want)
	}

	for range datapath.MaxNATRules {
		require.NoError(t, n.NAT().Put(out(v4), snat))
		v4 = v4.Next()
	}
	assert.ErrorIs(t, n.NAT().Put(out(v4), snat), seam.ErrFull)
	rows, err := n.NAT().List()
	require.NoError(t, err)
	assert.Len(t, rows, datapath.MaxNATRules)
}

func TestNamesOfDeletedRowsAreReclaimed(t *testing.T) {
	_, n := gatewayNode(t)
	kept := datapath.RouterKey{Port: "kept", To: netip.MustParsePrefix("0.0.0.0/0")}
	rule := datapath.RouterRule{Action: datapath.ToGateway, Gateway: "main"}
	require.NoError(t, n.Router().Put(kept, rule))
	for i := range 3000 {
		key := datapath.RouterKey{Port: fmt.Sprint("p", i), To: kept.To}
		require.NoError(t, n.Router().Put(key, datapath.RouterRule{Action: datapath.ToDrop}))
		require.NoError(t, n.Router().Delete(key))
	}
	got, err := n.Router().Get(kept)
	require.NoError(t, err)
	assert.Equal(t, rule, got.Written())
}

func TestEpochRisesWithEachRuleAndSurvivesAReload(t *testing.T) {
	m, n := gatewayNode(t)
	web, port := datapath.PortKey{Port: "web"}, datapath.Port{Link: "web.1"}
	route := datapath.RouterKey{Port: "web", To: netip.MustParsePrefix("0.0.0.0/0")}
	require.NoError(t, n.Ports().Put(web, port))
	require.NoError(t, n.Router().Put(route, datapath.RouterRule{Action: datapath.ToDrop}))
	require.NoError(t, n.NAT().Put(datapath.NATKey{Port: "web", Direction: datapath.Outbound}, datapath.NATRule{Action: datapath.NATDrop}))
	require.NoError(t, n.Router().Delete(route))
	// None of these changes a rule of the port.
	require.NoError(t, n.Router().Delete(route))
	require.NoError(t, n.Ports().Put(web, port))
	require.NoError(t, n.Router().Put(datapath.RouterKey{Port: "db", To: route.To}, datapath.RouterRule{Action: datapath.ToDrop}))

	reloaded, err := datapath.Load(m)
	require.NoError(t, err)
	defer reloaded.Close()
	got, err := reloaded.Ports().Get(web)
	require.NoError(t, err)
	assert.Equal(t, datapath.Port{Link: "web.1", Epoch: 4}, got)
}
