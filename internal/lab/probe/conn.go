package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
)

// conn is a TCP socket.
type conn struct {
	fd int
}

var streamOptions = []option{{unix.SOL_SOCKET, unix.SO_REUSEPORT, 1}, {unix.SOL_TCP, unix.TCP_NODELAY, 1}}

// openTCP returns a socket bound to a port that others may be bound to as well.
func openTCP(at cluster.Endpoint, ipv6 bool, port uint16) (*conn, error) {
	fd, err := at.Socket(family(ipv6), unix.SOCK_STREAM, 0)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", at.Place(), err)
	}
	c := &conn{fd}
	if err = setOptions(fd, streamOptions...); err == nil {
		err = bindPort(fd, ipv6, port)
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
	n, err := unix.IoctlGetInt(c.fd, unix.SIOCOUTQ)
	return err != nil || n > 0
}

// The queues that TCP_REPAIR_QUEUE selects.
const (
	receiveQueue = 1
	sendQueue    = 2
)

// rewind replaces a flow's sockets by ones that never sent what did not arrive.
// The old ones would retransmit it by the wall clock, during some later probe.
func (f *flow) rewind() error {
	clientNext, err1 := f.client.conn.expects()
	serverNext, err2 := f.server.conn.expects()
	f.close()
	if err := errors.Join(err1, err2); err != nil {
		return err
	}
	return errors.Join(f.client.restore(serverNext, clientNext), f.server.restore(clientNext, serverNext))
}

// expects returns the next sequence number to be received.
func (c *conn) expects() (int, error) {
	if err := errors.Join(c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_ON), c.set(unix.TCP_REPAIR_QUEUE, receiveQueue)); err != nil {
		return 0, err
	}
	return unix.GetsockoptInt(c.fd, unix.SOL_TCP, unix.TCP_QUEUE_SEQ)
}

func (e *end) restore(send, receive int) (err error) {
	if e.conn, err = openTCP(e.at, e.peer.Addr().Is6(), e.port); err != nil {
		return err
	}
	return e.conn.resume(e.peer, send, receive)
}

// resume makes the socket established, without a packet.
func (c *conn) resume(peer netip.AddrPort, send, receive int) error {
	const most = 1<<16 - 1
	err := errors.Join(c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_ON),
		c.set(unix.TCP_REPAIR_QUEUE, sendQueue), c.set(unix.TCP_QUEUE_SEQ, send),
		c.set(unix.TCP_REPAIR_QUEUE, receiveQueue), c.set(unix.TCP_QUEUE_SEQ, receive))
	if err != nil {
		return err
	}
	if err := unix.Connect(c.fd, sockaddr(peer)); err != nil {
		return err
	}
	// The fields of struct tcp_repair_window.
	window := [5]uint32{uint32(receive), most, most, most, uint32(receive)}
	return errors.Join(
		unix.SetsockoptTCPRepairOpt(c.fd, unix.SOL_TCP, unix.TCP_REPAIR_OPTIONS,
			[]unix.TCPRepairOpt{{Code: unix.TCPOPT_MAXSEG, Val: most}, {Code: unix.TCPOPT_WINDOW}}),
		unix.SetsockoptString(c.fd, unix.SOL_TCP, unix.TCP_REPAIR_WINDOW, unsafe.String((*byte)(unsafe.Pointer(&window)), unsafe.Sizeof(window))),
		c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_OFF_NO_WP))
}
