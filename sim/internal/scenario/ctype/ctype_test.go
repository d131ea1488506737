package ctype_test

import (
	"encoding/hex"
	"math/big"
	"net/netip"
	"testing"

	"github.com/cilium/ebpf/btf"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/ctype"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

var (
	u8   = &btf.Int{Name: "unsigned char", Size: 1}
	u16  = &btf.Int{Size: 2}
	u32  = &btf.Int{Size: 4}
	s16  = &btf.Int{Size: 2, Encoding: btf.Signed}
	be16 = &btf.Volatile{Type: &btf.Typedef{Name: "port_t", Type: &btf.Typedef{Name: "__be16", Type: u16}}}
	be32 = &btf.Typedef{Name: "__be32", Type: u32}
	name = &btf.Array{Type: &btf.Int{Name: "char", Size: 1, Encoding: btf.Signed}, Nelems: 4}
	mode = &btf.Enum{Size: 1, Values: []btf.EnumValue{{Name: "OFF"}, {Name: "ON", Value: 7}}}
	bits = &btf.Struct{Size: 2, Members: []btf.Member{
		{Name: "low", Type: u16, BitfieldSize: 3},
		{Name: "high", Type: s16, Offset: 3, BitfieldSize: 13},
	}}
	nested = &btf.Struct{Size: 8, Members: []btf.Member{
		{Name: "bits", Type: bits},
		{Name: "port", Type: be16, Offset: 16},
		{Offset: 32, Type: &btf.Union{Size: 4, Members: []btf.Member{
			{Name: "halves", Type: &btf.Array{Type: u16, Nelems: 2}}, {Name: "ip", Type: be32},
		}}},
	}}
)

type env struct{}

func (env) Ifindex(string) (int, error) { return 0x102, nil }

func (env) Resolve(_ sim.Address, family int) (netip.Addr, error) {
	return netip.ParseAddr(map[int]string{4: "10.0.0.9", 6: "fd00::9"}[family])
}

func parse(t require.TestingT, typ btf.Type, text string) (ctype.Bits, error) {
	docs, err := yamldoc.Parse("f", []byte("v: "+text))
	require.NoError(t, err)
	pattern, err := ctype.Parse("v", docs[0].Get("v"), typ, ctype.Constants{"SLOT": big.NewInt(5)})
	if err != nil {
		return ctype.Bits{}, err
	}
	return pattern.Resolve(env{})
}

func TestParse(t *testing.T) {
	for _, c := range []struct {
		typ         btf.Type
		text, bytes string
	}{
		{u16, "258", "0201"}, {be16, "258", "0102"}, {u16, "010", "0a00"}, {u16, "0x10", "1000"}, {s16, "-2", "feff"},
		{u8, "true", "01"}, {u8, "SLOT", "05"}, {mode, "ON", "07"}, {name, "ab", "61620000"},
		{u32, "10.0.0.1", "0a000001"}, {be32, "pod/x", "0a000009"}, {u32, "ifindex/x", "02010000"},
		{ctype.Untyped(16), "node/x", "fd000000000000000000000000000009"},
		{ctype.Untyped(6), "02:00:00:00:00:01", "020000000001"}, {ctype.Untyped(3), "aa bb cc", "aabbcc"},
		{ctype.Untyped(20), "fd00::/8", "08000000fd000000000000000000000000000000"},
		{bits, "{low: 5, high: -1}", "fdff"},
		{nested, "{port: 1, halves: [2]}", "0000000102000000"},
	} {
		got, err := parse(t, c.typ, c.text)
		require.NoError(t, err, c.text)
		assert.Equal(t, c.bytes, hex.EncodeToString(got.Data), c.text)
	}
}

func TestParseRefuses(t *testing.T) {
	for _, c := range []struct {
		typ           btf.Type
		text, message string
	}{
		{u8, "256", "from 0 to 255"}, {s16, "32768", "from -32768 to 32767"}, {u16, "10.0.0.1", "from 0 to 65535"},
		{u32, "fd00::1", "or an IPv4 address"}, {u32, "null", "got nothing"}, {mode, "SLOT", "one of OFF, ON"},
		{name, "abcde", "at most 4 bytes"}, {bits, "{low: 8}", "f:1:10: low: want a whole number from 0 to 7"},
		{nested, "{halves: [1, 2, 3]}", "at most 2 items"}, {nested, "1", "any of bits, port, halves, ip"},
	} {
		_, err := parse(t, c.typ, c.text)
		assert.ErrorContains(t, err, c.message)
	}
}

func TestOnlyGivenFieldsMatch(t *testing.T) {
	low, err := parse(t, bits, "{low: 5}")
	require.NoError(t, err)
	assert.True(t, low.Matches([]byte{0xfd, 0x12}))
	assert.False(t, low.Matches([]byte{0xfc, 0x12}))
	assert.Equal(t, []byte{0xfd, 0x12}, low.Over([]byte{0xfa, 0x12}))
}

func TestFormatIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		typ := rapid.SampledFrom([]btf.Type{nested, mode, s16, ctype.Untyped(6), ctype.Untyped(16), ctype.Untyped(5)}).Draw(t, "type")
		size, _ := btf.Sizeof(typ)
		data := rapid.SliceOfN(rapid.Byte(), size, size).Draw(t, "data")
		got, err := parse(t, typ, ctype.Format(typ, data).String())
		require.NoError(t, err)
		require.Equal(t, data, got.Data)
	})
}

func TestTotal(t *testing.T) {
	assert.Equal(t, []byte{4, 1}, ctype.Total(u16, []byte{250, 0}, [][]byte{{255, 0}, {250, 0}, {255, 0}}))
	assert.Equal(t, []byte{0, 0, 0, 3, 3, 0, 0, 0}, ctype.Total(nested, make([]byte, 8), [][]byte{{3: 1, 4: 1, 7: 0}, {3: 2, 4: 2, 7: 0}}),
		"a union is added once")
}
