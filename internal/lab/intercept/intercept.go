// Package intercept stops an unmodified program, and its children, at each system call
// that reads or writes the kernel's network state, and lets a gate decide what follows.
//
// It uses seccomp user notification. It sees netlink that is sent by sendto, sendmsg or
// sendmmsg, and the bpf calls on the elements of a map. It does not see netlink that is
// sent by write or io_uring, ioctl, setsockopt, or the calls of a 32-bit program.
package intercept

import "syscall"

// The tables that are reached through netlink.
const (
	Routes    = "routes"
	Neighbors = "neighbors" // FDB entries too
	Links     = "links"
	Addresses = "addresses"
	Netfilter = "netfilter" // nftables and ipset
	Conntrack = "conntrack"
	Rules     = "rules"
	XFRM      = "xfrm"
	TC        = "tc"
)

// Operation is one system call. A call with several messages is named after its first write.
type Operation struct {
	// Table is one of the constants above or, with BPFMap, the kernel's name of a map.
	Table        string
	BPFMap       bool
	Read, Delete bool
	// Key names the row. It is empty for a listing.
	Key string
	// Detail is short, and meant for people.
	Detail string
}

// Verdict is what becomes of an Operation. With the zero Verdict, the call goes ahead.
type Verdict struct {
	// Errno makes the call fail, with no effect.
	Errno syscall.Errno
	// Apply makes the call take effect before it reports Errno, as if the reply were lost.
	Apply bool
}
