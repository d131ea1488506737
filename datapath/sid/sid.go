// Package sid defines the layout of a uSID (uFMT 48+16), and of the outer source
// address that goes with it:
//
//	SID     block (48) | node (16) | function (4) | argument (12) | zero (48)
//	source  block (48) | node (16) | zero (16)                    | tenant tag (48)
//
// Numbers come in as int and are checked before they are narrowed.
package sid

import (
	"encoding/binary"
	"errors"
	"fmt"
	"net/netip"
)

// The limits of the fields. Nodes and arguments start at 1.
const (
	BlockBits   = 48
	LocatorBits = 64
	MaxNode     = 0xDFFF
	MaxArgument = 0xFFF
	MaxTag      = 1<<48 - 1
)

// EndDT46 is the function that decapsulates either family into a tenant's table.
const EndDT46 = 0xE

// ErrInvalid is wrapped by every error of this package.
var ErrInvalid = errors.New("invalid")

// DefaultBlock returns the block of the built-in SRv6 system, 2001:db8:ff01::/48.
func DefaultBlock() netip.Prefix { return netip.MustParsePrefix("2001:db8:ff01::/48") }

// CheckBlock accepts an IPv6 /48 with no host bits.
func CheckBlock(block netip.Prefix) error {
	if !block.Addr().Is6() || block.Addr().Is4In6() || block.Bits() != BlockBits || block != block.Masked() {
		return fmt.Errorf("%w block %s: want an IPv6 /%d", ErrInvalid, block, BlockBits)
	}
	return nil
}

// CheckNode accepts 1 to MaxNode.
func CheckNode(node int) error { return checkRange("node ID", node, MaxNode) }

// CheckArgument accepts 1 to MaxArgument.
func CheckArgument(argument int) error { return checkRange("argument", argument, MaxArgument) }

// CheckTag accepts what fits in 48 bits. Zero stands for no tag.
func CheckTag(tag uint64) error {
	if tag > MaxTag {
		return fmt.Errorf("%w tenant tag %#x: want at most 48 bits", ErrInvalid, tag)
	}
	return nil
}

func checkRange(field string, value, limit int) error {
	if value < 1 || value > limit {
		return fmt.Errorf("%w %s %d: want 1 to %d", ErrInvalid, field, value, limit)
	}
	return nil
}

// SID is the fields of an address.
type SID struct {
	Block    netip.Prefix
	Node     uint16
	Function uint8
	Argument uint16
}

// New returns the End.DT46 SID of an argument on a node.
func New(block netip.Prefix, node, argument int) (netip.Addr, error) {
	if err := errors.Join(CheckBlock(block), CheckNode(node), CheckArgument(argument)); err != nil {
		return netip.Addr{}, err
	}
	return SID{Block: block, Node: uint16(node), Function: EndDT46, Argument: uint16(argument)}.Addr(), nil
}

// Addr packs the fields without checking them.
func (s SID) Addr() netip.Addr {
	b := s.Block.Addr().As16()
	binary.BigEndian.PutUint16(b[6:], s.Node)
	binary.BigEndian.PutUint16(b[8:], uint16(s.Function)<<12|s.Argument&MaxArgument)
	return netip.AddrFrom16(b)
}

// Split reads the fields of any IPv6 address without checking them.
func Split(addr netip.Addr) SID {
	b := addr.As16()
	return SID{
		Block:    netip.PrefixFrom(netip.AddrFrom16(b), BlockBits).Masked(),
		Node:     binary.BigEndian.Uint16(b[6:]),
		Function: b[8] >> 4,
		Argument: binary.BigEndian.Uint16(b[8:]) & MaxArgument,
	}
}

// Locator returns the /64 that holds a node's SIDs and outer sources.
func Locator(block netip.Prefix, node int) (netip.Prefix, error) {
	addr, err := Source(block, node, 0)
	if err != nil {
		return netip.Prefix{}, err
	}
	return netip.PrefixFrom(addr, LocatorBits), nil
}

// Source returns the outer source address of a tenant's packets from a node.
func Source(block netip.Prefix, node int, tag uint64) (netip.Addr, error) {
	if err := errors.Join(CheckBlock(block), CheckNode(node), CheckTag(tag)); err != nil {
		return netip.Addr{}, err
	}
	b := SID{Block: block, Node: uint16(node)}.Addr().As16()
	binary.BigEndian.PutUint64(b[8:], tag)
	return netip.AddrFrom16(b), nil
}

// Tag returns the tenant tag in an outer source address.
func Tag(source netip.Addr) uint64 {
	b := source.As16()
	return binary.BigEndian.Uint64(b[8:]) & MaxTag
}
