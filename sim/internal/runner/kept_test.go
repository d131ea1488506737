package runner_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim/enginetest"
)

const (
	oneNode  = "cluster: {nodes: [a], datapath: false}\nsteps:\n- "
	fragment = oneNode + "inject: node/a\n  packet: [ipv4: {moreFragments: true}, udp]\n  expect: "
)

func TestAKeptPacketMeetsNoOtherExpectation(t *testing.T) {
	for expect, symptom := range map[string]string{
		"dropped": "awaiting_fragments", "{at: node/a}": "awaiting_fragments", "delivered": "awaiting_fragments",
		"{kept: taken_by_stack}": "awaiting_fragments", "{kept: awaiting_fragments, at: internet}": "expect",
	} {
		f := enginetest.Fails(t, enginetest.Parse(t, enginetest.Systems(), fragment+expect), symptom)
		assert.Equal(t, "kept at node/a: awaiting_fragments", f.Got, expect)
	}
	dropped := enginetest.Parse(t, enginetest.Systems(), oneNode+"{inject: node/a, packet: [ipv4, udp], expect: kept}")
	assert.Equal(t, "kept", enginetest.Fails(t, dropped, "kernel/NO_SOCKET").Want)
}

func TestBadExpectationsOfAKeptPacket(t *testing.T) {
	for text, want := range map[string]string{
		fragment + "{dropped: awaiting_fragments}":             "not dropped: write kept: awaiting_fragments",
		fragment + "{kept: no_route}":                          `unknown reason to keep a packet "no_route"`,
		fragment + "{kept: taken_by_stack, dropped: no_route}": "a packet has one fate",
		fragment + "{kept: taken_by_stack, delivered: node/a}": "a packet has one fate",
		oneNode + "{send: internet, to: node/a, expect: kept}": "only an injected packet can be kept",
	} {
		_, err := enginetest.Registry(t, enginetest.Systems()).Read("test.yaml", []byte(text))
		assert.ErrorContains(t, err, want)
	}
}
