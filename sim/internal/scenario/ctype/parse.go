package ctype

import (
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"math/big"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/cilium/ebpf/btf"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// Constants are names that any integer may be given by.
type Constants map[string]*big.Int

// AddEnum adds the values of an enum.
func (c Constants) AddEnum(enum *btf.Enum) {
	for _, v := range enum.Values {
		if c[v.Name] = new(big.Int).SetUint64(v.Value); enum.Signed {
			c[v.Name].SetInt64(int64(v.Value))
		}
	}
}

type parser struct {
	*Pattern
	constants Constants
}

// Parse reads a value of type t. name is for messages.
func Parse(name string, v *yamldoc.Value, t btf.Type, constants Constants) (*Pattern, error) {
	f := newField(name, t, 0)
	p := parser{&Pattern{Source: v, bits: Bits{make([]byte, f.size()), make([]byte, f.size())}}, constants}
	return p.Pattern, p.value(v, f)
}

func (p parser) value(v *yamldoc.Value, f field) error {
	_, isStruct := f.members()
	_, isArray := f.typ.(*btf.Array)
	switch {
	case v.Kind == yamldoc.Map && isStruct:
		return p.members(v, f.named())
	case v.Kind == yamldoc.List && isArray:
		return p.elements(v, f)
	case v.Kind == yamldoc.Scalar && (p.text(v.Text, f) || p.number(v.Text, f) || f.whole() && p.bytes(v, f)):
		return nil
	}
	return v.Errorf("%s: want %s, got %s", f.name, f.wanted(), v.Describe())
}

func names(fields []field) (names []string) {
	for _, f := range fields {
		names = append(names, f.name)
	}
	return names
}

func (p parser) members(v *yamldoc.Value, members []field) error {
	known := names(members)
	for _, e := range v.Entries {
		i := slices.Index(known, e.Key)
		if i < 0 {
			return e.Errorf("%s", yamldoc.Unknown("field", e.Key, known))
		}
		if err := p.value(e.Value, members[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p parser) elements(v *yamldoc.Value, f field) error {
	elements := f.elements()
	if len(v.Items) > len(elements) {
		return v.Errorf("%s: want at most %d items, got %d", f.name, len(elements), len(v.Items))
	}
	for i, item := range v.Items {
		if err := p.value(item, elements[i]); err != nil {
			return err
		}
	}
	return nil
}

func (p parser) text(text string, f field) bool {
	if !f.isText() || len(text) > f.size() {
		return false
	}
	p.bits.setBytes(f.offset/8, append([]byte(text), make([]byte, f.size()-len(text))...))
	return true
}

func (p parser) number(text string, f field) bool {
	if _, ok := f.integer(); !ok {
		return false
	}
	own := Constants{"false": big.NewInt(0), "true": big.NewInt(1)}
	constants := p.constants
	if enum, ok := f.typ.(*btf.Enum); ok {
		own.AddEnum(enum)
		constants = nil
	}
	n := own[text]
	if n == nil {
		n = constants[text]
	}
	if base := 10; n == nil {
		// As elsewhere in a scenario, a leading zero does not mean octal.
		if strings.HasPrefix(strings.ToLower(text), "0x") {
			base = 0
		}
		n, _ = new(big.Int).SetString(text, base)
	}
	if low, high := f.bounds(); n == nil || n.Cmp(low) < 0 || n.Cmp(high) > 0 {
		return false
	}
	f.set(p.bits.Data, n)
	f.set(p.bits.mask, big.NewInt(-1))
	return true
}

func (f field) bounds() (low, high *big.Int) {
	low, high = new(big.Int), powerOfTwo(f.width)
	if signed, _ := f.integer(); signed {
		low.Neg(high.Rsh(high, 1))
	}
	return low, high.Sub(high, big.NewInt(1))
}

// bytes reads what fits any type of the right size.
func (p parser) bytes(v *yamldoc.Value, f field) bool {
	if data := literal(v.Text, f); len(data) == f.size() {
		p.bits.setBytes(f.offset/8, data)
		return true
	}
	lookup := p.lookupOf(v.Text, f)
	if lookup != nil {
		p.late = append(p.late, late{f.offset / 8, lookup})
	}
	return lookup != nil
}

func literal(text string, f field) []byte {
	if addr, err := netip.ParseAddr(text); err == nil {
		return addr.AsSlice()
	}
	if prefix, err := netip.ParsePrefix(text); err == nil {
		// The key of an LPM trie.
		if _, isStruct := f.typ.(*btf.Struct); isStruct || f.isBytes() {
			return append(binary.LittleEndian.AppendUint32(nil, uint32(prefix.Bits())), prefix.Addr().AsSlice()...)
		}
	}
	if mac, err := net.ParseMAC(text); err == nil && len(mac) == macSize {
		return mac
	}
	if data, err := hex.DecodeString(strings.Join(strings.Fields(strings.TrimPrefix(text, "0x")), "")); err == nil && f.isBytes() {
		return data
	}
	return nil
}

const macSize = 6

func (p parser) lookupOf(text string, f field) func(Env) ([]byte, error) {
	kind, name, _ := strings.Cut(text, "/")
	family := map[int]int{net.IPv4len: 4, net.IPv6len: 6}[f.size()]
	switch _, isInteger := f.integer(); {
	case kind == "ifindex" && name != "" && isInteger && f.size() >= 2:
		return func(env Env) ([]byte, error) {
			index, err := env.Ifindex(name)
			data := make([]byte, f.size())
			field{width: f.width, bigEndian: f.bigEndian}.set(data, big.NewInt(int64(index)))
			return data, err
		}
	case family != 0 && (text == "internet" || name != "" && (kind == "pod" || kind == "node")):
		p.Addresses = append(p.Addresses, sim.Address(text))
		return func(env Env) ([]byte, error) {
			addr, err := env.Resolve(sim.Address(text), family)
			return addr.AsSlice(), err
		}
	}
	return nil
}

func (f field) wanted() string {
	var text string
	switch t := f.typ.(type) {
	case *btf.Struct, *btf.Union:
		text = "a map with any of " + strings.Join(names(f.named()), ", ")
	case *btf.Enum:
		var values []string
		for _, v := range t.Values {
			values = append(values, v.Name)
		}
		return "a number or one of " + strings.Join(values, ", ")
	case *btf.Array:
		if f.isText() {
			return fmt.Sprintf("text of at most %d bytes", f.size())
		}
		if text = fmt.Sprintf("a list of at most %d items", t.Nelems); f.isBytes() {
			text += fmt.Sprintf(", or %d hex digits", 2*f.size())
		}
	case *btf.Int, *btf.Pointer:
		low, high := f.bounds()
		text = fmt.Sprintf("a whole number from %d to %d", low, high)
	default:
		return fmt.Sprintf("nothing, since a %T cannot be given", t)
	}
	return text + map[int]string{net.IPv4len: ", or an IPv4 address", macSize: ", or a MAC address", net.IPv6len: ", or an IPv6 address"}[f.size()]
}
