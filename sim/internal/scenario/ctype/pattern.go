// Package ctype converts between YAML and the bytes of C values, by their BTF.
// Like the BPF objects, it is for little-endian machines.
package ctype

import (
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Env knows what is not known until a scenario runs.
type Env interface {
	Resolve(addr sim.Address, family int) (netip.Addr, error)
	// Ifindex finds uplink, or the node's end of a pod's link.
	Ifindex(link string) (int, error)
}

// Pattern is a value of which some fields were given.
type Pattern struct {
	Source *yamldoc.Value
	bits   Bits
	late   []late
	// Addresses are those that fields give by name.
	Addresses []sim.Address
}

// late is a field that names an address or an interface.
type late struct {
	offset int
	bytes  func(Env) ([]byte, error)
}

// Bits is a pattern with every name resolved. What was not given is zero.
type Bits struct {
	Data []byte
	mask []byte
}

// Literal returns the value's bytes, unless they depend on a name.
func (p *Pattern) Literal() (data []byte, ok bool) { return p.bits.Data, len(p.late) == 0 }

// Resolve fills in the names.
func (p *Pattern) Resolve(env Env) (Bits, error) {
	b := Bits{slices.Clone(p.bits.Data), slices.Clone(p.bits.mask)}
	for _, field := range p.late {
		data, err := field.bytes(env)
		if err != nil {
			return b, err
		}
		b.setBytes(field.offset, data)
	}
	return b, nil
}

// Matches compares the fields that were given. The zero Bits matches anything.
func (b Bits) Matches(data []byte) bool {
	for i, mask := range b.mask {
		if mask == 0 {
			continue
		}
		if i >= len(data) || data[i]&mask != b.Data[i] {
			return false
		}
	}
	return true
}

func (b Bits) setBytes(offset int, data []byte) {
	for i, value := range data {
		b.Data[offset+i], b.mask[offset+i] = value, 0xff
	}
}

// Over returns a copy of old with the fields that were given replaced.
func (b Bits) Over(old []byte) []byte {
	data := slices.Clone(old)
	for i, mask := range b.mask {
		data[i] = data[i]&^mask | b.Data[i]
	}
	return data
}
