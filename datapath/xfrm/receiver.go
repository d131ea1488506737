package xfrm

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/ipheader"
	"github.com/netchurn/netchurn/kernel"
)

// receiverBuffer holds a whole TCP window between two pumps.
const receiverBuffer = 32 << 20

// receiver is how arriving ESP reaches the user-space engine. Its raw sockets read a packet
// where kernel XFRM would get it, so the kernel itself has checked the outer header, and
// reassembled fragments.
type receiver struct {
	ipv4, ipv6 int
	buffer     [1 << 16]byte
	control    [64]byte
	outer      ipheader.Header
}

// arrival is an ESP packet, with what the engine needs of its outer header.
type arrival struct {
	mark datapath.Mark
	// dst is the zero Addr for IPv6, which no state has.
	dst       netip.Addr
	congested bool
	esp       []byte
}

// openReceiver returns a receiver that is not yet listening.
func openReceiver(m kernel.Machine) (*receiver, error) {
	r := &receiver{ipv4: -1, ipv6: -1}
	err := m.Do(func() (err error) {
		for family, fd := range map[int]*int{unix.AF_INET: &r.ipv4, unix.AF_INET6: &r.ipv6} {
			if *fd, err = unix.Socket(family, unix.SOCK_RAW|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, unix.IPPROTO_ESP); err != nil {
				return err
			}
		}
		return nil
	})
	if err == nil {
		err = errors.Join(r.set(unix.SO_RCVMARK, 1), r.set(unix.SO_RCVBUFFORCE, receiverBuffer), r.listen(false))
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open a socket for ESP: %w", err), r.close())
	}
	return r, nil
}

func (r *receiver) set(option, value int) error {
	return errors.Join(unix.SetsockoptInt(r.ipv4, unix.SOL_SOCKET, option, value), unix.SetsockoptInt(r.ipv6, unix.SOL_SOCKET, option, value))
}

// listen turns the sockets on or off. Bound to the loopback, they are as good as closed to a link's packets.
func (r *receiver) listen(on bool) error {
	const anyLink, loopback = 0, 1
	if on {
		return r.set(unix.SO_BINDTOIFINDEX, anyLink)
	}
	return r.set(unix.SO_BINDTOIFINDEX, loopback)
}

func (r *receiver) close() error { return closeOpen(r.ipv4, r.ipv6) }

func closeOpen(fds ...int) (err error) {
	for _, fd := range fds {
		if fd >= 0 {
			err = errors.Join(err, unix.Close(fd))
		}
	}
	return err
}

// drain hands over every waiting packet. Each is valid only during its call.
func (r *receiver) drain(handle func(arrival) error) error {
	for _, fd := range []int{r.ipv4, r.ipv6} {
		for {
			a, err := r.read(fd)
			if errors.Is(err, unix.EAGAIN) {
				break
			} else if err != nil {
				return fmt.Errorf("read ESP: %w", err)
			}
			if err := handle(a); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *receiver) read(fd int) (a arrival, err error) {
	n, controlLen, _, _, err := unix.Recvmsg(fd, r.buffer[:], r.control[:], 0)
	if err != nil {
		return a, err
	}
	_, mark, _, err := unix.ParseOneSocketControlMessage(r.control[:controlLen])
	if err != nil {
		return a, err
	}
	a.mark, a.esp = datapath.Mark(binary.NativeEndian.Uint32(mark)), r.buffer[:n]
	// Only IPv4's raw sockets give the header.
	if fd == r.ipv4 && r.outer.Decode(a.esp, false) {
		a.dst, _ = netip.AddrFromSlice(r.outer.Dst)
		a.congested, a.esp = r.outer.Class&ipheader.ECNMask == ipheader.ECNCongested, a.esp[4*int(r.outer.V4.IHL):]
	}
	return a, nil
}
