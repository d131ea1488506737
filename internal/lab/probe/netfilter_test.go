package probe_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/internal/testenv"
)

// iptables changes the IPv4 firewall of one of the cluster's namespaces.
func (w *world) iptables(at cluster.Endpoint, rule string) { w.firewall(at, false, rule) }

func (w *world) firewall(at cluster.Endpoint, ipv6 bool, rule string) {
	w.Helper()
	program := map[bool]string{false: "iptables", true: "ip6tables"}[ipv6]
	testenv.Program(w, program)
	var output []byte
	require.NoError(w, at.Do(func() (err error) {
		output, err = exec.Command(program, strings.Fields(rule)...).CombinedOutput()
		return err
	}), "%s", output)
}

func TestASendThatTheSendersFirewallRefusesHasAFate(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	w.iptables(w.a, "-A OUTPUT -j DROP")
	for _, protocol := range []string{probe.UDP, probe.ICMP, probe.TCP} {
		assert.Equal(t, "kernel/NETFILTER_DROP at pod/n1-1", outcome(w.send(between(w.a, w.vmB, protocol, false))), protocol)
	}
}

func TestRepeatedConnectionIsNewToConntrack(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	w.iptables(w.Nodes[0], "-A FORWARD -m conntrack --ctstate INVALID -j DROP")
	w.iptables(w.Nodes[0], "-t nat -A POSTROUTING -p tcp -j MASQUERADE")
	s := between(w.a, w.vmB, probe.TCP, false)
	s.Often, s.Reply = true, true
	for range 50 {
		require.Equal(t, "delivered to pod/n1-1", outcome(w.send(s).Reply))
		w.assertNoTimer("", w.a, w.vmB)
	}
	assert.Empty(t, w.sockets(w.a))
	assert.Len(t, w.sockets(w.vmB), 1, "the listener is kept")

	w.iptables(w.Nodes[0], "-A FORWARD -m conntrack --ctstate NEW -j DROP")
	assert.Equal(t, "kernel/NETFILTER_DROP at node/n1", outcome(w.send(s)))
}
