package yamldoc

import (
	"errors"
	"net"
	"net/netip"
	"reflect"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type placement struct {
	Node string `yaml:"node,required,fixed" help:"Where it runs."`
}

type block struct {
	CIDRs []netip.Prefix `yaml:"cidrs,required" family:"4"`
	Size  uint8          `yaml:"size" min:"8" max:"32"`
}

type pod struct {
	placement
	IP     netip.Addr        `yaml:"ip"`
	Mode   string            `yaml:"mode" enum:"veth|tap"`
	Up     bool              `yaml:"up"`
	Wait   time.Duration     `yaml:"wait"`
	Index  int               `yaml:"index,volatile"`
	Labels map[string]string `yaml:"labels"`
	Block  *block            `yaml:"block"`
	Hidden int               `yaml:"-"`
}

type extra struct {
	Port  uint16           `yaml:"port"`
	MAC   net.HardwareAddr `yaml:"mac"`
	Key   [2]byte          `yaml:"key"`
	Peer  netip.AddrPort   `yaml:"peer"`
	Pools []block          `yaml:"pools"`
	Count count            `yaml:"count"`
	Raw   *Value           `yaml:"raw"`
}

// count is a union: a number, or a list that is counted.
type count struct{ n int }

func (c *count) UnmarshalValue(v *Value) error {
	if v.Kind == Map {
		return errors.New("cannot count a map")
	}
	if c.n = len(v.Items); v.Kind == List {
		return nil
	}
	return Decode(v, &c.n)
}

func (c count) MarshalValue() *Value { return Encode(c.n) }

var podTypes = []reflect.Type{reflect.TypeFor[pod](), reflect.TypeFor[extra]()}

const fullPod = `{node: no, ip: FD00:0::, mode: tap, up: yes, wait: 900s, index: 010, labels: {b: 1, a: x y},
  block: {cidrs: 10.0.0.0/8, size: 0x18}, port: 53, mac: 02:00:00:00:00:0A, key: 0xBEEF,
  peer: 1.2.3.4:5, pools: [{cidrs: [], size: 8}], count: [a, b], raw: {x: [1]}}`

func decodeFull(t testing.TB) (p pod, x extra) {
	t.Helper()
	require.NoError(t, Decode(parse(t, fullPod), &p, &x))
	return p, x
}

func TestDecodeAndEncode(t *testing.T) {
	p, x := decodeFull(t)
	assert.Equal(t, pod{
		placement: placement{"no"}, IP: netip.MustParseAddr("fd00::"), Mode: "tap", Up: true, Wait: 15 * time.Minute, Index: 10,
		Labels: map[string]string{"a": "x y", "b": "1"}, Block: &block{[]netip.Prefix{netip.MustParsePrefix("10.0.0.0/8")}, 24},
	}, p)
	const canonical = `{node: no, ip: "fd00::", mode: tap, up: true, wait: 15m, index: 10, labels: {a: x y, b: "1"}, ` +
		`block: {cidrs: [10.0.0.0/8], size: 24}, port: 53, mac: 02:00:00:00:00:0a, key: beef, ` +
		`peer: 1.2.3.4:5, pools: [{cidrs: [], size: 8}], count: 2, raw: {x: [1]}}`
	assert.Equal(t, canonical, Encode(p, &x).String())
	assert.Equal(t, `{node: "", ip: "", mode: "", up: false, wait: 0s, index: 0, labels: {}, block: null}`, Encode(pod{}).String())
	assert.Equal(t, `{node: "", up: true}`, EncodeSet(pod{Up: true}, extra{}).String())
	assert.Equal(t, `{node: b}`, Encode(placement{}, placement{"b"}, placement{"c"}).String())
	assert.Equal(t, `[1h, 1h30m, 1m30s]`, Encode([]time.Duration{time.Hour, 90 * time.Minute, 90 * time.Second}).String())
}

func TestDecodeKeepsDefaults(t *testing.T) {
	p := pod{Mode: "veth", Index: 7}
	require.NoError(t, Decode(parse(t, "{node: 1, mode: }"), &p))
	assert.Equal(t, pod{placement: placement{"1"}, Mode: "veth", Index: 7}, p)
	require.Error(t, Decode(parse(t, "{node: b, up: maybe}"), &p))
	assert.Equal(t, "1", p.Node, "a failed decode changes nothing")
}

func TestDecodeErrors(t *testing.T) {
	for text, want := range map[string]string{
		"{}":                          `f:1:1: the field "node" is required`,
		"node:":                       `f:1:1: the field "node" is required, and cannot be empty` + commentHint,
		"[a]":                         `f:1:1: want a map, got a list`,
		"ndoe: a":                     `f:1:1: unknown field "ndoe" (did you mean "node"?)`,
		"block: {hidden: 1}":          `f:1:9: unknown field "hidden"; want one of cidrs, size`,
		"block: {size: 8}":            `f:1:8: block: the field "cidrs" is required`,
		"block: {size: 33}":           `f:1:15: size: want a whole number from 8 to 32, got "33"`,
		"block: {size: 7}":            `f:1:15: size: want a whole number from 8 to 32, got "7"`,
		"block: {cidrs: [fd00::/64]}": `f:1:17: cidrs: want an IPv4 CIDR such as 10.0.0.0/24, got "fd00::/64"`,
		"block: {cidrs: {}}":          `f:1:16: cidrs: want a list, got a map`,
		"node: [a]":                   `f:1:7: node: want a single value, got a list`,
		"ip: fe80::1%eth0":            `f:1:5: ip: want an IP address such as 10.0.0.1 or fd00::1, got "fe80::1%eth0"`,
		"mode: vet":                   `f:1:7: mode: want one of veth, tap, got "vet" (did you mean "veth"?)`,
		"up: 2":                       `f:1:5: up: want true or false, got "2"`,
		"wait: 15":                    `f:1:7: wait: want a duration such as 30s, 15m or 2h, got "15"`,
		"wait: -1s":                   `f:1:7: wait: want a duration such as 30s, 15m or 2h, got "-1s"`,
		"index: 1.5":                  `f:1:8: index: want a whole number, got "1.5"`,
		"port: 65536":                 `f:1:7: port: want a whole number from 0 to 65535, got "65536"`,
		"port: -1":                    `f:1:7: port: want a whole number from 0 to 65535, got "-1"`,
		"key: be":                     `f:1:6: key: want 4 hex digits, got "be"`,
		"labels: {a: [1]}":            `f:1:13: a: want a single value, got a list`,
		"peer: x":                     `f:1:7: peer: not an ip:port`,
		"count: {}":                   `f:1:8: count: cannot count a map`,
	} {
		assert.EqualError(t, Decode(parse(t, text), &pod{}, &extra{}), want, text)
	}
}

func TestUpdate(t *testing.T) {
	old, _ := decodeFull(t)
	p := old
	require.NoError(t, Update(parse(t, "{ip: , labels: {a: null, c: 3}, block: {size: 9}}"), &p))
	require.NoError(t, Update(parse(t, "{block: {cidrs: 11.0.0.0/8}}"), &p))
	assert.Equal(t, `{node: no, mode: tap, up: true, wait: 15m, index: 10, labels: {b: "1", c: "3"}, block: {cidrs: [11.0.0.0/8], size: 9}}`, EncodeSet(p).String())
	again, _ := decodeFull(t)
	assert.Equal(t, again, old, "what the two share is untouched")

	require.EqualError(t, Update(parse(t, "node: b"), &p), `f:1:1: the field "node" cannot be changed by an update`)
	require.ErrorContains(t, Update(parse(t, "block: {cidrs: }"), &p), "cannot be empty")
	require.ErrorContains(t, Update(parse(t, "block: {size: 9}"), &pod{}), `"cidrs" is required`)
}

func TestAppendFields(t *testing.T) {
	p, x := decodeFull(t)
	assert.Equal(t, `put node=no ip=fd00:: mode=tap up=true wait=15m labels={a="x y" b=1} block={cidrs=[10.0.0.0/8] size=24} `+
		`port=53 mac=02:00:00:00:00:0a key=beef peer=1.2.3.4:5 pools=[{size=8}] count=2 raw={x: [1]}`,
		string(AppendFields([]byte("put "), p, (*pod)(nil), &x)))

	row, buf := &pod{IP: p.IP, Mode: "tap", Up: true}, make([]byte, 0, 100)
	assert.Zero(t, testing.AllocsPerRun(10, func() { AppendFields(buf, row) }))
}

func BenchmarkAppendFields(b *testing.B) {
	row, buf := &pod{IP: netip.MustParseAddr("10.0.0.1"), Mode: "tap", Up: true}, make([]byte, 0, 100)
	b.Run("direct", func(b *testing.B) {
		for b.Loop() {
			AppendFields(buf, row)
		}
	})
	b.Run("through Encode", func(b *testing.B) {
		for b.Loop() {
			_ = Encode(row).String()
		}
	})
}

func TestPatternAndMatch(t *testing.T) {
	p, x := decodeFull(t)
	full, empty := Encode(p, x), Encode(pod{}, extra{})
	for _, c := range []struct {
		got           *Value
		pattern, diff string
	}{
		{full, "{ip: fd00:0:0::0, wait: 0.25h, port: 0x35, up: on, labels: {b: 1, c: null}, pools: [{size: 8}]}", ""},
		{empty, "{ip: , labels: {}, block: {}, pools: [], mode: ''}", ""},
		{full, "block: {cidrs: 11.0.0.0/8}", "block.cidrs: want [11.0.0.0/8], got [10.0.0.0/8]"},
		{full, "block: {cidrs: []}", "block.cidrs: want [], got [10.0.0.0/8]"},
		{full, "pools: [{size: 0}]", "pools[0].size: want 0, got 8"},
		{full, "labels: {}", `labels: want {}, got {a: x y, b: "1"}`},
		{full, "labels: {c: d}", "labels.c: want d, got nothing"},
		{full, "labels: {a: null}", "labels.a: want null, got x y"},
		{full, "up: false", "up: want false, got true"},
		{empty, "block: {size: 8}", "block: want {size: 8}, got nothing"},
	} {
		want, err := Pattern(parse(t, c.pattern), podTypes...)
		require.NoError(t, err)
		diff, ok := Match(want, c.got)
		assert.Equal(t, c.diff, diff)
		assert.Equal(t, c.diff == "", ok)
	}
	_, err := Pattern(parse(t, "pools: [{szie: 8}]"), podTypes...)
	require.EqualError(t, err, `f:1:10: unknown field "szie" (did you mean "size"?)`)
	_, err = Pattern(parse(t, "ip: 10.0.0"), podTypes...)
	require.ErrorContains(t, err, "f:1:5: ip: want an IP address")
}

func TestSpellingsOfANumber(t *testing.T) {
	for text, want := range map[string]int{"0x1F": 31, "0o17": 15, "0b11": 3, "010": 10, "1_000": 1000, "24.0": 24, "'7'": 7, "-3": -3} {
		var got int
		require.NoError(t, Decode(parse(t, text), &got), text)
		assert.Equal(t, want, got, text)
	}
	for _, text := range []string{"24.5", "1.000", "1,000", "_1", "1e3", "0x"} {
		assert.ErrorContains(t, Decode(parse(t, text), new(int)), "want a whole number", text)
	}
}
