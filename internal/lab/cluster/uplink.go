package cluster

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"runtime"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster/rtnl"
	"github.com/netchurn/netchurn/kernel"
)

// The internet's addresses.
var (
	InternetIP   = netip.MustParseAddr("198.51.100.1")
	InternetIPv6 = netip.MustParseAddr("2001:db8:ffff::1")
)

// Every default route leads to one of these, which no interface holds.
var (
	gatewayIP   = netip.MustParseAddr("169.254.1.1")
	gatewayIPv6 = netip.MustParseAddr("fe80::1")
)

var anchorIP = netip.MustParseAddr("169.254.1.2")

// macOf is the MAC that bpf/probe/switch.h expects behind a port, or of the gateway for 0.
func macOf(index int) net.HardwareAddr {
	return binary.BigEndian.AppendUint32([]byte{2, 0}, uint32(index))
}

const defaultMetric = 4096

// defaultRoute yields to one in the routes table.
func defaultRoute(index int, gateway netip.Addr) rtnl.Route {
	return rtnl.Route{To: netip.PrefixFrom(gateway, 0).Masked(), Index: index, Via: gateway, Metric: defaultMetric}
}

func useGateway(index int, gateway netip.Addr, mac net.HardwareAddr) []rtnl.Request {
	return []rtnl.Request{rtnl.PutGateway(index, gateway, mac), rtnl.PutRoute(defaultRoute(index, gateway))}
}

// uplink is a veth from a machine, or the internet, to a port of the underlay.
type uplink struct {
	ns    *namespace
	iface kernel.Interface
	port  int
	mtu   int
	cut   bool
	// arp means that the link uses ARP and neighbour discovery.
	arp bool
}

func (u *underlay) connect(ns *namespace) (*uplink, error) {
	c := ns.cluster
	port, index := c.nextIndex(), c.nextIndex()
	l := &uplink{ns: ns, iface: kernel.Interface{Index: index, Name: kernel.Uplink, MAC: macOf(port), PeerMAC: macOf(0)}, port: port, mtu: kernel.UplinkMTU}
	near := rtnl.End{Index: port, Name: fmt.Sprint("port", port), MAC: l.iface.PeerMAC, MTU: kernel.UplinkMTU}
	far := rtnl.End{Index: index, Name: kernel.Uplink, MAC: l.iface.MAC, MTU: kernel.UplinkMTU}
	programs := &c.tracer.objects
	err := u.ns.apply(rtnl.AddVeth(near, far, ns.FD()), rtnl.Silence(port), rtnl.AddClsact(port),
		rtnl.PutFilter(port, rtnl.Ingress, programs.PortIngress.FD(), ns.id),
		rtnl.PutFilter(port, rtnl.Egress, programs.PortEgress.FD(), ns.id), rtnl.Up(port))
	if err != nil {
		return nil, err
	}
	if err := l.finishChecksums(); err != nil {
		return nil, err
	}
	return l, l.raise(rtnl.Silence(index), rtnl.AddClsact(index))
}

// raise carries out the requests, sets the uplink up with its anchor and default
// routes, and returns once both ends can send.
func (l *uplink) raise(first ...rtnl.Request) error {
	index := l.iface.Index
	err := l.ns.conn.AwaitRunning(index, l.possible(slices.Concat(first, []rtnl.Request{rtnl.Up(index), rtnl.AddAnchor(index, anchorIP)},
		useGateway(index, gatewayIP, l.iface.PeerMAC), useGateway(index, gatewayIPv6, l.iface.PeerMAC)))...)
	if err != nil {
		return err
	}
	return l.ns.cluster.underlay.ns.conn.AwaitRunning(l.port)
}

// possible leaves out the requests for IPv6 if outside code has switched that off on the link.
func (l *uplink) possible(requests []rtnl.Request) []rtnl.Request {
	if !l.arp || len(requests) == 0 {
		return requests
	}
	var disabled []byte
	// A link with a small MTU has no such setting, and no IPv6.
	err := l.ns.Do(func() (err error) {
		disabled, err = os.ReadFile("/proc/sys/net/ipv6/conf/" + l.iface.Name + "/disable_ipv6")
		return err
	})
	if errors.Is(err, os.ErrNotExist) || string(disabled) == "1\n" {
		return slices.DeleteFunc(requests, rtnl.Request.IsIPv6)
	}
	return requests
}

// finishChecksums turns checksum and segmentation offload off. Frames then cross
// the underlay as they would a wire, and the receiver verifies them.
func (l *uplink) finishChecksums() error {
	if err := l.ns.ethtool(l.iface.Name, unix.ETHTOOL_STXCSUM, 0); err != nil {
		return fmt.Errorf("turn checksum offload off: %w", err)
	}
	return nil
}

// AcceptXDPFrames lets the uplink send with XDP_TX. A veth loses such frames
// unless its peer polls, which it does with GRO on.
func (m *Machine) AcceptXDPFrames() error {
	m.Taint()
	if err := m.cluster.underlay.ns.ethtool(fmt.Sprint("port", m.uplink.port), unix.ETHTOOL_SGRO, 1); err != nil {
		return fmt.Errorf("turn GRO on: %w", err)
	}
	return nil
}

func (n *namespace) ethtool(name string, command, data uint32) error {
	value := struct{ command, data uint32 }{command, data}
	request := struct {
		name [unix.IFNAMSIZ]byte
		data unsafe.Pointer
		_    [16]byte
	}{data: unsafe.Pointer(&value)}
	copy(request.name[:], name)
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(n.conn.FD()), unix.SIOCETHTOOL, uintptr(unsafe.Pointer(&request)))
	runtime.KeepAlive(&value)
	if errno != 0 {
		return errno
	}
	return nil
}

// forgetPaths drops learnt path MTUs, which hang off the default routes.
func (l *uplink) forgetPaths() error {
	v4, v6 := defaultRoute(l.iface.Index, gatewayIP), defaultRoute(l.iface.Index, gatewayIPv6)
	return l.ns.apply(l.possible([]rtnl.Request{rtnl.DeleteRoute(v4), rtnl.PutRoute(v4), rtnl.DeleteRoute(v6), rtnl.PutRoute(v6)})...)
}

type internet struct {
	*namespace
	uplink *uplink
}

func (*internet) Place() string                { return kernel.Internet }
func (*internet) Addrs() (ip, ipv6 netip.Addr) { return InternetIP, InternetIPv6 }

func (c *Cluster) buildInternet() error {
	ns, err := c.newNamespace(hostSettings)
	if err != nil {
		return err
	}
	c.internet = &internet{namespace: ns}
	ns.owner = c.internet
	l, err := c.underlay.connect(ns)
	if err != nil {
		return err
	}
	c.internet.uplink = l
	if err := ns.apply(append(rtnl.AddAddress(l.iface.Index, InternetIP), rtnl.AddAddress(l.iface.Index, InternetIPv6)...)...); err != nil {
		return err
	}
	if err := c.underlay.plug(l, false); err != nil {
		return err
	}
	return c.syncUnderlay()
}
