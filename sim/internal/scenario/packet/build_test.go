package packet

import (
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

type world struct{ sim.World }

func (world) Resolve(addr sim.Address, family int) (netip.Addr, error) {
	pair, ok := map[sim.Address][2]string{
		"internet": {"198.51.100.1", "2001:db8:ffff::1"},
		"node/a":   {"198.18.0.1", "2001:db8::1"},
		"pod/web":  {"10.0.0.2", "fd00::2"},
	}[addr]
	if !ok {
		return netip.Addr{}, fmt.Errorf("no %s", addr)
	}
	return netip.ParseAddr(pair[family/6])
}

// testLayers adds a stand-in for the layer that IPsec brings.
func testLayers() []sim.Layer {
	type esp struct {
		From sim.Address `yaml:"from"`
	}
	return With(Layers(), []sim.Layer{
		sim.NewLayer("esp", protoESP, func(c sim.LayerContext, _ esp) ([]byte, error) {
			clear(c.Inner)
			return append([]byte{0, 0, 0, 1, 0, 0, 0, 2}, c.Inner...), nil
		}),
	})
}

func parse(text string) (*Spec, error) {
	docs, err := yamldoc.Parse("f", []byte(text))
	if err != nil {
		return nil, err
	}
	return Parse(docs[0], testLayers(), sim.Settings{})
}

func build(t testing.TB, text string) *Packet {
	t.Helper()
	spec, err := parse(text)
	require.NoError(t, err)
	p, err := spec.Build(world{}, "a")
	require.NoError(t, err)
	return p
}

func frameOf(p *Packet) []byte {
	return slices.Concat(make([]byte, 12), []byte{byte(p.EtherType >> 8), byte(p.EtherType)}, p.Data)
}

func TestBuild(t *testing.T) {
	for _, c := range []struct{ text, line, inner string }{
		{"[ipv4, udp]", "198.51.100.1 > 198.18.0.1 ttl 64, udp 40000 > 9000, 50 bytes", "198.51.100.1 198.18.0.1 udp 9000"},
		{"[ipv6: {src: fd00::, dst: pod/web, ttl: 0}, tcp: {port: 80}]", "fd00:: > fd00::2 ttl 0, tcp 40000 > 80 syn, 74 bytes", "fd00:: fd00::2 tcp 80"},
		{"[ipv6, icmp: {size: 0}]", "2001:db8:ffff::1 > 2001:db8::1 ttl 64, icmp type 128 code 0, 62 bytes", "2001:db8:ffff::1 2001:db8::1 icmp 0"},
		{"[ipv4, icmp: {type: 3, code: 4}, ipv4: {dst: pod/web}, udp]", "198.51.100.1 > 198.18.0.1 ttl 64, icmp type 3 code 4, 78 bytes", "198.51.100.1 198.18.0.1 icmp 0"},
		{"[ipv4, esp, ipv4: {dst: pod/web}, udp: {port: 53}]", "198.51.100.1 > 198.18.0.1 ttl 64, esp spi 1 seq 2, 78 bytes", "198.51.100.1 10.0.0.2 udp 53"},
		{"[ipv6: {src: 1::}, srh: {segments: [2::, 3::], left: 1}, ipv4: {length: 1}, udp, raw: '']",
			"1:: > 2:: ttl 64, srh left 1, 198.51.100.1 > 198.18.0.1 ttl 64, udp 40000 > 9000, 122 bytes", "198.51.100.1 198.18.0.1 udp 9000"},
		{"[ipv6: {src: 1::}, srh: {segments: [2::, 3::], left: 1}, tcp: {flags: [ack, fin]}]", "1:: > 2:: ttl 64, srh left 1, tcp 40000 > 9000 fin ack, 114 bytes", "1:: 3:: tcp 9000"},
		{"[ipv4: {offset: 1}, udp]", "198.51.100.1 > 198.18.0.1 ttl 64, fragment, 50 bytes", "198.51.100.1 198.18.0.1  0"},
		{"[ipv4: {next: udp}, raw: 0001 0002 0008 0000]", "198.51.100.1 > 198.18.0.1 ttl 64, udp 1 > 2, 42 bytes", "198.51.100.1 198.18.0.1 udp 2"},
		{"[ipv6: {src: 1::, next: hop-by-hop, length: 0}, raw: 2c00 05ff 0000 0000 1100 0001 0000 0000, udp: {length: 1}]",
			"1:: > 2001:db8::1 ttl 64, options, fragment, udp 40000 > 9000, 86 bytes", "1:: 2001:db8::1 udp 9000"},
		{"[ipv4, raw: 0000 0000 0000 0000]", "198.51.100.1 > 198.18.0.1 ttl 64, protocol 59, 42 bytes", "198.51.100.1 198.18.0.1  0"},
		{"[raw: 4500]", "malformed, 16 bytes", "invalid IP invalid IP  0"},
	} {
		p := build(t, c.text)
		assert.Equal(t, c.line, Describe(frameOf(p)), c.text)
		assert.Equal(t, c.inner, fmt.Sprintf("%s %s %s %d", p.Src, p.Dst, p.Protocol, p.Port), c.text)
	}
}

func TestGivenFieldsAreKept(t *testing.T) {
	for text, want := range map[string]string{
		`[ipv4: {src: 1.1.1.1, dst: 2.2.2.2, ttl: 1, ecn: ect0, dscp: 1, next: 0xfd, id: 5, dontFragment: true, length: 3, checksum: 0xbad},
		  udp: {srcPort: 0, port: 1, length: 2, checksum: 0, size: 1}]`: "45060003 00054000 01fd0bad 01010101 02020202 00000001 00020000 6e",
		"[ipv6: {src: ::1, dst: ::2, ecn: ect1, flowLabel: 7, length: 9, next: icmp}]": "60100007 00093a40 00000000000000000000000000000001 00000000000000000000000000000002",
	} {
		assert.Equal(t, strings.ReplaceAll(want, " ", ""), hex.EncodeToString(build(t, text).Data))
	}
}

func be16(data []byte, at int) uint16 { return binary.BigEndian.Uint16(data[at:]) }

// sum is the internet checksum's sum, which is 0xffff over what is intact.
func sum(parts ...[]byte) (total int) {
	for i, b := range slices.Concat(parts...) {
		total += int(b) << (8 * (1 - i%2))
	}
	for total > 0xffff {
		total = total&0xffff + total>>16
	}
	return total
}

func TestChecksumsAndLengths(t *testing.T) {
	for _, transport := range []string{"udp: {size: 3}", "tcp", "icmp"} {
		d := build(t, "[ipv4, "+transport+"]").Data
		assert.Len(t, d, int(be16(d, 2)))
		assert.Equal(t, 0xffff, sum(d[:20]))
		pseudo := slices.Concat(d[12:20], []byte{0, d[9], 0, byte(len(d) - 20)})
		if transport == "icmp" {
			pseudo = nil
		}
		assert.Equal(t, 0xffff, sum(pseudo, d[20:]), transport)

		d = build(t, "[ipv6, srh: {segments: [2::, 3::], left: 1}, "+transport+"]").Data
		assert.Len(t, d, 40+int(be16(d, 4)))
		assert.Equal(t, 0xffff, sum(d[8:24], d[48:64], []byte{0, d[40], 0, byte(len(d) - 80)}, d[80:]), transport)
	}
	// A payload equal to the checksum of zeros brings the checksum to zero.
	zeros := build(t, "[ipv6, udp, raw: '0000']").Data
	d := build(t, fmt.Sprintf("[ipv6, udp, raw: %04x]", be16(zeros, 46))).Data
	assert.EqualValues(t, 0xffff, be16(d, 46))
}

func TestAddresses(t *testing.T) {
	spec, err := parse("- ipv6: {src: internet, dst: sid/db}\n- srh: {segments: [1::, pod/x]}\n- esp: {from: node/b}")
	require.NoError(t, err)
	at := func(line, column int) yamldoc.Pos { return yamldoc.Pos{File: "f", Line: line, Column: column} }
	assert.Equal(t, []Ref{{"sid/db", at(1, 30)}, {"pod/x", at(2, 25)}, {"node/b", at(3, 15)}}, spec.Addresses())
}

func TestErrors(t *testing.T) {
	for text, want := range map[string]string{
		"ipv4: {}":                         "f:1:1: packet: want a list of layers",
		"[]":                               "f:1:1: packet: want at least one layer",
		strings.Repeat("- ipv4\n", 33):     "f:1:1: packet: more than the limit of 32 layers",
		"[udp]":                            "f:1:2: a packet starts with ipv4",
		"[raw: 00]":                        "f:1:2: a packet starts with ipv4",
		"[ipv4, upd]":                      `f:1:8: unknown layer "upd" (did you mean "udp"?)`,
		"[ipv4, {}]":                       "f:1:8: want a layer such as",
		"- ipv4:\n  ttl: 1":                `f:2:3: "ttl" is beside "ipv4"; indent it`,
		"[ipv4: {tll: 1}]":                 `f:1:9: unknown field "tll" (did you mean "ttl"?)`,
		"[ipv4: {next: upd}]":              `f:1:15: next: unknown protocol "upd" (did you mean "udp"?)`,
		"[ipv4: {next: 256}]":              "f:1:15: next: a protocol number is from 0 to 255",
		"[ipv4: {dst: fd00::1}]":           "f:1:14: want an IPv4 address",
		"[ipv6, srh: {segments: 1.1.1.1}]": "f:1:24: want an IPv6 address",
		"[ipv4: {dst: 10.0.0.0/8}]":        "f:1:14: want an IP address, internet, or a name",
		"[ipv6, destination: {options: [{type: 0, value: 01}]}]": "f:1:8: destination: serialize IPv6 options: a TLV of type 0 cannot hold 1 bytes",
		"[ipv6, hop-by-hop: {options: [{value: 01}]}]":           "type",
		"[ipv4, raw: abc]":                "f:1:13: want pairs of hex digits",
		"[ipv4, ipv4: {dst: pod/x}]":      "f:1:8: ipv4: no pod/x",
		"[ipv4, udp: {size: 65527}]":      "f:1:2: ipv4: 65555 bytes are more than",
		"[ipv4, udp: {size: 1}, raw: 00]": "f:1:8: udp: size cannot be given",
		"[raw: 45, udp]":                  "f:1:11: udp: its checksum needs an ipv4 or ipv6 layer",
	} {
		spec, err := parse(text)
		if err == nil {
			_, err = spec.Build(world{}, "a")
		}
		assert.ErrorContains(t, err, want, text)
	}
}

func TestSchema(t *testing.T) {
	s := Schema(testLayers())
	layers := s.Items.AnyOf[0].Properties
	assert.Len(t, layers, len(testLayers()))
	assert.Contains(t, layers["srh"].Properties, "segments")
	assert.Equal(t, json.Number("255"), layers["ipv4"].Properties["ttl"].Maximum)
}
