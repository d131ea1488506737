package scenario_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

const withObject = `cluster: {nodes: [a], bpf: {object: ../../../scenarios/own/testdata/balancer.o, attach: []}}
steps:
- {create: pod/web, node: a}
- {send: pod/web, to: internet}
- `

func TestAnEmptyExpectationIsRefused(t *testing.T) {
	for step, keys := range map[string]string{
		"exec: node/a, command: [true], KEY":                     "status stdout stderr lacks matches",
		"send: pod/web, to: internet, KEY":                       "expect reply",
		"send: pod/web, to: internet, expect: {KEY}":             "delivered via src srcPort port ttl ecn dropped at",
		"send: pod/web, to: internet, expect: {icmp: {KEY}}":     "type code",
		"inject: node/a, packet: [ipv4], KEY":                    "expect",
		"cni: pod/web, command: ADD, KEY":                        "expect",
		"check: pod/web, KEY":                                    "exists",
		"check: node/a, KEY":                                     "table",
		"check: node/a, table: links, rows: 1, KEY":              "has lacks",
		"check: agent/a, KEY":                                    "tableWrites apiLists logged",
		"check: agent/a, tableWrites: 0, KEY":                    "table",
		"bpf: node/a, map: services, clear: true, KEY":           "rows has lacks variables",
		"bpf: node/a, map: services, has: {key: {port: 1}, KEY}": "value",
		"bpf: node/a, map: services, lacks: [{KEY}]":             "key value",
		"frame: pod/web, size: 50, KEY":                          "bytes packet",
		"frame: pod/web, bytes: '00', KEY":                       "size offset",
	} {
		for key := range strings.FieldsSeq(keys) {
			for _, empty := range []string{"", "null", `""`, "[]", "{}", "[~]", `[""]`} {
				text := "{" + strings.Replace(step, "KEY", key+": "+empty, 1) + "}"
				_, err := registry(t).Read("f.yaml", []byte(withObject+text))
				if assert.Error(t, err, text) {
					assert.Regexp(t, `^f\.yaml:5:\d+: `, err.Error(), text)
				}
			}
		}
	}
}

func TestABlankValueGetsAHintAboutComments(t *testing.T) {
	for step, want := range map[string]string{
		"exec: pod/web\n  command: [echo, '#error']\n  lacks: #error":        "7:3: lacks has no value, so it would check nothing",
		"exec: pod/web\n  command: [true]\n  lacks:\n  - a\n  - #error":      "9:3: an item of lacks has no value",
		"exec: pod/web\n  command: #true":                                    `6:3: the field "command" is required`,
		"check: node/a\n  table: links\n  lacks:\n    name: #1":              "8:5: name is left blank",
		"check: node/a\n  table: links\n  rows: #1":                          "7:3: rows has no value",
		"send: pod/web\n  to: internet\n  expect:\n    icmp: #3":             "8:5: icmp has no value",
		"frame: pod/web\n  packet:\n  - ipv4:\n      ttl: #63\n  - udp: #53": "8:7: ttl is left blank",
	} {
		_, err := registry(t).Read("f.yaml", []byte(withObject+step))
		assert.ErrorContains(t, err, "f.yaml:"+want, step)
		assert.ErrorContains(t, err, `"#" after a space begins a comment`, step)
	}
}

func TestEmptyValuesThatMeanSomethingAreRead(t *testing.T) {
	for _, step := range []string{
		"check: node/a, table: links, rows: []",
		"check: node/a, table: routes, lacks: {link: null}",
		"check: pod/web, status: {reason: }",
		"send: pod/web, to: internet, expect: {icmp: {}}",
		"exec: node/a, command: [echo, ''], stdin: ",
		"bpf: node/a, map: services, put: {key: {}, value: {}}",
		"frame: pod/web, packet: [ipv4: , udp: {}]",
		"update: pod/web, labels: , finalizers: []",
	} {
		_, err := registry(t).Read("f.yaml", []byte(withObject+"{"+step+"}"))
		assert.NoError(t, err, step)
	}
}

func TestAUsersVerbTakesNoBlankOptionUnlessItTagsItsExpectations(t *testing.T) {
	type untagged struct{ Want []string }
	type tagged struct {
		Note string
		Want []string `yaml:"want,asserts"`
	}
	r, err := scenario.NewRegistry(sim.System{Name: "own", Verbs: []sim.Verb{
		sim.NewVerb("untagged", "", nil, func(sim.World, string, untagged) error { return nil }),
		sim.NewVerb("tagged", "", nil, func(sim.World, string, tagged) error { return nil }),
	}})
	require.NoError(t, err)
	for step, valid := range map[string]bool{
		"untagged: x, want: ": false, "untagged: x, want: []": true, "tagged: x, want: []": false, "tagged: x, note: ": true,
	} {
		_, err := r.Read("f.yaml", []byte("steps: [{"+step+"}]"))
		assert.Equal(t, valid, err == nil, "%s: %v", step, err)
	}
}
