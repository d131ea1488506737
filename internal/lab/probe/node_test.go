package probe_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func TestAListedNodeReceivesAtAnyPort(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[0]
	for from, ttl := range map[cluster.Endpoint]uint8{w.a: 64, w.b: 63, w.Nodes[1]: 64, w.cluster.Internet(): 64} {
		eachKind(func(protocol string, ipv6 bool, label string) {
			s := between(from, m, protocol, ipv6)
			s.Receivers, s.Reply, s.Often = []cluster.Endpoint{w.vmA, w.Nodes[1], m}, true, true
			for _, s.Port = range []uint16{1, 1021, 65535} {
				fate := w.send(s)
				assert.Equal(t, "delivered to node/n1", outcome(fate), label)
				assert.Equal(t, ttl, fate.TTL, "%s from %s", label, from.Place())
				assert.Equal(t, "delivered to "+from.Place(), outcome(fate.Reply), label)
			}
			if s.Receivers = nil; protocol != probe.ICMP {
				assert.Contains(t, outcome(w.send(s)), "kernel/NO_SOCKET at node/n1", label)
			}
		})
	}
}

func TestANodeSendsToItself(t *testing.T) {
	w := pooled(t)
	m := w.Nodes[0]
	for _, to := range []netip.Addr{m.Addresses().IP, m.Addresses().IPv6, m.Addresses().RouterIP} {
		for _, protocol := range protocols {
			s := probe.Send{From: m, To: to, Protocol: protocol, Reply: true, Often: true, Receivers: []cluster.Endpoint{m}}
			assert.Equal(t, "delivered to node/n1", outcome(w.send(s).Reply), "%s to %s", protocol, to)
			if s.Receivers = nil; protocol != probe.ICMP {
				assert.Contains(t, outcome(w.send(s)), "kernel/NO_SOCKET at node/n1", "%s to %s", protocol, to)
			}
		}
	}
}

// The datapath reports a packet before the uplink shows it.
func TestANodeSendsThroughTheDatapath(t *testing.T) {
	w := pooled(t)
	from, to := w.addNode("n3", 3), w.addNode("n4", 4)
	for _, m := range []*cluster.Machine{from, to} {
		_, err := kernel.Load(m, datapath.Load)
		require.NoError(t, err)
	}
	eachKind(func(protocol string, ipv6 bool, label string) {
		s := between(from, to, protocol, ipv6)
		s.Reply = true
		fate := w.send(s)
		assert.Equal(t, "node/n3 to_uplink, node/n3 sent, node/n4 received, node/n4 from_uplink", path(fate), label)
		assert.Equal(t, "node/n4 to_uplink, node/n4 sent, node/n3 received, node/n3 from_uplink", path(fate.Reply), label)
	})
	require.NoError(t, to.SetCut(true))
	w.expect(from, to, "link_cut at underlay")
}

func TestAListedNodePassesOnWhatItTranslates(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	for _, ipv6 := range []bool{false, true} {
		w.firewall(w.Nodes[0], ipv6, "-t nat -A POSTROUTING -m conntrack --ctstate DNAT -j MASQUERADE")
	}
	eachKind(func(protocol string, ipv6 bool, label string) {
		w.translate(protocol, address(w.b, ipv6))
		s := between(w.cluster.Internet(), w.Nodes[0], protocol, ipv6)
		s.Reply = true
		fate := w.send(s)
		assert.Equal(t, "delivered to pod/n2-1", outcome(fate), label)
		assert.Equal(t, "internet sent, node/n1 received, node/n1 sent, node/n2 received, pod/n2-1 received", path(fate), label)
		assert.Equal(t, "delivered to internet", outcome(fate.Reply), label)

		require.NoError(t, w.Nodes[1].SetCut(true))
		assert.Equal(t, "link_cut at underlay", outcome(w.send(s)), label)
		require.NoError(t, w.Nodes[1].SetCut(false))
	})
}

func TestANodesFlowsEndAtItsReboot(t *testing.T) {
	w := pooled(t)
	m := w.addNode("n3", 3)
	eachKind(func(protocol string, ipv6 bool, label string) {
		forth := between(m, w.b, protocol, ipv6)
		back := between(w.b, m, protocol, ipv6)
		forth.Flow, back.Flow, back.Back = label, label, true
		assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(forth)), label)
		assert.Equal(t, "delivered to node/n3", outcome(w.send(back)), label)

		require.NoError(t, m.Reboot())
		switch protocol {
		case probe.TCP:
			assert.Equal(t, "connection_lost at node/n3", outcome(w.send(forth)), label)
			fallthrough
		case probe.UDP:
			assert.Contains(t, outcome(w.send(back)), "kernel/NO_SOCKET at node/n3", label)
		}
		w.EndFlow(label)
	})
}
