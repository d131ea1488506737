package probe_test

import (
	"errors"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
)

// catchAllLine matches port 1021, and the raw sockets for ICMP and ICMPv6.
var catchAllLine = regexp.MustCompile(`^\s*\d+: (\w+:03FD|0+:0001|0+:003A) `)

// sockets returns the kernel's lines for all of an endpoint's sockets, those in
// TIME_WAIT included, but for the catch-all sockets on the loopback.
func (w *world) sockets(e cluster.Endpoint) (lines []string) {
	require.NoError(w, e.Do(func() error {
		for _, name := range []string{"tcp", "tcp6", "udp", "udp6", "raw", "raw6"} {
			table, err := os.ReadFile("/proc/thread-self/net/" + name)
			if err != nil {
				return err
			}
			for _, line := range strings.Split(strings.TrimSpace(string(table)), "\n")[1:] {
				if !catchAllLine.MatchString(line) {
					lines = append(lines, line)
				}
			}
		}
		return nil
	}))
	return lines
}

// assertNoTimer fails if a socket would send something later, by the wall clock.
func (w *world) assertNoTimer(label string, endpoints ...cluster.Endpoint) {
	w.Helper()
	for _, e := range endpoints {
		for _, line := range w.sockets(e) {
			assert.Equal(w, "00000000:00000000", strings.Fields(line)[4], "%s: bytes are queued at %s", label, e.Place())
		}
	}
}

func TestProbeLeavesNoSocket(t *testing.T) {
	w := pooled(t)
	w.expect(w.a, w.vmB, "delivered to pod/n2-2")
	assert.Empty(t, w.sockets(w.a))
	assert.Empty(t, w.sockets(w.vmB))
}

func TestFlow(t *testing.T) { checkFlow(pooled(t)) }

func checkFlow(w *world) {
	eachKind(func(protocol string, ipv6 bool, label string) {
		out, back := between(w.a, w.vmB, protocol, ipv6), between(w.vmB, w.a, protocol, ipv6)
		out.Flow, back.Flow, back.Port, back.SrcPort, back.Back = "f", "f", 1, 2, true
		serverPort := out.Port
		if protocol == probe.ICMP {
			serverPort = out.SrcPort
		}
		for range 2 {
			assert.Equal(w, "delivered to pod/n2-2", outcome(w.send(out)), label)
			assert.Equal(w, serverPort, w.send(back).Src.Port(), label)
			w.assertNoTimer(label, w.a, w.vmB)

			require.NoError(w, w.Nodes[1].SetCut(true))
			assert.Equal(w, "link_cut at underlay", outcome(w.send(out)), label)
			assert.Equal(w, "link_cut at underlay", outcome(w.send(back)), label)
			w.assertNoTimer(label, w.a, w.vmB)
			require.NoError(w, w.Nodes[1].SetCut(false))

			last := out
			last.SrcPort, last.Reply, last.Close, last.Size = 3, true, true, 1200
			fate := w.send(last)
			assert.Equal(w, out.SrcPort, fate.Src.Port(), label)
			assert.Equal(w, "delivered to pod/n1-1", outcome(fate.Reply), label)
			assert.Empty(w, w.sockets(w.a), label)
			assert.Empty(w, w.sockets(w.vmB), label)
		}
	})
}

// holdSockets copies every socket's descriptor, as a child process does until it has started.
func holdSockets(t *testing.T) {
	entries, err := os.ReadDir("/proc/self/fd")
	require.NoError(t, err)
	for _, entry := range entries {
		if target, _ := os.Readlink("/proc/self/fd/" + entry.Name()); strings.HasPrefix(target, "socket:") {
			fd, _ := strconv.Atoi(entry.Name())
			held, err := unix.FcntlInt(uintptr(fd), unix.F_DUPFD_CLOEXEC, 0)
			require.NoError(t, err)
			t.Cleanup(func() { _ = unix.Close(held) })
		}
	}
}

