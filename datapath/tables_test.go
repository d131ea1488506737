package datapath_test

import (
	"errors"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

func row[K seam.Key[K], V any](key K, value V) seam.Row[K, V] {
	return seam.Row[K, V]{Key: key, Value: value}
}

// checkTable holds a table to the contract of seam.Table. rows are in key order.
func checkTable[K seam.Key[K], V any](t *testing.T, n *datapath.Node, table seam.Table[K, V], rows ...seam.Row[K, V]) {
	t.Helper()
	for range 2 {
		for _, r := range slices.Backward(rows) {
			require.NoError(t, table.Put(r.Key, r.Value))
			got, err := table.Get(r.Key)
			require.NoError(t, err)
			assert.Equal(t, r.Value, got)
		}
		listed, err := table.List()
		require.NoError(t, err)
		assert.Equal(t, rows, listed)

		require.NoError(t, table.Delete(rows[0].Key))
		require.NoError(t, table.Delete(rows[0].Key), "a row that is gone")
		_, err = table.Get(rows[0].Key)
		assert.ErrorIs(t, err, seam.ErrNotFound)

		require.NoError(t, table.Put(rows[0].Key, rows[0].Value))
		require.NoError(t, n.Reset())
		assert.Zero(t, count(t, table))
	}
}

var (
	four, six = datapath.AddrKey{IP: addr("10.0.0.1")}, datapath.AddrKey{IP: addr("fd00::1")}
	web, vm   = kernel.LinkKey{Name: "web.1"}, kernel.LinkKey{Name: "vm.1"}
)

func TestTables(t *testing.T) {
	n := load(t, newMachine(t, 8))
	checkTable(t, n, n.LocalPods(), row(four, datapath.LocalPod{Link: "web.1"}), row(six, datapath.LocalPod{Link: "vm.1"}))
	checkTable(t, n, n.Endpoints(), row(four, datapath.Endpoint{Node: addr("198.18.0.2")}), row(six, datapath.Endpoint{Node: addr("2001:db8::2"), NodeID: 7}))
	checkTable(t, n, n.NodeIDs(), row(four, datapath.NodeID{ID: 0xFFFF}), row(six, datapath.NodeID{ID: 1}))
	checkTable(t, n, n.EncryptKeys(), row(datapath.NodeIDKey{ID: 2}, datapath.EncryptKey{Key: 15}), row(datapath.NodeIDKey{ID: 256}, datapath.EncryptKey{}))
	checkTable(t, n, n.Locators(), row(datapath.LocatorKey{Block: block, Node: 2}, datapath.Locator{}), row(datapath.LocatorKey{Block: block, Node: 256}, datapath.Locator{}))
	checkTable(t, n, n.Functions(), row(datapath.FunctionKey{Block: block, Function: sid.EndDT46}, datapath.Function{}))
	checkTable(t, n, n.VRFs(), row(datapath.VRFKey{Block: block, Argument: 4095}, datapath.VRF{Table: 70000, Tag: sid.MaxTag}))
	checkTable(t, n, n.VRFLinks(),
		row(vm, datapath.VRFLink{IP: four.IP, Table: 1001, Tag: 1, Source: six.IP, Type: "tap"}),
		row(web, datapath.VRFLink{IPv6: six.IP, Table: 1002, Tag: 2, Source: six.IP}))
	checkTable(t, n, n.RemoteSIDs(),
		row(datapath.RemoteKey{Tag: 1, IP: six.IP}, datapath.RemoteSID{SID: six.IP}),
		row(datapath.RemoteKey{Tag: 2, IP: four.IP}, datapath.RemoteSID{SID: six.IP}))
}

func refused[K seam.Key[K], V any](t *testing.T, table seam.Table[K, V], key K, value V, cause string) {
	t.Helper()
	assert.ErrorContains(t, table.Put(key, value), cause)
	assert.Zero(t, count(t, table))
	_, err := table.Get(key)
	assert.ErrorIs(t, err, seam.ErrNotFound)
	assert.NoError(t, table.Delete(key))
}

func TestBadRowsAreRefused(t *testing.T) {
	n := load(t, newMachine(t, 8))
	refused(t, n.LocalPods(), four, datapath.LocalPod{Link: "gone.1"}, `put local_pods[10.0.0.1]: pod link "gone.1": not found`)
	refused(t, n.LocalPods(), four, datapath.LocalPod{Link: kernel.Uplink}, "not found")
	refused(t, n.Endpoints(), four, datapath.Endpoint{Node: six.IP}, "node fd00::1 is not an IPv4 address")
	refused(t, n.Endpoints(), four, datapath.Endpoint{}, "node is not set")
	refused(t, n.NodeIDs(), four, datapath.NodeID{}, "node ID 0")
	refused(t, n.NodeIDs(), datapath.AddrKey{IP: addr("::ffff:10.0.0.1")}, datapath.NodeID{ID: 1}, "not a host's address")
	refused(t, n.EncryptKeys(), datapath.NodeIDKey{ID: 1}, datapath.EncryptKey{Key: 16}, "above 15")
	refused(t, n.Locators(), datapath.LocatorKey{Block: block, Node: 0xE000}, datapath.Locator{}, "invalid node ID 57344")
	refused(t, n.Locators(), datapath.LocatorKey{Block: netip.MustParsePrefix("fd00::/64"), Node: 1}, datapath.Locator{}, "invalid block")
	refused(t, n.Functions(), datapath.FunctionKey{Block: block, Function: 3}, datapath.Function{}, "only End.DT46")
	refused(t, n.VRFs(), datapath.VRFKey{Block: block, Argument: 4096}, datapath.VRF{Table: 1001}, "invalid argument 4096")
	refused(t, n.VRFs(), datapath.VRFKey{Block: block, Argument: 1}, datapath.VRF{Table: 254}, "the kernel's own")
	refused(t, n.VRFs(), datapath.VRFKey{Block: block, Argument: 1}, datapath.VRF{Table: 1001, Tag: 1 << 48}, "48 bits")
	refused(t, n.VRFLinks(), vm, datapath.VRFLink{Table: 1001, Source: six.IP, Type: "veth"}, "is a tap, not a veth")
	refused(t, n.VRFLinks(), vm, datapath.VRFLink{Table: 1001}, "source is not set")
	refused(t, n.RemoteSIDs(), datapath.RemoteKey{IP: four.IP}, datapath.RemoteSID{SID: four.IP}, "not an IPv6 address")
	refused(t, n.Seg6Routes(), datapath.Seg6Key{SID: six.IP}, datapath.Seg6Route{}, "the kernel's own")
}

func TestSeg6RoutesNeedTheKernelsSupport(t *testing.T) {
	routes := load(t, newMachine(t, 8)).Seg6Routes()
	err := routes.Put(datapath.Seg6Key{SID: six.IP}, datapath.Seg6Route{Table: 1001})
	if features.Check("seg6") == nil {
		assert.NoError(t, err)
		return
	}
	assert.ErrorIs(t, err, errors.ErrUnsupported)
	assert.Zero(t, count(t, routes))
}

func TestGuestSeg6Routes(t *testing.T) {
	testenv.Require(t, "seg6")
	m := newMachine(t, 8)
	n := load(t, m)
	before, err := m.Netlink().LinkList()
	require.NoError(t, err)
	checkTable(t, n, n.Seg6Routes(),
		row(datapath.Seg6Key{SID: addr("2001:db8:ff01:1:e001::")}, datapath.Seg6Route{Table: 1001}),
		row(datapath.Seg6Key{SID: addr("2001:db8:ff01:1:e002::")}, datapath.Seg6Route{Table: 1001}),
		row(datapath.Seg6Key{SID: addr("2001:db8:ff01:1:e003::")}, datapath.Seg6Route{Table: 1002}))
	after, err := m.Netlink().LinkList()
	require.NoError(t, err)
	assert.Len(t, after, len(before), "VRF devices go with their routes")
}
