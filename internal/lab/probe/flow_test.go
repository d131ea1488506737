package probe_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/probe"
)

// sockets returns the kernel's lines for all of an endpoint's sockets, those in
// TIME_WAIT included.
func (w *world) sockets(e cluster.Endpoint) (lines []string) {
	require.NoError(w, e.Do(func() error {
		for _, name := range []string{"tcp", "tcp6", "udp", "udp6", "raw", "raw6"} {
			table, err := os.ReadFile("/proc/thread-self/net/" + name)
			if err != nil {
				return err
			}
			lines = append(lines, strings.Split(strings.TrimSpace(string(table)), "\n")[1:]...)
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
		out.Flow, back.Flow, back.Port, back.SrcPort = "f", "f", 1, 2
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

func TestCloseSendsFIN(t *testing.T) {
	w := pooled(t)
	s := between(w.a, w.b, probe.TCP, false)
	s.Close = true
	w.send(s)
	events, err := w.cluster.Events()
	require.NoError(t, err)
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

func TestFlowDiesWithItsSandbox(t *testing.T) {
	w := pooled(t)
	for _, protocol := range []string{probe.UDP, probe.TCP} {
		s := between(w.a, w.b, protocol, false)
		s.Flow = "f"
		w.send(s)
		assert.Len(t, w.sockets(w.a), 1)

		s.From = w.vmA
		_, err := w.Send(s)
		assert.EqualError(t, err, "flow f runs between pod/n1-1 and pod/n2-1, not from pod/n1-2")

		require.NoError(t, w.Nodes[1].Reboot())
		assert.Empty(t, w.sockets(w.a))
		w.b = clustertest.AddPod(t, w.Nodes[1], "n2-1", clustertest.PodLink(2, 1))
	}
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
		s := between(w.a, w.b, probe.UDP, ipv6)
		s.Often, s.Reply = true, true
		deaf := s
		deaf.Receivers = nil
		for range 2 {
			fate := w.send(s)
			assert.Equal(t, "delivered to "+w.b.Place(), outcome(fate))
			assert.Equal(t, "delivered to "+w.a.Place(), outcome(fate.Reply))
			assert.NotEmpty(t, w.sockets(w.b))
			assert.Contains(t, outcome(w.send(deaf)), "kernel/NO_SOCKET at "+w.b.Place())
		}
	}
	w.Reset()
	assert.Empty(t, w.sockets(w.b))
}
