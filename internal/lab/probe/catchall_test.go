package probe_test

import (
	"fmt"
	"net"
	"net/netip"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

func TestUnexpectedReceiver(t *testing.T) { checkUnexpectedReceiver(pooled(t)) }

func checkUnexpectedReceiver(w *world) {
	eachKind(func(protocol string, ipv6 bool, label string) {
		for _, to := range []*cluster.Sandbox{w.b, w.vmB} {
			s := between(w.a, to, protocol, ipv6)
			s.Receivers, s.Reply = nil, true
			// The catch-all sockets are themselves bound to the second port.
			for _, s.Port = range []uint16{80, 1021} {
				for _, s.Size = range []int{1, 1200} {
					fate := w.send(s)
					assert.Equal(w, "delivered to "+to.Place(), outcome(fate), label)
					assert.Equal(w, "delivered to pod/n1-1", outcome(fate.Reply), label)
					assert.EqualValues(w, 62, fate.TTL, label)
				}
			}

			in := w.crafted(to, protocol, ipv6)
			want := w.inject(in)
			in.Receivers = nil
			assert.Equal(w, want, w.inject(in), label)
			in.Packet[len(in.Packet)-1]++
			assert.Regexp(w, "^kernel/[A-Z]+_CSUM at "+to.Place()+"$", outcome(w.inject(in)), label)
		}
	})
}

// translate has the first node send all that the internet sends elsewhere: UDP and TCP to port 8080.
func (w *world) translate(protocol string, to netip.Addr) (port uint16) {
	target := netip.AddrPortFrom(to, 8080).String()
	if port = 8080; protocol == probe.ICMP {
		port, target, protocol = 0, to.String(), map[bool]string{false: "icmp", true: "icmpv6"}[to.Is6()]
	}
	src := address(w.cluster.Internet(), to.Is6())
	w.firewall(w.Nodes[0], to.Is6(), fmt.Sprintf("-t nat -A PREROUTING -s %s -p %s -j DNAT --to %s", src, protocol, target))
	return port
}

func TestTranslatedProbesFindTheirReceiver(t *testing.T) {
	for name, receiver := range map[string]func(*world) cluster.Endpoint{
		"a VM":         func(w *world) cluster.Endpoint { return w.vmA },
		"a far pod":    func(w *world) cluster.Endpoint { return w.b },
		"the node":     func(w *world) cluster.Endpoint { return w.Nodes[0] },
		"another node": func(w *world) cluster.Endpoint { return w.Nodes[1] },
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t, cluster.Options{})
			to := receiver(w)
			for _, ipv6 := range []bool{false, true} {
				w.firewall(w.Nodes[0], ipv6, "-t nat -A POSTROUTING -m conntrack --ctstate DNAT -j MASQUERADE --random-fully")
			}
			eachKind(func(protocol string, ipv6 bool, label string) {
				port := w.translate(protocol, address(to, ipv6))
				fate := w.inject(w.crafted(w.a, protocol, ipv6))
				assert.Equal(t, "delivered to "+to.Place(), outcome(fate), label)
				assert.Equal(t, port, fate.Port, label)

				s := between(w.cluster.Internet(), w.a, protocol, ipv6)
				s.SrcPort, s.Reply, s.Often = 6000, true, true
				for _, s.Flow = range []string{"", "", label, label} {
					fate := w.send(s)
					assert.Equal(t, "delivered to "+to.Place(), outcome(fate), label)
					assert.Equal(t, port, fate.Port, label)
					if assert.Equal(t, "delivered to internet", outcome(fate.Reply), label) {
						assert.Equal(t, s.To, fate.Reply.Src.Addr(), label)
					}
				}
			})
		})
	}
}

func TestAnswerComesFromTheAddressThatWasAsked(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	lo, err := w.b.Netlink().LinkByName("lo")
	require.NoError(t, err)
	service := netip.MustParseAddr("10.0.2.200")
	w.addAddress(w.b.Netlink(), lo, host(service).String())
	require.NoError(t, w.Nodes[1].Routes().Put(kernel.RouteKey{To: host(service)}, kernel.Route{Link: w.b.ID(), Via: address(w.b, false)}))
	for _, protocol := range protocols {
		fate := w.send(probe.Send{From: w.a, To: service, Protocol: protocol, Reply: true})
		require.Equal(t, "delivered to pod/n1-1", outcome(fate.Reply), protocol)
		assert.Equal(t, service, fate.Reply.Src.Addr(), protocol)
	}
}

func TestFailedHandshakeLeavesNothingAtAnUnexpectedReceiver(t *testing.T) {
	w := pooled(t)
	s := probe.Send{From: w.a, To: address(w.b, false), Protocol: probe.TCP}
	require.NoError(t, w.cluster.SetRoutes(w.Routes[2:]))
	assert.Equal(t, "no_route at underlay", outcome(w.send(s)))
	require.NoError(t, w.cluster.SetRoutes(w.Routes))
	assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(s)))
}

// The outer packets are UDP too, and arrive at a node with another destination than the probe's.
func TestTunnelKeepsItsOwnPackets(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	w.tunnel(4789)
	fate := w.send(probe.Send{From: w.a, To: address(w.b, false), Reply: true})
	assert.Equal(t, "delivered to pod/n2-1", outcome(fate))
	assert.Equal(t, "delivered to pod/n1-1", outcome(fate.Reply))
	assert.Greater(t, len(fate.Path[len(fate.Path)-2].Frame), len(fate.Path[0].Frame), "it went through the tunnel")
}

// The server's datagram is sent while the prober waits for one of the same length.
func TestAUsersServerKeepsItsTraffic(t *testing.T) {
	w := pooled(t)
	server := netip.AddrPortFrom(address(w.b, false), 53)
	var listener net.PacketConn
	var client net.Conn
	require.NoError(t, w.b.Do(func() (err error) { listener, err = net.ListenPacket("udp4", server.String()); return err }))
	defer listener.Close()
	require.NoError(t, w.Nodes[1].Do(func() (err error) { client, err = net.Dial("udp4", server.String()); return err }))
	defer client.Close()

	const query = "query"
	var once sync.Once
	w.cluster.OnFrame(func(kernel.Hop) {
		once.Do(func() {
			_, err := client.Write([]byte(query))
			require.NoError(t, err)
		})
	})
	assert.Equal(t, "delivered to pod/n2-1", outcome(w.send(probe.Send{From: w.a, To: server.Addr(), Size: len(query)})))

	require.NoError(t, listener.SetReadDeadline(time.Now().Add(w.Limit)))
	got := make([]byte, 100)
	n, _, err := listener.ReadFrom(got)
	require.NoError(t, err)
	assert.Equal(t, query, string(got[:n]))
}
