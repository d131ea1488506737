package kernel_test

import (
	"net/netip"
	"os"
	"slices"
	"testing"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

func newMap(t *testing.T, spec ebpf.MapSpec) *ebpf.Map {
	testenv.Privileged(t)
	m, err := ebpf.NewMap(&spec)
	require.NoError(t, err)
	t.Cleanup(func() { m.Close() })
	return m
}

// An example with an Output comment cannot skip without root, so this test runs it.
func TestExampleNewMapTable(t *testing.T) {
	testenv.Privileged(t)
	out, err := os.Create(t.TempDir() + "/stdout")
	require.NoError(t, err)
	defer out.Close()
	defer func(stdout *os.File) { os.Stdout = stdout }(os.Stdout)
	os.Stdout = out
	ExampleNewMapTable()
	text, err := os.ReadFile(out.Name())
	require.NoError(t, err)
	require.Equal(t, "put backends[53]: no space left: the map holds 2 rows\n[{80 {10.0.0.1}} {443 {10.0.0.1}}] <nil>\n", string(text))
}

func TestMapTableIsATable(t *testing.T) {
	const count = 200 // several batches
	table := kernel.NewMapTable(Backends, newMap(t, ebpf.MapSpec{Type: ebpf.Hash, KeySize: 2, ValueSize: 4, MaxEntries: count}), codec)
	var want []seam.Row[Service, Backend]
	for port := range uint16(count) {
		want = append(want, seam.Row[Service, Backend]{Key: Service{port}, Value: Backend{netip.AddrFrom4([4]byte{10, 0, 0, byte(port)})}})
		require.NoError(t, table.Put(want[port].Key, want[port].Value))
	}
	require.EqualError(t, table.Put(Service{1}, Backend{netip.IPv6Loopback()}), "put backends[1]: ::1 is not an IPv4 address")
	got, err := table.Get(Service{1})
	require.NoError(t, err)
	require.Equal(t, want[1].Value, got)

	require.NoError(t, table.Delete(Service{0}))
	require.NoError(t, table.Delete(Service{0}))
	_, err = table.Get(Service{0})
	require.ErrorIs(t, err, seam.ErrNotFound)
	rows, err := table.List()
	require.NoError(t, err)
	require.Equal(t, want[1:], rows)
}

func values[K, V any](t *testing.T, m *kernel.Map[K, V]) (all []V) {
	require.NoError(t, m.Each(func(_ *K, value *V) { all = append(all, *value) }))
	return all
}

// fillAndClear takes a map with room for one entry.
func fillAndClear[K, V any](t *testing.T, spec ebpf.MapSpec, key, other K, value V) {
	m := &kernel.Map[K, V]{BPF: newMap(t, spec)}
	require.NoError(t, m.Put(key, value))
	require.ErrorIs(t, m.Put(other, value), seam.ErrFull)
	require.Equal(t, []V{value}, values(t, m))
	require.NoError(t, m.Clear())
	require.Empty(t, values(t, m))

	require.NoError(t, m.BPF.Put(key, value))
	require.Equal(t, []V{value}, values(t, m), "what another writer adds to an empty map shows")
}

func TestMapOfEachKind(t *testing.T) {
	spec := func(kind ebpf.MapType) ebpf.MapSpec {
		return ebpf.MapSpec{Type: kind, KeySize: 8, ValueSize: 8, MaxEntries: 1, Flags: unix.BPF_F_NO_PREALLOC}
	}
	key, other := [2]uint32{32, 1}, [2]uint32{32, 2}
	fillAndClear(t, spec(ebpf.Hash), key, other, uint64(7))
	fillAndClear(t, spec(ebpf.LPMTrie), key, other, uint64(7))
	fillAndClear(t, spec(ebpf.PerCPUHash), key, other, slices.Repeat([]uint64{7}, ebpf.MustPossibleCPU()))
	fillAndClear(t, spec(ebpf.Hash), []byte("one key."), []byte("another."), []byte("a value."))
}
