package xfrm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"

	"github.com/google/gopacket/layers"
	"github.com/vishvananda/netlink"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/probing"
	"github.com/netchurn/netchurn/kernel"
)

const (
	tapName = "esp0"
	// tapQueue holds a whole TCP window between two pumps.
	tapQueue = 8192

	macLen        = 6
	ethernetLen   = 14
	ipv4HeaderLen = 20
)

// tap gives the user-space engine the packets that are marked for encryption, with the
// mark in their source MAC, and takes those that it has opened.
type tap struct {
	machine kernel.Machine
	fd, raw int
	index   int
	mac     net.HardwareAddr
	frame   [ethernetLen + kernel.UplinkMTU]byte
	// read is the packet in frame.
	read packet
}

func openTap(m kernel.Machine) (*tap, error) {
	t := &tap{machine: m, fd: -1, raw: -1, mac: net.HardwareAddr{0x02, 0, 0, 0, 0x0e, 0x50}}
	for _, step := range []func() error{t.create, t.configure, t.attach, t.route} {
		if err := step(); err != nil {
			return nil, errors.Join(fmt.Errorf("set up %s: %w", tapName, err), t.close())
		}
	}
	return t, nil
}

func (t *tap) create() error {
	return t.machine.Do(func() (err error) {
		if t.raw, err = unix.Socket(unix.AF_INET, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW); err != nil {
			return fmt.Errorf("open a raw socket: %w", err)
		}
		if t.fd, err = unix.Open("/dev/net/tun", unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0); err != nil {
			return fmt.Errorf("open /dev/net/tun: %w", err)
		}
		request, err := unix.NewIfreq(tapName)
		if err != nil {
			return err
		}
		request.SetUint16(unix.IFF_TAP | unix.IFF_NO_PI)
		if err := unix.IoctlIfreq(t.fd, unix.TUNSETIFF, request); err != nil {
			return fmt.Errorf("make the tap: %w", err)
		}
		// A persistent tap goes with its namespace, which is far cheaper than at close.
		return unix.IoctlSetInt(t.fd, unix.TUNSETPERSIST, 1)
	})
}

func (t *tap) configure() error {
	h := t.machine.Netlink()
	link, err := h.LinkByName(tapName)
	if err != nil {
		return err
	}
	t.index = link.Attrs().Index
	// With no queueing discipline, a packet is readable once it has been sent.
	direct := &netlink.GenericQdisc{
		QdiscType: "noqueue", QdiscAttrs: netlink.QdiscAttrs{LinkIndex: t.index, Parent: netlink.HANDLE_ROOT},
	}
	const noLinkLocal = 1 // IN6_ADDR_GEN_MODE_NONE
	return errors.Join(
		h.LinkSetHardwareAddr(link, t.mac), h.LinkSetARPOff(link), h.LinkSetTxQLen(link, tapQueue), h.LinkSetGroup(link, probing.LinkGroup),
		h.LinkSetIP6AddrGenMode(link, noLinkLocal), h.QdiscReplace(direct), h.LinkSetUp(link))
}

func (t *tap) close() error { return closeOpen(t.fd, t.raw) }

// drain hands over every waiting packet. Each is valid only during its call.
func (t *tap) drain(handle func(datapath.Mark, *packet) error) error {
	for {
		n, err := unix.Read(t.fd, t.frame[:])
		if errors.Is(err, unix.EAGAIN) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("read %s: %w", tapName, err)
		}
		if t.read.decode(t.frame[min(n, ethernetLen):n]) {
			if err := handle(datapath.Mark(binary.NativeEndian.Uint32(t.frame[macLen:])), &t.read); err != nil {
				return err
			}
		}
	}
}

// deliver gives the datapath an opened packet, which ESP announced as being of a protocol.
func (t *tap) deliver(protocol layers.IPProtocol, data []byte) error {
	var etherType uint16 = unix.ETH_P_IP
	if protocol == layers.IPProtocolIPv6 {
		etherType = unix.ETH_P_IPV6
	}
	if _, err := unix.Write(t.fd, slices.Concat[[]byte](t.mac, t.mac, binary.BigEndian.AppendUint16(nil, etherType), data)); err != nil {
		return fmt.Errorf("write %s: %w", tapName, err)
	}
	return nil
}

// bypass routes a packet as if there were no tap.
func (t *tap) bypass(mark datapath.Mark, p *packet) error {
	family := unix.AF_INET6
	if !p.ipv6 {
		family = unix.AF_INET
	}
	return t.machine.Do(func() error {
		fd, err := unix.Socket(family, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.IPPROTO_RAW)
		if err != nil {
			return fmt.Errorf("open a raw socket: %w", err)
		}
		defer unix.Close(fd)
		if err := unix.SetsockoptInt(fd, unix.SOL_SOCKET, unix.SO_MARK, int(mark|bypassMark)); err != nil {
			return fmt.Errorf("mark a raw socket: %w", err)
		}
		return sendRaw(fd, p.data, p.dst())
	})
}

// sendRaw routes a whole IP packet.
func sendRaw(fd int, data []byte, dst netip.Addr) error {
	var to unix.Sockaddr = &unix.SockaddrInet6{Addr: dst.As16()}
	if dst.Is4() {
		to = &unix.SockaddrInet4{Addr: dst.As4()}
	}
	// ENOBUFS is a drop on the way out, which whoever dropped it reports.
	if err := unix.Sendto(fd, data, 0, to); err != nil && !errors.Is(err, unix.ENOBUFS) {
		return fmt.Errorf("send to %s: %w", dst, err)
	}
	return nil
}
