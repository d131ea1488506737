package intercept_test

import (
	"fmt"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cilium/ebpf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/spawn"
)

func forEachVerdict(t *testing.T, test func(t *testing.T, v verdict, takesEffect bool)) {
	for name, v := range map[string]verdict{"ahead": {}, "fail": {Errno: unix.EIO}, "lost reply": {Errno: unix.EIO, Apply: true}} {
		t.Run(name, func(t *testing.T) { test(t, v, v.Errno == 0 || v.Apply) })
	}
}

func TestVerdictsOnChildren(t *testing.T) {
	forEachVerdict(t, func(t *testing.T, v verdict, takesEffect bool) {
		r := newRig(t, "nft", "iptables-nft-restore")
		r.sh("ip netns add pod")
		lines := r.output(r.start(`exec 2>/dev/null
			ip route add 10.1.0.0/24 dev v0 || echo failed
			ip link add outer type veth peer name inner netns pod || echo failed
			nft add table ip mine || echo failed
			printf '*filter\n:CHAIN -\nCOMMIT\n' | iptables-nft-restore || echo failed`, always(v)))
		assert.Len(t, r.writes, 4)
		assert.Len(t, lines, map[bool]int{true: 4}[v.Errno != 0])
		state := r.sh("ip route; ip -n pod link; nft list ruleset")
		for _, row := range []string{"10.1.0.0/24", "inner@", "table ip mine", "chain CHAIN"} {
			assert.Equal(t, takesEffect, strings.Contains(state, row), row)
		}
	})
}

func TestSeveralMessagesAreOneOperation(t *testing.T) {
	forEachVerdict(t, func(t *testing.T, v verdict, takesEffect bool) {
		r := newRig(t)
		answers := map[bool]int{true: 3}[v.Errno == 0]
		assert.Equal(t, []string{fmt.Sprint(int(v.Errno), answers)}, r.output(r.start(`"$0" raw`, always(v))))
		assert.Equal(t, []operation{{Table: "routes", Key: "0 10.1.1.0/24", Detail: "blackhole"}}, r.writes)
		assert.Empty(t, r.reads)
		assert.Equal(t, map[bool]int{true: 2}[takesEffect], strings.Count(r.sh("ip route"), "blackhole"))
	})
}

func TestALostReplyIsNotAppliedToAnotherProcessID(t *testing.T) {
	r := newRig(t)
	// For this process, the ID is that of another island's first process.
	other := newRig(t)
	processes, err := os.ReadDir("/proc")
	require.NoError(t, err)
	target := must(os.Readlink(other.files.Path("/proc/1/ns/net")))
	i := slices.IndexFunc(processes, func(e os.DirEntry) bool {
		network, _ := os.Readlink("/proc/" + e.Name() + "/ns/net")
		return network == target
	})
	require.GreaterOrEqual(t, i, 0)
	r.sh("ip link set v1 down; ip link set v1 name stays")
	r.output(r.start("ip link set stays netns "+processes[i].Name(), always(verdict{Errno: unix.EIO, Apply: true})))
	assert.Len(t, r.writes, 1)
	assert.Contains(t, r.sh("ip link"), "stays@")
}

func TestVerdictsOnMaps(t *testing.T) {
	forEachVerdict(t, func(t *testing.T, v verdict, takesEffect bool) {
		r := newRig(t)
		pin := func(name string, spec ebpf.MapSpec) *ebpf.Map {
			spec.Name = name
			m := must(ebpf.NewMap(&spec))
			t.Cleanup(func() { m.Close() })
			require.NoError(t, m.Pin(r.files.Path("/sys/fs/bpf/"+name)))
			return m
		}
		hash := ebpf.MapSpec{Type: ebpf.Hash, KeySize: 1, ValueSize: 2, MaxEntries: 8}
		peers, drained := pin("peers", hash), pin("drained", hash)
		outer := pin("outer", ebpf.MapSpec{Type: ebpf.ArrayOfMaps, KeySize: 4, ValueSize: 4, MaxEntries: 1, InnerMap: &hash})
		counts := pin("counts", ebpf.MapSpec{Type: ebpf.PerCPUArray, KeySize: 4, ValueSize: 4, MaxEntries: 1})
		devices := pin("devices", ebpf.MapSpec{Type: ebpf.DevMap, KeySize: 4, ValueSize: 4, MaxEntries: 1})
		require.NoError(t, drained.Put(uint8(1), uint16(1)))
		r.sh("ip link del v0; ip link add v0 index 54321 type veth")

		// After a failed batch, the library tries one on a map of its own, which has no name.
		lines := r.output(r.start(`"$0" maps`, func(o operation) verdict { return map[bool]verdict{true: v}[o.Table != ""] }))
		assert.Equal(t, slices.Repeat([]string{map[bool]string{true: "ok", false: "EIO"}[v.Errno == 0]}, 8), lines)
		writes := slices.DeleteFunc(r.writes, func(o operation) bool { return o.Table == "" })
		require.Len(t, writes, 9)
		assert.Equal(t, []operation{
			{Table: "peers", BPFMap: true, Key: "01", Detail: "aabb"},
			{Table: "peers", BPFMap: true, Key: "02", Detail: "0200 and 3 more"},
			{Table: "peers", BPFMap: true, Key: "02", Delete: true},
			{Table: "peers", BPFMap: true, Key: "03", Delete: true},
			{Table: "peers", BPFMap: true, Key: "04", Delete: true},
		}, writes[:5])
		assert.Subset(t, r.reads, []operation{{Table: "peers", BPFMap: true, Read: true, Key: "09"}, {Table: "peers", BPFMap: true, Read: true}})

		rows := map[uint8]uint16{}
		var key uint8
		var value uint16
		for entries := peers.Iterate(); entries.Next(&key, &value); {
			rows[key] = value
		}
		var inner, device uint32
		var perCPU []uint32
		_, _ = outer.Lookup(uint32(0), &inner), devices.Lookup(uint32(0), &device)
		require.NoError(t, counts.Lookup(uint32(0), &perCPU))
		got := []uint32{inner, device, perCPU[len(perCPU)-1]}
		assert.Equal(t, takesEffect, drained.Lookup(uint8(1), &value) != nil)
		if takesEffect {
			id, _ := must(peers.Info()).ID()
			assert.Equal(t, map[uint8]uint16{1: 0xbbaa, 5: 5}, rows)
			assert.Equal(t, []uint32{uint32(id), 54321, 7}, got)
		} else {
			assert.Empty(t, rows)
			assert.Equal(t, []uint32{0, 0, 0}, got)
		}
	})
}

