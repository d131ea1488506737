package intercept

import (
	"slices"

	"golang.org/x/sys/unix"
)

// send is a call that sends netlink to the kernel.
type send struct {
	socket    uint32
	protocol  int
	datagrams []data
}

func decodeSend(from *caller, number int32, args [6]uint64) (call, Operation) {
	s := &send{socket: uint32(args[0])}
	socket := from.borrow(s.socket)
	if domain, _ := unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_DOMAIN); domain != unix.AF_NETLINK {
		return nil, Operation{}
	}
	s.protocol, _ = unix.GetsockoptInt(socket, unix.SOL_SOCKET, unix.SO_PROTOCOL)
	s.datagrams = readDatagrams(from, number, args)
	operation, ok := describe(s.protocol, s.requests(), socketLinks(socket))
	if !ok {
		return nil, Operation{}
	}
	return s, operation
}

// requests returns the messages on which the kernel acts.
func (s *send) requests() (all []message) {
	for _, datagram := range s.datagrams {
		all = append(all, datagram.messages()...)
	}
	return slices.DeleteFunc(all, func(m message) bool { return m.flags&unix.NLM_F_REQUEST == 0 })
}

// describe names a call after its first write or, failing that, its first read.
func describe(protocol int, requests []message, links linkNames) (first Operation, found bool) {
	for i, m := range requests {
		var o Operation
		switch {
		case protocol == unix.NETLINK_ROUTE:
			o = describeRouting(m, links)
		case protocol == unix.NETLINK_XFRM:
			o = describeXFRM(m)
		case protocol == unix.NETLINK_NETFILTER && m.kind == unix.NFNL_MSG_BATCH_BEGIN:
			o = describeBatch(requests[i+1:])
		case protocol == unix.NETLINK_NETFILTER:
			o = describeNetfilter(m)
		}
		switch {
		case o.Table == "":
		case !o.Read:
			return o, true
		case !found:
			first, found = o, true
		}
	}
	return first, found
}

// readDatagrams leaves out those that are addressed to another program.
func readDatagrams(from *caller, number int32, args [6]uint64) (datagrams []data) {
	toKernel := func(address, length uint64) bool {
		const portOffset = 4
		return uint32(length) == 0 || from.read(address, unix.SizeofSockaddrNetlink).u32(portOffset) == 0
	}
	// These describe struct msghdr and struct mmsghdr. maxVector is UIO_MAXIOV.
	const nameOffset, nameLengthOffset, vectorOffset, vectorLengthOffset, stride, maxVector = 0, 8, 16, 24, 64, 1024
	count := uint64(1)
	switch number {
	case unix.SYS_SENDTO:
		if !toKernel(args[4], args[5]) {
			return nil
		}
		return []data{from.read(args[1], args[2])}
	case unix.SYS_SENDMMSG:
		count = min(uint64(uint32(args[2])), maxVector)
	}
	room := uint64(maxRead)
	for i := range count {
		header := from.read(args[1]+i*stride, unix.SizeofMsghdr)
		if !toKernel(header.u64(nameOffset), header.u64(nameLengthOffset)) {
			continue
		}
		var datagram data
		vector := from.read(header.u64(vectorOffset), min(header.u64(vectorLengthOffset), maxVector)*unix.SizeofIovec)
		for ; len(vector) > 0; vector = vector.from(unix.SizeofIovec) {
			size := vector.u64(8)
			part := from.read(vector.u64(0), min(size, room))
			if uint64(len(part)) != size {
				return datagrams // The kernel stops here too.
			}
			datagram, room = append(datagram, part...), room-size
		}
		datagrams = append(datagrams, datagram)
	}
	return datagrams
}

// apply sends on the caller's own socket, which decides the network namespace.
func (s *send) apply(from *caller) {
	sequences := map[uint32]bool{}
	for _, m := range s.requests() {
		if s.protocol == unix.NETLINK_ROUTE && !translateRouting(from, m) {
			return
		}
		sequences[m.sequence] = true
	}
	socket := from.borrow(s.socket)
	for _, datagram := range s.datagrams {
		if unix.Sendto(socket, datagram, unix.MSG_DONTWAIT, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}) != nil {
			break
		}
	}
	// The kernel has answered by now. The caller would take those answers for its next request's.
	const sequenceOffset = 8
	for header := make(data, unix.SizeofNlMsghdr); ; {
		if _, _, err := unix.Recvfrom(socket, header, unix.MSG_DONTWAIT|unix.MSG_PEEK); err != nil || !sequences[header.u32(sequenceOffset)] {
			return
		}
		_, _, _ = unix.Recvfrom(socket, header, unix.MSG_DONTWAIT)
	}
}
