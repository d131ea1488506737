package intercept

import (
	"bytes"
	"encoding/binary"
	"iter"
	"net/netip"
	"strings"

	"golang.org/x/sys/unix"
)

var native = binary.NativeEndian

// data is memory of another program, which may be malformed. Whatever lies beyond its end
// reads as zero or as empty. Its parts share its storage.
type data []byte

func (d data) from(offset int) data { return d[min(offset, len(d)):] }

// field returns a copy that has the full size.
func (d data) field(offset, size int) data {
	field := make(data, size)
	copy(field, d.from(offset))
	return field
}

func (d data) u8(offset int) uint8    { return d.field(offset, 1)[0] }
func (d data) u16(offset int) uint16  { return native.Uint16(d.field(offset, 2)) }
func (d data) u32(offset int) uint32  { return native.Uint32(d.field(offset, 4)) }
func (d data) u64(offset int) uint64  { return native.Uint64(d.field(offset, 8)) }
func (d data) be16(offset int) uint16 { return binary.BigEndian.Uint16(d.field(offset, 2)) }
func (d data) be32(offset int) uint32 { return binary.BigEndian.Uint32(d.field(offset, 4)) }

// text reads a C string.
func (d data) text() string {
	text, _, _ := bytes.Cut(d, []byte{0})
	return string(text)
}

// ip reads an address of a family. An absent one is the unspecified address.
func (d data) ip(family uint8) netip.Addr {
	if family == unix.AF_INET6 {
		return netip.AddrFrom16([16]byte(d.field(0, 16)))
	}
	return netip.AddrFrom4([4]byte(d.field(0, 4)))
}

// address reads an address whose length tells its family, and is empty if there is none.
func (d data) address() string {
	if address, ok := netip.AddrFromSlice(d); ok {
		return address.Unmap().String()
	}
	return ""
}

func align(length int) int { return (length + 3) &^ 3 }

// attributes yields the type and the value of each netlink attribute.
func (d data) attributes() iter.Seq2[uint16, data] {
	return func(yield func(uint16, data) bool) {
		for rest := d; ; rest = rest.from(align(int(rest.u16(0)))) {
			length, kind := int(rest.u16(0)), rest.u16(2)&^(unix.NLA_F_NESTED|unix.NLA_F_NET_BYTEORDER)
			if length < unix.SizeofNlAttr || length > len(rest) || !yield(kind, rest[unix.SizeofNlAttr:length]) {
				return
			}
		}
	}
}

// attribute returns nil for one that is absent. Of several, the last counts, as in the kernel.
func (d data) attribute(wanted uint16) (found data) {
	for kind, value := range d.attributes() {
		if kind == wanted {
			found = value
		}
	}
	return found
}

// message is a netlink message.
type message struct {
	kind, flags uint16
	sequence    uint32
	body        data
}

func (d data) messages() (all []message) {
	for {
		length := int(d.u32(0))
		if length < unix.SizeofNlMsghdr || length > len(d) {
			return all
		}
		all = append(all, message{d.u16(4), d.u16(6), d.u32(8), d[unix.SizeofNlMsghdr:length]})
		d = d.from(align(length))
	}
}

func (m message) isDump() bool { return m.flags&unix.NLM_F_DUMP != 0 }

// words joins those that are not empty.
func words(all ...string) string { return strings.Join(strings.Fields(strings.Join(all, " ")), " ") }

// labelled is empty if the value is.
func labelled(label, value string) string {
	if value == "" {
		return ""
	}
	return label + " " + value
}