func TestAnOperationWhoseGateKillsHasNoEffect(t *testing.T) {
	r := newRig(t)
	for i := range 20 {
		daemon := make(chan *spawn.Daemon, 1)
		d := r.start(fmt.Sprintf("ip route add 10.1.%d.0/24 dev v0; ip route add 10.2.%[1]d.0/24 dev v0; echo survived", i), func(o operation) verdict {
			if strings.HasPrefix(o.Key, "0 10.1.") {
				return verdict{}
			}
			(<-daemon).Kill()
			return []verdict{{}, {Errno: unix.EIO, Apply: true}}[i%2]
		})
		daemon <- d
		assert.Empty(t, r.output(d))
		assert.Equal(t, 137, d.Status())
	}
	assert.Equal(t, 20, strings.Count(r.sh("ip route"), "10.1."))
	assert.Empty(t, r.sh("ip route show root 10.2.0.0/16"))
}

func TestAPausedCallHoldsUpNoOtherAndIsCountedOnce(t *testing.T) {
	r := newRig(t)
	r.sh("mkfifo /run/go")
	paused, resume := make(chan bool, 1000), make(chan bool)
	d := r.start(`exec "$0" threads`, func(o operation) verdict {
		if o.Key == "0 10.1.1.0/24" {
			paused <- true
			<-resume
		}
		return verdict{}
	})
	<-paused
	for range 100 {
		require.True(t, d.Usage().Runnable)
	}
	d.Freeze()
	// The node's /proc shows the daemon's threads, of which only the paused one has not stopped.
	assert.Regexp(t, `^D\n(T\n)+$`, r.sh("for stat in /proc/*/task/*/stat; do sed -n 's/.*(intercept[^)]*) \\(.\\).*/\\1/p' $stat 2>&- || true; done"))
	d.Thaw()
	r.sh("echo >/run/go")
	require.Equal(t, []string{"ok", "signalled"}, []string{<-r.lines, <-r.lines})
	assert.Equal(t, "10.1.2.0/24 via 10.0.0.2 dev v0 \n", r.sh("ip route show root 10.1.0.0/16"))
	close(resume)
	assert.Equal(t, []string{"ok"}, r.output(d))
	assert.Len(t, r.writes, 2)
	assert.Contains(t, r.sh("ip route"), "10.1.1.0/24")
}

func TestNothingOutlivesADaemonOnceItsGateReturns(t *testing.T) {
	r := newRig(t)
	descriptors, goroutines := len(must(os.ReadDir("/proc/self/fd"))), runtime.NumGoroutine()
	paused, resume := make(chan bool), make(chan bool)
	d := r.start("ip route add 10.1.0.0/24 dev v0", func(operation) verdict {
		paused <- true
		<-resume
		return verdict{Errno: unix.EIO, Apply: true}
	})
	<-paused
	d.Kill()
	<-d.Exited()
	assert.Zero(t, d.Usage())
	assert.LessOrEqual(t, len(must(os.ReadDir("/proc/self/fd"))), descriptors)
	close(resume)
	// Eventually has a goroutine of its own.
	require.Eventually(t, func() bool { return runtime.NumGoroutine() <= goroutines+1 }, time.Minute, time.Millisecond)
	assert.NotContains(t, r.sh("ip route"), "10.1.0.0/24")
}
