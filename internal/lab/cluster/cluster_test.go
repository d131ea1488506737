package cluster_test

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
)

// diary is a resident that notes what happens to it.
type diary struct {
	machine kernel.Machine
	entries []string
}

func (d *diary) note(entry string) error {
	d.entries = append(d.entries, entry)
	return nil
}

func (d *diary) Reset() error                { return d.note("reset") }
func (d *diary) Close() error                { return d.note("close") }
func (d *diary) Plug(kernel.Interface) error { return d.note("plug") }

func (d *diary) Relink(link string) error {
	_, exists := d.machine.Interface(link)
	return d.note(fmt.Sprint(link, " ", exists))
}

func loadDiary(t *testing.T, m *cluster.Machine) *diary {
	d, err := kernel.Load(m, func(m kernel.Machine) (*diary, error) { return &diary{machine: m}, nil })
	require.NoError(t, err)
	return d
}

func TestResidents(t *testing.T) {
	testenv.Privileged(t)
	for reuse, want := range map[bool][]string{
		false: {"plug", "plug", "web.1 true", "web.1 false", "reset", "plug", "db.1 true", "close"},
		true:  {"plug", "plug", "web.1 true", "web.1 false", "reset", "db.1 true", "reset", "n1-1.1 true", "close"},
	} {
		c := clustertest.New(t, cluster.Options{Reuse: reuse})
		m := clustertest.Build(t, c, 1, "veth").Nodes[0]
		d := loadDiary(t, m)
		require.NoError(t, m.RemoveSandbox(clustertest.AddPod(t, m, "web", clustertest.PodLink(1, 2))))
		require.NoError(t, m.Reboot())
		assert.Empty(t, inKernel(t, m))
		clustertest.AddPod(t, m, "db", clustertest.PodLink(1, 2))
		require.NoError(t, c.Reset())
		assert.Equal(t, reuse, d == loadDiary(t, clustertest.Build(t, c, 1, "veth").Nodes[0]))
		require.NoError(t, c.Close())
		assert.Equal(t, want, d.entries)
	}
}

func TestIndexOfRemovedLinkLeadsNowhere(t *testing.T) {
	testenv.Privileged(t)
	p := clustertest.Build(t, clustertest.New(t, cluster.Options{Reuse: true}), 1, "veth")
	m, old := p.Nodes[0], p.Pods[0][0]
	iface, _ := m.Interface(old.ID())
	require.NoError(t, m.RemoveSandbox(old))
	clustertest.AddPod(t, m, "next", clustertest.PodLink(1, 1))
	_, ok := m.Link(iface.Index)
	assert.False(t, ok)
	assert.Error(t, old.Do(func() error { return nil }))
}

func TestTime(t *testing.T) {
	testenv.Privileged(t)
	c := clustertest.New(t, cluster.Options{})
	state := clustertest.Build(t, c, 1).Nodes[0].Tracing().State
	var value [3]uint64
	c.SetTime(time.Hour)
	require.NoError(t, state.Lookup(uint32(0), &value))
	assert.EqualValues(t, time.Hour, value[0])
	require.NoError(t, c.Reset())
	require.NoError(t, state.Lookup(uint32(0), &value))
	assert.Zero(t, value[0])
}

func descriptors(t *testing.T) int {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	return len(entries)
}

// populate returns a map that only a pin, and one that only filters, keep alive
// once the cluster's descriptors are closed.
func populate(t *testing.T, c *cluster.Cluster) (ids [2]ebpf.MapID) {
	m := clustertest.Build(t, c, 2, "veth", "tap").Nodes[0]
	pinned, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Array, KeySize: 4, ValueSize: 4, MaxEntries: 1})
	require.NoError(t, err)
	defer pinned.Close()
	require.NoError(t, pinned.Pin(filepath.Join(m.PinDir(), "map")))
	for i, held := range []*ebpf.Map{pinned, m.Tracing().Events} {
		info, err := held.Info()
		require.NoError(t, err)
		ids[i], _ = info.ID()
	}
	return ids
}

// requireGone waits for the kernel's teardown. Every namespace has a filter that
// holds the event ring, or a veth to one that does.
func requireGone(t *testing.T, ids [2]ebpf.MapID) {
	for _, id := range ids {
		require.Eventually(t, func() bool {
			next, err := ebpf.MapGetNextID(id - 1)
			return err != nil || next != id
		}, time.Minute, 5*time.Millisecond)
	}
}

func TestCloseLeavesNothing(t *testing.T) {
	testenv.Privileged(t)
	require.NoError(t, clustertest.New(t, cluster.Options{}).Close())
	before := descriptors(t)
	for _, reuse := range []bool{false, true} {
		c := clustertest.New(t, cluster.Options{Reuse: reuse})
		clustertest.Build(t, c, 3, "tap", "veth")
		require.NoError(t, c.Reset())
		ids := populate(t, c)
		require.NoError(t, c.Close())
		assert.Equal(t, before, descriptors(t))
		requireGone(t, ids)
	}
}

// child makes the test binary run only the calling test, with inChild true.
func child(t *testing.T) *exec.Cmd {
	cmd := exec.Command("/proc/self/exe", "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), "CLUSTER_TEST_CHILD=1")
	return cmd
}

func inChild() bool { return os.Getenv("CLUSTER_TEST_CHILD") != "" }

func hostState(t *testing.T) (state string) {
	for _, name := range []string{"mounts", "net/route", "net/if_inet6"} {
		text, err := os.ReadFile("/proc/thread-self/" + name)
		require.NoError(t, err)
		state += string(text)
	}
	return state
}

func TestKillLeavesNothing(t *testing.T) {
	testenv.Privileged(t)
	if inChild() {
		ids := populate(t, clustertest.New(t, cluster.Options{}))
		fmt.Println(ids[0], ids[1])
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	before := hostState(t)
	cmd := child(t)
	_, err := cmd.StdinPipe()
	require.NoError(t, err)
	out, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	var ids [2]ebpf.MapID
	_, err = fmt.Fscan(bufio.NewReader(out), &ids[0], &ids[1])
	require.NoError(t, err)
	assert.Equal(t, before, hostState(t))
	require.NoError(t, cmd.Process.Kill())
	assert.EqualError(t, cmd.Wait(), "signal: killed")
	requireGone(t, ids)
}

func TestOutOfDescriptors(t *testing.T) {
	testenv.Privileged(t)
	c := clustertest.New(t, cluster.Options{})
	var limit unix.Rlimit
	require.NoError(t, unix.Getrlimit(unix.RLIMIT_NOFILE, &limit))
	before := descriptors(t)
	for spare := range 4 {
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &unix.Rlimit{Cur: uint64(before + spare - 1), Max: limit.Max}))
		_, err := c.AddMachine("a", cluster.NumberedAddresses(1))
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_NOFILE, &limit))
		assert.ErrorContains(t, err, "out of descriptors: raise the hard limit with ulimit -Hn")
		assert.Equal(t, before, descriptors(t))
	}
}
