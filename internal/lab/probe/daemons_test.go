package probe_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/probe"
	"github.com/netchurn/netchurn/kernel"
)

// daemon plays an agent that talks to the other nodes in one family.
type daemon struct {
	at            *cluster.Machine
	session       net.Conn
	gossip, pings net.PacketConn
	peers         []netip.Addr
}

// newDaemon opens a TCP session with a live peer. It calls the other peers in vain.
func (w *world) newDaemon(at, live *cluster.Machine, ipv6 bool, peers ...netip.Addr) *daemon {
	d := &daemon{at: at, peers: append(peers, address(live, ipv6))}
	server := netip.AddrPortFrom(address(live, ipv6), 179).String()
	var listener net.Listener
	require.NoError(w, live.Do(func() (err error) { listener, err = net.Listen("tcp", server); return err }))
	require.NoError(w, at.Do(func() error {
		var errs [3]error
		own := address(at, ipv6)
		d.session, errs[0] = net.Dial("tcp", server)
		d.gossip, errs[1] = net.ListenPacket("udp", netip.AddrPortFrom(own, 7946).String())
		d.pings, errs[2] = net.ListenPacket(map[bool]string{false: "ip4:1", true: "ip6:58"}[ipv6], own.String())
		return errors.Join(errs[:]...)
	}))
	w.Cleanup(func() {
		assert.NoError(w, errors.Join(d.session.Close(), d.gossip.Close(), d.pings.Close(), listener.Close()))
	})
	return d
}

// speak writes to the session, and sends each peer a SYN, a datagram and an echo request.
func (d *daemon) speak() error {
	_, err := d.session.Write([]byte{0})
	for _, peer := range d.peers {
		family, closed, echo := unix.AF_INET6, unix.Sockaddr(&unix.SockaddrInet6{Addr: peer.As16(), Port: 4240}), []byte{128, 0, 0, 0, 0, 0, 0, 0}
		if peer.Is4() {
			family, closed, echo = unix.AF_INET, &unix.SockaddrInet4{Addr: peer.As4(), Port: 4240}, []byte{8, 0, 0xf7, 0xff, 0, 0, 0, 0}
		}
		fd, socketErr := d.at.Socket(family, unix.SOCK_STREAM, 0)
		if socketErr != nil {
			return socketErr
		}
		if connectErr := unix.Connect(fd, closed); !errors.Is(connectErr, unix.EINPROGRESS) {
			err = errors.Join(err, connectErr)
		}
		_, gossipErr := d.gossip.WriteTo([]byte("alive"), &net.UDPAddr{IP: peer.AsSlice(), Port: 7947})
		_, pingErr := d.pings.WriteTo(echo, &net.IPAddr{IP: peer.AsSlice()})
		err = errors.Join(err, gossipErr, pingErr, unix.Close(fd))
	}
	return err
}

// sendAmidTalk has the daemons speak while the probe is sent, and again once its first frame is seen.
func (w *world) sendAmidTalk(s probe.Send, daemons []*daemon) *kernel.Fate {
	speak := func() {
		for _, d := range daemons {
			assert.NoError(w, d.speak())
		}
	}
	var talking sync.WaitGroup
	defer talking.Wait()
	talking.Go(speak)
	once := sync.OnceFunc(speak)
	w.cluster.OnFrame(func(kernel.Hop) { once() })
	defer w.cluster.OnFrame(nil)
	return w.send(s)
}

func TestDaemonsTalkChangesNoFate(t *testing.T) {
	w := newWorld(t, cluster.Options{})
	n1, n2, cut, gone := w.Nodes[0], w.Nodes[1], w.addNode("n3", 3), w.addNode("n4", 4)
	w.tunnel(4790)
	var daemons []*daemon
	for _, ipv6 := range []bool{false, true} {
		daemons = append(daemons, w.newDaemon(n1, n2, ipv6, address(cut, ipv6), address(gone, ipv6)), w.newDaemon(n2, n1, ipv6))
		// Between the nodes, a probe for port 81 has neither of its ports and neither of its addresses.
		for _, protocol := range []string{probe.UDP, probe.TCP} {
			w.firewall(n1, ipv6, fmt.Sprintf("-t nat -A PREROUTING -p %s --dport 81 -j DNAT --to %s", protocol, netip.AddrPortFrom(address(n2, ipv6), 8080)))
		}
		w.firewall(n1, ipv6, "-t nat -A POSTROUTING -m conntrack --ctstate DNAT -j MASQUERADE --random-fully")
	}
	require.NoError(t, cut.SetCut(true))

	var sends []probe.Send
	eachKind(func(protocol string, ipv6 bool, _ string) {
		translated, unheard := between(w.a, w.vmB, protocol, ipv6), between(n2, n1, protocol, ipv6)
		translated.Port, unheard.Receivers = 81, nil
		sends = append(sends, translated, unheard, between(w.a, w.b, protocol, ipv6), between(w.vmA, w.vmB, protocol, ipv6),
			between(n1, n2, protocol, ipv6), between(n1, cut, protocol, ipv6))
	})
	describe := func(f *kernel.Fate) string {
		return fmt.Sprintf("%s by %s; reply %s by %s", outcome(f), path(f), outcome(f.Reply), path(f.Reply))
	}
	quiet := make([]string, len(sends))
	for i := range sends {
		sends[i].Reply, sends[i].Often = true, true
		quiet[i] = describe(w.send(sends[i]))
	}

	for _, m := range w.cluster.Machines() {
		m.RunDaemons()
	}
	require.NoError(t, w.cluster.RemoveMachine(gone))
	for range 10 {
		for i, s := range sends {
			require.Equal(t, quiet[i], describe(w.sendAmidTalk(s, daemons)), "%s from %s to %s, port %d", s.Protocol, s.From.Place(), s.To, s.Port)
		}
	}
}

// tunnel carries IPv4 between the pods a and b in VXLAN. It needs no ARP and has no IPv6, so it carries nothing else.
func (w *world) tunnel(port int) {
	mac := func(i int) net.HardwareAddr { return net.HardwareAddr{2, 9, 0, 0, 0, byte(i)} }
	for i, m := range w.Nodes[:2] {
		h, far := m.Netlink(), net.IP{10, 9, 0, byte(2 - i)}
		tunnel := &netlink.Vxlan{LinkAttrs: netlink.LinkAttrs{Name: "vx", HardwareAddr: mac(i)}, VxlanId: 1, Port: port, Group: address(w.Nodes[1-i], false).AsSlice()}
		require.NoError(w, h.LinkAdd(tunnel))
		require.NoError(w, m.Do(func() error { return os.WriteFile("/proc/sys/net/ipv6/conf/vx/disable_ipv6", []byte("1"), 0) }))
		require.NoError(w, h.LinkSetUp(tunnel))
		w.addAddress(h, tunnel, fmt.Sprintf("10.9.0.%d/24", i+1))
		require.NoError(w, h.NeighSet(&netlink.Neigh{LinkIndex: tunnel.Index, State: netlink.NUD_PERMANENT, IP: far, HardwareAddr: mac(1 - i)}))
		require.NoError(w, h.RouteAdd(&netlink.Route{
			Dst: netlink.NewIPNet(address(w.Pods[1-i][0], false).AsSlice()), Gw: far, Flags: unix.RTNH_F_ONLINK, LinkIndex: tunnel.Index,
		}))
	}
}
