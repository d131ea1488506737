package probe

import (
	"errors"
	"fmt"
	"net/netip"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// conn is a TCP socket.
type conn struct {
	fd int
}

var streamOptions = []option{{unix.SOL_SOCKET, unix.SO_REUSEPORT, 1}, {unix.SOL_TCP, unix.TCP_NODELAY, 1}}

// openTCP returns a socket bound to a port that others may be bound to as well.
func openTCP(at cluster.Endpoint, local netip.AddrPort) (*conn, error) {
	fd, err := at.Socket(family(local.Addr().Is6()), unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.Place(), err)
	}
	c := &conn{fd}
	if err = setOptions(fd, streamOptions...); err == nil {
		err = bind(fd, local)
	}
	if err != nil {
		c.abandon()
		return nil, fmt.Errorf("%s: %w", at.Place(), err)
	}
	return c, nil
}

func (c *conn) isOpen() bool { return c != nil && c.fd >= 0 }

func (c *conn) set(name, value int) error { return setOptions(c.fd, option{unix.SOL_TCP, name, value}) }

// abandon closes the socket in repair mode, in which it sends neither FIN nor
// reset and leaves no timer behind.
func (c *conn) abandon() {
	if c.isOpen() {
		_ = c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_ON)
		_ = unix.Close(c.fd)
		c.fd = -1
	}
}

// abort closes the socket with a reset, which leaves no timer behind either.
func (c *conn) abort() error {
	err := errors.Join(unix.SetsockoptLinger(c.fd, unix.SOL_SOCKET, unix.SO_LINGER, &unix.Linger{Onoff: 1}), unix.Close(c.fd))
	c.fd = -1
	return err
}

// transient reports an error that says no more than the trace will.
func transient(err error) bool {
	var errno unix.Errno
	return errors.As(err, &errno) && (errno == unix.EAGAIN || errno == unix.ECONNRESET || errno == unix.EPIPE || refusals[errno] != "")
}

// write sends what fits, and returns how much that was.
func (c *conn) write(data []byte) (int, error) {
	if len(data) == 0 {
		return 0, nil
	}
	n, err := unix.SendmsgN(c.fd, data, nil, nil, unix.MSG_NOSIGNAL)
	if transient(err) {
		return 0, nil
	}
	return n, err
}

// read returns what is waiting, and acknowledges it now rather than from a timer,
// which would fire in the middle of a later probe.
func (c *conn) read(buffer []byte) ([]byte, error) {
	if !c.isOpen() {
		return nil, nil
	}
	n, err := unix.Read(c.fd, buffer)
	if transient(err) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return buffer[:n], c.set(unix.TCP_QUICKACK, 1)
}

func (c *conn) unacknowledged() bool {
	if !c.isOpen() {
		return false
	}
	n, err := unix.IoctlGetInt(c.fd, unix.SIOCOUTQ)
	return err != nil || n > 0
}

// established is false once a reset has ended the connection.
func (c *conn) established() bool {
	// The state is the first byte of struct tcp_info.
	state, err := unix.GetsockoptByte(c.fd, unix.SOL_TCP, unix.TCP_INFO)
	return err == nil && state == unix.BPF_TCP_ESTABLISHED
}

func (c *conn) localAddress() (netip.AddrPort, error) {
	local, err := unix.Getsockname(c.fd)
	return addrPort(local), err
}