func TestASocketThatAChildStillHoldsChangesNoFate(t *testing.T) {
	w := pooled(t)
	s := between(w.a, w.b, probe.UDP, false)
	s.Flow = "f"
	w.send(s)
	holdSockets(t)
	w.EndFlow("f")
	s.Flow, s.Reply = "", true
	fate := w.send(s)
	assert.Equal(t, "delivered to pod/n2-1", outcome(fate))
	assert.Equal(t, "delivered to pod/n1-1", outcome(fate.Reply))
}

func TestCloseSendsFIN(t *testing.T) {
	w := pooled(t)
	s := between(w.a, w.b, probe.TCP, false)
	s.Close = true
	w.send(s)
	events := w.ipv4Events()
	const flags, fin = 20 + 13, 1
	require.Len(t, events, 8, "the server's FIN and the last ACK")
	assert.EqualValues(t, fin, events[0].Packet[flags]&fin)
}

func TestFlowSurvivesLostAcknowledgement(t *testing.T) {
	w := pooled(t)
	s := between(w.a, w.b, probe.TCP, false)
	s.Flow = "f"
	w.send(s)
	require.NoError(t, w.cluster.SetRoutes(w.Routes[2:]))
	for range 3 {
		assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(s)))
		w.assertNoTimer("", w.a, w.b)
	}
}

// openFlow opens the flow f from a to b, and returns a send for each direction.
func (w *world) openFlow(protocol string) (out, back probe.Send) {
	out, back = between(w.a, w.b, protocol, false), between(w.b, w.a, protocol, false)
	out.Flow, back.Flow, back.Back = "f", "f", true
	require.True(w, w.send(out).Delivered)
	return out, back
}

// replace reboots a node, and gives its first pod a new sandbox with the same addresses.
func (w *world) replace(node int) *cluster.Sandbox {
	require.NoError(w, w.Nodes[node-1].Reboot())
	return clustertest.AddPod(w, w.Nodes[node-1], fmt.Sprintf("n%d-1", node), clustertest.PodLink(node, 1))
}

func TestConnectionEndsWithItsServer(t *testing.T) {
	w := pooled(t)
	out, back := w.openFlow(probe.TCP)
	back.From = w.replace(2)
	out.Receivers = []cluster.Endpoint{back.From}
	assert.Equal(t, "connection_lost at pod/n2-1", outcome(w.send(back)))
	assert.Equal(t, "kernel/NO_SOCKET at pod/n2-1", outcome(w.send(out)))
	assert.Equal(t, "connection_reset at pod/n1-1", outcome(w.send(out)))
	assert.Empty(t, w.sockets(w.a))

	out.Close = true
	assert.Equal(t, "connection_reset at pod/n1-1", outcome(w.send(out)))
	assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(out)), "the name is free again")
}

func TestConnectionEndsWithItsClient(t *testing.T) {
	w := pooled(t)
	out, back := w.openFlow(probe.TCP)
	out.From = w.replace(1)
	assert.Equal(t, "connection_lost at pod/n1-1", outcome(w.send(out)))

	// The server knows nothing until a segment of its own gets through.
	require.NoError(t, w.Nodes[0].SetCut(true))
	assert.Equal(t, "link_cut at underlay", outcome(w.send(back)))
	w.assertNoTimer("", w.b)
	require.NoError(t, w.Nodes[0].SetCut(false))
	assert.Equal(t, "kernel/NO_SOCKET at pod/n1-1", outcome(w.send(back)))
	assert.Equal(t, "connection_reset at pod/n2-1", outcome(w.send(back)))
}

