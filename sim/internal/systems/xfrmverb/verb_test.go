package xfrmverb_test

import (
	"encoding/hex"
	"fmt"
	"testing"

	"github.com/google/gopacket/layers"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath/wire"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/simtest"
)

const key = "000102030405060708090a0b0c0d0e0f10111213"

// sentESP returns the ESP that node a sent for a packet.
func sentESP(t *testing.T, fate *kernel.Fate) *wire.ESP {
	for _, hop := range fate.Path {
		if hop.Place == "node/a" && hop.Point == kernel.Sent {
			esp, ok := wire.Decode(hop.Frame[14:])[1].(*wire.ESP)
			require.True(t, ok, "the packet left in the clear")
			return esp
		}
	}
	require.FailNow(t, "the packet did not leave", "%+v", fate)
	return nil
}

// Each direction passes the point at which the low half of the sequence number wraps.
func TestGuestExtendedSequenceNumbersBothWays(t *testing.T) {
	testenv.Require(t, "esp")
	const last = 7<<32 + 0xfffffffe
	c := simtest.Start(t, "nodes: [a], datapath: false")
	c.Do("create: pod/web, node: a")
	c.Do(`xfrm: node/a, states: [
		{src: internet, dst: node/a, spi: 1, key: %[1]s, esn: true, seq: %[2]d}, {src: node/a, dst: internet, spi: 2, key: %[1]s, esn: true, seq: %[2]d}],
		policies: [{dir: fwd, src: 192.0.2.0/24, esp: {src: internet, dst: node/a}}, {dir: out, dst: 192.0.2.0/24, esp: {src: node/a, dst: internet}}]`, key, last)

	inject := func(options, expect string) {
		c.Do("inject: node/a, packet: [ipv4, esp: {spi: 1, key: %s, %s}, ipv4: {src: 192.0.2.1, dst: pod/web}, udp], expect: %s", key, options, expect)
	}
	material, _ := hex.DecodeString(key)
	espKey, err := wire.NewESPKey(material)
	require.NoError(t, err)
	for seq := uint64(last + 1); seq <= last+3; seq++ {
		inject(fmt.Sprint("esn: true, seq: ", seq), "{delivered: pod/web}")

		esp := sentESP(t, c.Send("pod/web", "192.0.2.1"))
		assert.Equal(t, uint32(seq), esp.Seq)
		_, err := esp.Open(espKey)
		require.ErrorIs(t, err, wire.ErrESPAuth, "without the high half")
		esp.Extended, esp.SeqHigh = true, uint32(seq>>32)
		inner, err := esp.Open(espKey)
		require.NoError(t, err)
		assert.Equal(t, "192.0.2.1", wire.Decode(inner)[0].(*layers.IPv4).DstIP.String())
	}
	inject(fmt.Sprint("esn: true, seq: ", last+3), "{dropped: XfrmInStateSeqError}")
	inject(fmt.Sprint("esn: true, seq: ", last+4+1<<32), "{dropped: XfrmInStateProtoError}")
	inject("seq: 9", "{dropped: XfrmInStateProtoError}")
}

func scenario(cluster, options string) string {
	return "cluster: {nodes: [a], " + cluster + "}\nsteps:\n- {xfrm: node/a, " + options + "}"
}

func TestOnlyStatesNeedESP(t *testing.T) {
	for options, want := range map[string][]string{
		"states: [{src: internet, dst: node/a, spi: 1, key: " + key + "}]": {"esp"},
		"policies: [{dir: in, action: block}]":                             nil,
	} {
		assert.Equal(t, want, enginetest.Parse(t, enginetest.Systems(), scenario("datapath: false", options)).Features())
	}
}

func TestBadSteps(t *testing.T) {
	const ends = "src: internet, dst: node/a, "
	registry := enginetest.Registry(t, enginetest.Systems())
	for options, want := range map[string]string{
		"clear: false": "3:3: xfrm needs states, policies or clear",
		"states: [{" + ends + "spi: 1, key: 0011}]":                          "state 1: make an ESP key of 2 bytes",
		"states: [{" + ends + "spi: 0, key: " + key + "}]":                   "spi: want",
		"states: [{" + ends + "spi: 1, seq: 0x100000000, key: " + key + "}]": "and so esn: true",
		"states: [{dst: node/a, spi: 1, key: " + key + "}]":                  "src and dst must each be one address",
		"states: [{src: 10.0.0.0/8, dst: node/a, spi: 1, key: " + key + "}]": "src and dst must each be one address",
		"policies: [{dir: in, src: 10.0.0.0/8, dst: 'fd00::/8'}]":            "policy 1: 10.0.0.0/8 is not of IPv6",
		"policies: [{dir: in, src: pod/nobody}]":                             "pod/nobody",
		"policies: [{dir: in, src: 10.0.0.0/33}]":                            "10.0.0.0/33",
		"policies: [{dir: in, esp: {}}]":                                     "esp: src and dst must",
		"policies: [{dir: in, esp: {mode: transport, src: node/a}}]":         "uses the packet's own addresses",
		"policies: [{dir: in, action: block, esp: {mode: transport}}]":       "takes no esp",
	} {
		_, err := registry.Read("test.yaml", []byte(scenario("datapath: false", options)))
		assert.ErrorContains(t, err, want, options)
	}
	_, err := registry.Read("test.yaml", []byte(scenario("ipsec: true", "clear: true")))
	assert.ErrorContains(t, err, "the agents of ipsec: true own")
}

// Systems could take these names before the language did.
func TestASystemKeepsItsOwnVerbAndLayer(t *testing.T) {
	var ran []string
	c := simtest.Start(t, "nodes: [a]", simtest.With(sim.System{
		Name: "mine",
		Verbs: []sim.Verb{sim.NewVerb("xfrm", "", nil, func(sim.World, string, struct{}) error {
			ran = append(ran, "verb")
			return nil
		})},
		Layers: []sim.Layer{sim.NewLayer("fragment", 253, func(sim.LayerContext, struct{ Mine bool }) ([]byte, error) {
			ran = append(ran, "layer")
			return make([]byte, 8), nil
		})},
	}))
	c.Do("xfrm: anything")
	c.Do("inject: node/a, packet: [ipv4, fragment], expect: dropped")
	assert.Equal(t, []string{"verb", "layer"}, ran)
}
