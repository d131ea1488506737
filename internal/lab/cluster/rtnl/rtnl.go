// Package rtnl sends NETLINK_ROUTE requests in batches. A batch costs two system
// calls, where a netlink.Handle makes several and a large buffer per request.
package rtnl

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/vishvananda/netlink/nl"
	"golang.org/x/sys/unix"
)

// maxBatch keeps a batch, and the errors that it may cause, within the default
// socket buffers.
const maxBatch = 128

// Request is one change to a namespace.
type Request struct {
	what        string
	kind, flags uint16
	parts       []nl.NetlinkRequestData
	harmless    []unix.Errno
}

func request(what string, kind, flags uint16, parts ...nl.NetlinkRequestData) Request {
	return Request{what: what, kind: kind, flags: flags, parts: parts}
}

// IsIPv6 reports whether the request is about an IPv6 address, route or neighbour.
func (r Request) IsIPv6() bool { return r.parts[0].Serialize()[0] == unix.AF_INET6 }

func (r Request) ignoring(errs ...unix.Errno) Request {
	r.harmless = errs
	return r
}

func (r Request) appendTo(b []byte, seq int) []byte {
	start := len(b)
	b = append(b, make([]byte, unix.NLMSG_HDRLEN)...)
	for _, part := range r.parts {
		b = append(b, part.Serialize()...)
	}
	binary.NativeEndian.PutUint32(b[start:], uint32(len(b)-start))
	binary.NativeEndian.PutUint16(b[start+4:], r.kind)
	binary.NativeEndian.PutUint16(b[start+6:], r.flags|unix.NLM_F_REQUEST)
	binary.NativeEndian.PutUint32(b[start+8:], uint32(seq))
	return b
}

// Conn is a socket in one namespace.
type Conn struct {
	fd int
}

// Open connects to the calling thread's namespace.
func Open() (*Conn, error) {
	fd, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC|unix.SOCK_NONBLOCK, unix.NETLINK_ROUTE)
	if err != nil {
		return nil, fmt.Errorf("open a netlink socket: %w", err)
	}
	// An error then holds the kernel's reason, in place of the request's body.
	for _, option := range []int{unix.NETLINK_EXT_ACK, unix.NETLINK_CAP_ACK} {
		if err := unix.SetsockoptInt(fd, unix.SOL_NETLINK, option, 1); err != nil {
			return nil, errors.Join(fmt.Errorf("open a netlink socket: %w", err), unix.Close(fd))
		}
	}
	return &Conn{fd}, nil
}

// FD is for ioctls and socket options that concern the namespace.
func (c *Conn) FD() int { return c.fd }

func (c *Conn) Close() error { return unix.Close(c.fd) }

// Do carries out the requests in order, and returns the first error. A failure
// does not stop the requests behind it.
func (c *Conn) Do(requests ...Request) error {
	for batch := range slices.Chunk(requests, maxBatch) {
		if err := c.exchange(batch, func([]byte) {}); err != nil {
			return err
		}
	}
	return nil
}

// exchange needs no acknowledgements: the kernel has done the work, and queued
// any error, by the time the write returns. answer gets the first bytes of each
// other reply.
func (c *Conn) exchange(batch []Request, answer func(body []byte)) error {
	out := make([]byte, 0, 96*len(batch))
	for seq, r := range batch {
		out = r.appendTo(out, seq)
	}
	if _, err := unix.Write(c.fd, out); err != nil {
		return fmt.Errorf("%s: %w", batch[0].what, err)
	}
	var first error
	in := make([]byte, 256)
	for {
		n, err := unix.Read(c.fd, in)
		if err == unix.EAGAIN {
			return first
		}
		if err != nil {
			return fmt.Errorf("%s: read the answer: %w", batch[0].what, err)
		}
		body := in[unix.NLMSG_HDRLEN:n]
		if binary.NativeEndian.Uint16(in[4:]) != unix.NLMSG_ERROR {
			answer(body)
			continue
		}
		r := batch[binary.NativeEndian.Uint32(in[8:])]
		errno := unix.Errno(-int32(binary.NativeEndian.Uint32(body)))
		if first == nil && !slices.Contains(r.harmless, errno) {
			first = fmt.Errorf("%s: %w", r.what, withReason(errno, body[unix.SizeofNlMsgerr:]))
		}
	}
}

func withReason(errno unix.Errno, attributes []byte) error {
	parsed, _ := nl.ParseRouteAttrAsMap(attributes)
	if reason, ok := parsed[unix.NLMSGERR_ATTR_MSG]; ok {
		return fmt.Errorf("%w: %s", errno, unix.ByteSliceToString(reason.Value))
	}
	return errno
}

func u32(kind, value int) *nl.RtAttr { return nl.NewRtAttr(kind, nl.Uint32Attr(uint32(value))) }

func text(kind int, value string) *nl.RtAttr { return nl.NewRtAttr(kind, nl.ZeroTerminated(value)) }

func nest(kind int, children ...nl.NetlinkRequestData) *nl.RtAttr {
	attr := nl.NewRtAttr(kind, nil)
	for _, child := range children {
		attr.AddChild(child)
	}
	return attr
}

const (
	create  = unix.NLM_F_CREATE | unix.NLM_F_EXCL
	replace = unix.NLM_F_CREATE | unix.NLM_F_REPLACE
)
