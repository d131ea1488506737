package datapath_test

import (
	"fmt"
	"net/netip"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
)

var (
	addr  = netip.MustParseAddr
	block = sid.DefaultBlock()
)

// newMachine has the links web.1, a veth, and vm.1, a tap.
func newMachine(tb testing.TB, capacity int) *cluster.Machine {
	testenv.Privileged(tb)
	m, err := clustertest.New(tb, cluster.Options{Capacity: capacity, Reuse: true}).AddMachine("a", cluster.NumberedAddresses(1))
	require.NoError(tb, err)
	clustertest.AddPod(tb, m, "web", clustertest.PodLink(1, 1))
	tap := clustertest.PodLink(1, 2)
	tap.Type = "tap"
	clustertest.AddPod(tb, m, "vm", tap)
	return m
}

func load(tb testing.TB, m *cluster.Machine) *datapath.Node {
	n, err := datapath.Load(m)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, n.Close()) })
	return n
}

func count[K seam.Key[K], V any](tb testing.TB, table seam.Table[K, V]) int {
	rows, err := table.List()
	require.NoError(tb, err)
	return len(rows)
}

func TestReasons(t *testing.T) {
	assert.Subset(t, datapath.Reasons(), []string{"spoofed_source", "no_node_id", "unexpected_next_header", "too_big"})
	assert.NotContains(t, datapath.Reasons(), "none")
}

func TestEveryReasonIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../docs/drop-reasons.md")
	require.NoError(t, err)
	rows := regexp.MustCompile(`(?m)^\| \S+ \|`).FindAllString(string(page), -1)
	for _, reason := range datapath.Reasons() {
		assert.Contains(t, rows, "| `"+reason+"` |", "a row of docs/drop-reasons.md")
	}
}

func TestAFullTable(t *testing.T) {
	ids := load(t, newMachine(t, 1)).NodeIDs()
	first := datapath.AddrKey{IP: addr("10.0.0.0")}
	var err error
	for key := first; err == nil; key.IP = key.IP.Next() {
		err = ids.Put(key, datapath.NodeID{ID: 1})
	}
	require.ErrorIs(t, err, seam.ErrFull)
	assert.EqualError(t, err, "put node_ids[10.0.0.64]: no space left: the map holds 64 rows")
	assert.NoError(t, ids.Put(first, datapath.NodeID{ID: 2}), "replacing a row")
	assert.Equal(t, 64, count(t, ids))
}

func TestEveryArgumentFitsInALargeCluster(t *testing.T) {
	n := load(t, newMachine(t, sid.MaxArgument))
	for argument := uint16(sid.MaxArgument); argument > 0; argument-- {
		require.NoError(t, n.VRFs().Put(datapath.VRFKey{Block: block, Argument: argument}, datapath.VRF{Table: 1000 + uint32(argument)}))
	}
	rows, err := n.VRFs().List()
	require.NoError(t, err)
	require.Len(t, rows, sid.MaxArgument)
	for i, row := range rows {
		require.EqualValues(t, i+1, row.Key.Argument)
		require.EqualValues(t, 1001+i, row.Value.Table)
	}
	require.NoError(t, n.Reset())
	assert.Zero(t, count(t, n.VRFs()))
}

func TestLoadAdoptsPinsUnlessTheirLayoutChanged(t *testing.T) {
	m := newMachine(t, 8)
	old, key := load(t, m), datapath.AddrKey{IP: addr("10.0.0.1")}
	require.NoError(t, old.LocalPods().Put(key, datapath.LocalPod{Link: "web.1"}))
	require.NoError(t, old.NodeIDs().Put(key, datapath.NodeID{ID: 1}))
	require.NoError(t, old.Endpoints().Put(key, datapath.Endpoint{Node: key.IP}))

	// Older code left node_ids with other sizes, and endpoints with other fields.
	dir := filepath.Join(m.PinDir(), datapath.PinFolder)
	other, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	require.NoError(t, err)
	defer other.Close()
	require.NoError(t, os.Remove(dir+"/node_ids"))
	require.NoError(t, other.Pin(dir+"/node_ids"))
	require.NoError(t, os.Remove(dir+"/endpoints-layout"))
	require.NoError(t, os.Symlink("0123456789abcdef", dir+"/endpoints-layout"))

	n := load(t, m)
	assert.Equal(t, 1, count(t, n.LocalPods()))
	assert.Zero(t, count(t, n.NodeIDs()))
	assert.Zero(t, count(t, n.Endpoints()))

	require.NoError(t, n.NodeIDs().Put(key, datapath.NodeID{ID: 2}))
	n = load(t, m)
	assert.Equal(t, 1, count(t, n.NodeIDs()), "the rebuilt map is pinned")
	require.NoError(t, n.Reset())
	assert.Zero(t, count(t, n.LocalPods()), "adopted rows after a reset")
}

func BenchmarkLoad(b *testing.B) {
	m := newMachine(b, 64)
	for b.Loop() {
		n, err := datapath.Load(m)
		require.NoError(b, err)
		require.NoError(b, n.Close())
		require.NoError(b, os.RemoveAll(filepath.Join(m.PinDir(), datapath.PinFolder)))
	}
}

func BenchmarkSmallTable(b *testing.B) {
	for _, capacity := range []int{16, 256} {
		n := load(b, newMachine(b, capacity))
		fill := func() {
			for id := range uint16(12) {
				require.NoError(b, n.EncryptKeys().Put(datapath.NodeIDKey{ID: id + 1}, datapath.EncryptKey{Key: 1}))
			}
		}
		b.Run(fmt.Sprint("fill and reset/capacity ", capacity), func(b *testing.B) {
			for b.Loop() {
				fill()
				require.NoError(b, n.Reset())
			}
		})
		fill()
		b.Run(fmt.Sprint("list/capacity ", capacity), func(b *testing.B) {
			for b.Loop() {
				count(b, n.EncryptKeys())
			}
		})
	}
}