func TestResetEndsAConnection(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	out, back := w.openFlow(probe.TCP)
	w.iptables(w.Nodes[0], "-A FORWARD -p tcp -j REJECT --reject-with icmp-host-unreachable")
	assert.False(t, w.send(out).Delivered)
	w.iptables(w.Nodes[0], "-F")
	assert.True(t, w.send(out).Delivered, "an ICMP error does not end a connection")

	w.iptables(w.Nodes[0], "-A FORWARD -p tcp -j REJECT --reject-with tcp-reset")
	assert.Equal(t, "kernel/NETFILTER_DROP at node/n1", outcome(w.send(out)))
	w.iptables(w.Nodes[0], "-F")
	assert.Equal(t, "connection_reset at pod/n1-1", outcome(w.send(out)))
	assert.Equal(t, "kernel/NO_SOCKET at pod/n1-1", outcome(w.send(back)))
	assert.Equal(t, "connection_reset at pod/n2-1", outcome(w.send(back)))
}

func TestConnectionOutlastsTheLossOfItsRoute(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	out, back := w.openFlow(probe.TCP)
	unreachable := netlink.NewRule()
	unreachable.Family, unreachable.Type = netlink.FAMILY_V4, unix.FR_ACT_UNREACHABLE
	require.NoError(t, w.a.Netlink().RuleAdd(unreachable))
	for range 2 {
		assert.Equal(t, "kernel/IP_OUTNOROUTES at pod/n1-1", outcome(w.send(out)))
		w.assertNoTimer("", w.a, w.b)
	}
	require.NoError(t, w.a.Netlink().RuleDel(unreachable))
	assert.Equal(t, "delivered to pod/n1-1", outcome(w.send(back)))
	assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(out)))
}

func TestDatagramsReachAReplacedServerButNoReplacedClient(t *testing.T) {
	w := pooled(t)
	out, back := w.openFlow(probe.UDP)
	back.From = w.replace(2)
	out.Receivers = []cluster.Endpoint{back.From}
	assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(out)))
	assert.Equal(t, "delivered to pod/n1-1", outcome(w.send(back)))

	out.From = w.replace(1)
	back.Receivers = []cluster.Endpoint{out.From}
	assert.Equal(t, "kernel/NO_SOCKET at pod/n1-1, ICMP 3/3", outcome(w.send(back)))
	assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(out)))
	assert.Equal(t, "delivered to pod/n1-1", outcome(w.send(back)))
}

func TestTransfer(t *testing.T) {
	w := pooled(t)
	const size = 2 << 20
	for _, to := range []*cluster.Sandbox{w.b, w.vmB} {
		var marks []int
		require.NoError(t, w.Transfer(between(w.a, to, probe.TCP, to == w.b), size, func(received int) error {
			marks = append(marks, received)
			return nil
		}))
		require.Len(t, marks, 10)
		assert.Greater(t, marks[9], size/2)
		assert.Empty(t, w.sockets(w.a))
	}

	s := between(w.a, w.b, probe.TCP, false)
	stop := errors.New("stop")
	assert.ErrorIs(t, w.Transfer(s, size, func(int) error { return stop }), stop)
	w.Limit /= 50
	assert.ErrorContains(t, w.Transfer(s, size, func(int) error { return w.Nodes[1].SetCut(true) }), "stalled after")
	assert.EqualError(t, w.Transfer(s, size, nil), "connect: dropped at underlay: link_cut")
}

func TestKeptSocketChangesNoFate(t *testing.T) {
	w := pooled(t)
	for _, ipv6 := range []bool{false, true} {
		s := between(w.a, w.Nodes[1], probe.UDP, ipv6)
		s.Often, s.Reply = true, true
		deaf := s
		deaf.Receivers = nil
		for range 2 {
			fate := w.send(s)
			assert.Equal(t, "delivered to node/n2", outcome(fate))
			assert.Equal(t, "delivered to "+w.a.Place(), outcome(fate.Reply))
			assert.NotEmpty(t, w.sockets(w.Nodes[1]))
			assert.Contains(t, outcome(w.send(deaf)), "kernel/NO_SOCKET at node/n2")
		}
	}
	w.Reset()
	assert.Empty(t, w.sockets(w.Nodes[1]))
}
