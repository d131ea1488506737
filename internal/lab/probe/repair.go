package probe

import (
	"errors"
	"fmt"
	"net/netip"
	"unsafe"

	"golang.org/x/sys/unix"
)

// The queues that TCP_REPAIR_QUEUE selects.
const (
	receiveQueue = 1
	sendQueue    = 2
)

// sequences are the next numbers that an end of a connection sends and expects.
type sequences struct{ send, receive int }

// startAt chooses the sequence number of the SYN.
func (c *conn) startAt(sequence uint32) error {
	return errors.Join(c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_ON), c.set(unix.TCP_REPAIR_QUEUE, sendQueue),
		c.set(unix.TCP_QUEUE_SEQ, int(sequence)), c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_OFF_NO_WP))
}

// suspend takes back what was sent and did not arrive, which the kernel would
// retransmit by the wall clock, during some later probe. That takes closing the
// sockets, without a packet. resume brings them back with the same addresses and
// sequence numbers, so on the wire the connection is the same. An end that was
// reset or lost has no socket to suspend, and so never comes back.
func (f *flow) suspend() error {
	ends := []*end{&f.client, &f.server}
	for _, e := range ends {
		if !e.conn.isOpen() {
			continue
		}
		at, err := e.conn.sequences()
		if err != nil {
			return fmt.Errorf("suspend a connection at %s: %w", e.at.Place(), err)
		}
		e.conn.abandon()
		e.suspended = &at
	}
	// A segment may have arrived though its acknowledgement did not.
	if client, server := f.client.suspended, f.server.suspended; client != nil && server != nil {
		client.send, server.send = server.receive, client.receive
	}
	return nil
}

// sequences leaves the socket in repair mode, and counts only acknowledged bytes as sent.
func (c *conn) sequences() (sequences, error) {
	next := func(queue int) (int, error) {
		if err := errors.Join(c.set(unix.TCP_REPAIR, unix.TCP_REPAIR_ON), c.set(unix.TCP_REPAIR_QUEUE, queue)); err != nil {
			return 0, err
		}
		return unix.GetsockoptInt(c.fd, unix.SOL_TCP, unix.TCP_QUEUE_SEQ)
	}
	receive, err1 := next(receiveQueue)
	written, err2 := next(sendQueue)
	unacknowledged, err3 := unix.IoctlGetInt(c.fd, unix.SIOCOUTQ)
	return sequences{written - unacknowledged, receive}, errors.Join(err1, err2, err3)
}

// resume gives a suspended end its socket back. One that has no address or no
// route just now stays suspended.
func (e *end) resume() (err error) {
	if e.suspended == nil {
		return nil
	}
	if e.conn, err = openTCP(e.at, e.local); err != nil {
		return err
	}
	if err := e.conn.establish(e.peer, e.suspended.send, e.suspended.receive); err != nil {
		e.conn.abandon()
		return err
	}
	e.suspended = nil
	return nil
}

// establish makes the socket established, without a packet.
func (c *conn) establish(peer netip.AddrPort, send, receive int) error {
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
