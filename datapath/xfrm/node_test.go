package xfrm_test

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"

	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

var (
	here, there = netip.MustParseAddr("198.18.0.1"), netip.MustParseAddr("198.18.0.2")
	policyKey   = xfrm.PolicyKey{ID: 2333, SPI: 3}
	out         = xfrm.State{Src: here, Dst: there, ReqID: 7, Key: strings.Repeat("a1", 20)}
	in          = xfrm.State{Src: there, Dst: here, ReqID: 7, Key: strings.Repeat("b2", 36)}
)

func newNode(t *testing.T) (*cluster.Machine, *xfrm.Node) {
	m, err := clustertest.New(t, cluster.Options{}).AddMachine("a", cluster.NumberedAddresses(1))
	require.NoError(t, err)
	node, err := kernel.Load(m, xfrm.Load)
	require.NoError(t, err)
	return m, node
}

func requireRows[K seam.Key[K], V any](t *testing.T, table seam.Table[K, V], want map[K]V) {
	t.Helper()
	rows, err := table.List()
	require.NoError(t, err)
	require.Len(t, rows, len(want))
	for _, row := range rows {
		require.Equal(t, want[row.Key], row.Value)
		value, err := table.Get(row.Key)
		require.NoError(t, err)
		require.Equal(t, row.Value, value)
	}
}

func testTables(t *testing.T, engine xfrm.Engine) {
	m, node := newNode(t)
	require.NoError(t, node.Use(engine))
	states, policies := node.States(), node.Policies()
	inKey, outKey, block := policyKey.State(xfrm.In), policyKey.State(xfrm.Out), xfrm.Policy{Action: xfrm.Block}

	require.NoError(t, states.Put(inKey, in))
	require.NoError(t, states.Put(outKey, out))
	require.NoError(t, policies.Put(xfrm.CatchAll, block))
	require.NoError(t, policies.Put(policyKey, xfrm.PolicyFor(out)))
	requireRows(t, states, map[xfrm.StateKey]xfrm.State{inKey: in, outKey: out})
	requireRows(t, policies, map[xfrm.PolicyKey]xfrm.Policy{xfrm.CatchAll: block, policyKey: xfrm.PolicyFor(out)})

	for want := range uint32(3) {
		seq, err := node.TakeSequence(outKey)
		require.NoError(t, err)
		assert.Equal(t, want+1, seq)
	}
	moved := xfrm.State{Src: here, Dst: there.Next(), Key: in.Key}
	require.NoError(t, states.Put(outKey, moved))
	seq, err := node.TakeSequence(outKey)
	require.NoError(t, err)
	assert.EqualValues(t, 1, seq, "a state that was put again")

	assert.ErrorContains(t, states.Put(outKey, xfrm.State{Src: here, Dst: there, Key: "00"}), "want 20, 28 or 36")
	assert.ErrorContains(t, states.Put(outKey, xfrm.State{Key: out.Key}), "IPv4")
	assert.ErrorContains(t, states.Put(xfrm.StateKey{ID: 1, SPI: 16, Dir: xfrm.In}, in), "from 1 to 15")
	assert.ErrorContains(t, policies.Put(policyKey, xfrm.Policy{}), "encrypt or block")
	assert.ErrorContains(t, policies.Put(xfrm.CatchAll, xfrm.PolicyFor(out)), "id must not be 0")
	require.NoError(t, policies.Delete(xfrm.PolicyKey{ID: policyKey.ID, SPI: policyKey.SPI + 16}))
	requireRows(t, policies, map[xfrm.PolicyKey]xfrm.Policy{xfrm.CatchAll: block, policyKey: xfrm.PolicyFor(out)})

	for range 2 {
		require.NoError(t, states.Delete(inKey))
		require.NoError(t, policies.Delete(policyKey))
	}
	_, err = states.Get(inKey)
	assert.ErrorIs(t, err, seam.ErrNotFound)
	requireRows(t, states, map[xfrm.StateKey]xfrm.State{outKey: moved})
	requireRows(t, policies, map[xfrm.PolicyKey]xfrm.Policy{xfrm.CatchAll: block})

	require.NoError(t, m.Reboot())
	requireRows(t, states, nil)
	requireRows(t, policies, nil)
}

func TestSoftwareTables(t *testing.T) {
	testenv.Privileged(t)
	testTables(t, xfrm.Software)
}

func TestGuestKernelTables(t *testing.T) {
	testenv.Require(t, "esp")
	testTables(t, xfrm.Kernel)
}

func TestAMachineWithNoEngineIsLeftAlone(t *testing.T) {
	testenv.Privileged(t)
	m, node := newNode(t)
	steering := func() int {
		rules, err := m.Netlink().RuleList(netlink.FAMILY_ALL)
		require.NoError(t, err)
		return len(rules)
	}
	require.NoError(t, node.Use(xfrm.None))
	_, err := m.Netlink().LinkByName("esp0")
	assert.ErrorAs(t, err, &netlink.LinkNotFoundError{})

	require.NoError(t, node.Use(xfrm.Software))
	require.NoError(t, node.Policies().Put(policyKey, xfrm.PolicyFor(out)))
	on := steering()
	require.NoError(t, node.Use(xfrm.None))
	assert.Equal(t, on-2, steering())
	assert.ErrorContains(t, node.States().Put(policyKey.State(xfrm.Out), out), "IPsec is off")
	requireRows(t, node.Policies(), nil)

	require.NoError(t, node.Use(xfrm.Software))
	assert.Equal(t, on, steering())
	requireRows(t, node.Policies(), nil)
}
