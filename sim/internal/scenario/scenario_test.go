package scenario_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func registry(tb testing.TB) *scenario.Registry {
	r, err := scenario.NewRegistry(systems.All()...)
	require.NoError(tb, err)
	return r
}

const prelude = "cluster: {nodes: [a, b]}\nsteps:\n- {create: pod/web, node: a}\n- "

func TestBadStepsNameThePlaceAndTheCause(t *testing.T) {
	for step, want := range map[string]string{
		"craete: pod/db":                                                       `4:3: unknown verb "craete" (did you mean "create"?)`,
		"{create: pood/db}":                                                    `4:12: unknown kind "pood" (did you mean "pod"?)`,
		"{create: pod/db, nod: a}":                                             `4:20: unknown field "nod" (did you mean "node"?)`,
		"{create: pod/db, node: c}":                                            `4:26: unknown object node/c`,
		"{create: pod/web, node: a}":                                           `4:12: pod/web exists already`,
		"{create: node/c, ip: 1.2.3}":                                          `4:24: `,
		"{create: node/c d}":                                                   `4:12: "c d" is not a name`,
		"{create: key/other}":                                                  `4:12: unknown object key/other: the only one is key/ipsec`,
		"{update: pod/web, node: b}":                                           `4:21: `,
		"{delete: pod/web, keepMachine: true}":                                 `4:21: unknown field "keepMachine"`,
		"{send: pod/web, to: pod/wbe}":                                         `4:23: unknown object pod/wbe: no earlier step creates it (did you mean "web"?)`,
		"{send: pod/web, to: 10.0.0.256}":                                      `4:23: 10.0.0.256 is not an address`,
		"{send: pod/web}":                                                      "send needs `to`",
		"{send: pod/web, to: 10.0.0.1, family: 6}":                             `4:41: 10.0.0.1 is not an IPv6 address`,
		"{send: pod/web, to: internet, expect: arrives}":                       `4:41: unknown expectation "arrives"`,
		"{send: pod/web, to: internet, expect: {via: espp}}":                   `4:47: unknown way "espp" (did you mean "esp"?)`,
		"{send: pod/web, to: internet, expect: {dropped: no_nodeid}}":          `4:51: unknown drop reason "no_nodeid" (did you mean "no_node_id"?)`,
		"{send: pod/web, to: internet, expect: {dropped: no_route, via: esp}}": `4:41: a packet has one fate`,
		"{inject: node/a}":                                                     `inject needs either packet or pcap`,
		"{inject: node/a, packet: [{ipv4: {dst: pod/db}}]}":                    `4:42: unknown object pod/db`,
		"{hold: agent/c}":                                                      `4:10: unknown object node/c`,
		"{hold: cni/web}":                                                      `4:10: cni/web has no watches`,
		"{hold: operator, kinds: [nodes]}":                                     `4:28: unknown kind "nodes" (did you mean "node"?)`,
		"{stop: kubelet}":                                                      `4:10: kubelet is not a process`,
		"{crash: operator, write: api/pods}":                                   `4:28: unknown target "api/pods" (did you mean "api/pod"?)`,
		"{crash: operator, nth: 0}":                                            `4:26: nth is a number from 1, or each`,
		"{check: pod/web, status: {phaze: Running}}":                           `4:29: unknown field "phaze" (did you mean "phase"?)`,
		"{check: pod/web, status: }":                                           `4:20: status has no value`,
		"{check: operator, apiLists: }":                                        `4:21: apiLists has no value`,
		"{check: operator, logged: []}":                                        `4:21: logged has no value`,
		"{check: node/a, table: links, lacks: []}":                             `4:33: lacks has no value`,
		"{check: pod/wbe, exists: false}":                                      `4:11: unknown object pod/wbe`,
		"{check: node/a, table: links}":                                        `4:26: table needs rows, has or lacks`,
		"{check: node/a, table: link, rows: 0}":                                `4:26: unknown table "link" (did you mean "links"?)`,
		"{tamper: node/a, table: links}":                                       `tamper needs put, delete or clear`,
		"{together: [{probe: cluster}]}":                                       `4:15: probe needs a settled cluster`,
		"{advance: 5}":                                                         `4:13: `,
		"{advance: 9000h}":                                                     `4:13: advance takes a duration above zero and up to 168h`,
		"{repeat: 1000000000, steps: [{probe: cluster}]}":                      `4:12: 1000000000 rounds give more than 100000 steps`,
		"{repeat: 2, steps: [{crash: operator, nth: each}]}":                   `only one step of a scenario can say nth: each`,
		"{stop: operator, start: operator}":                                    `4:20: this step has the verb stop already: start needs a step of its own`,
		"{repeat: 2, steps: [{update: pod/web, labels: {a: ${j}}}]}":           `4:53: ${j} is not the round of any repeat`,
		"{repeat: 1000, steps: [{repeat: 1000, steps: [probe: cluster]}]}":     `4:12: more than 100000 steps`,
		"{repeat: 13, steps: [advance: 168h]}":                                 `the clock advances by more than 90 days in all`,
		"{repeat: 9000, steps: [{update: pod/web, labels: {a: " + strings.Repeat("x", 1000) + "}}]}": `4:12: more than 8 MiB of steps`,
		"just text": `4:3: a step is a map`,
	} {
		_, err := registry(t).Read("f.yaml", []byte(prelude+step))
		if assert.ErrorContains(t, err, want, step) {
			assert.Regexp(t, `^f\.yaml:4:\d+: `, err.Error(), step)
		}
	}
}

func TestBadHeadersNameThePlaceAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"- create: node/a":                                                 "1:1: a scenario is a map",
		"name: x":                                                          `steps`,
		"version: 3\nfuture: true":                                         "1:10: version 3 is not known",
		"steps: []\nclutser: {}":                                           `2:1: unknown field "clutser" (did you mean "cluster"?)`,
		"steps: []\ncluster: {nodes: 5000}":                                "2:18: 5000 nodes: the limit is 1000",
		"steps: []\ncluster: {nodes: [a, a]}":                              `2:22: node "a" is named twice`,
		"steps: []\ncluster: {limits: {nodeIds: 1}}":                       `(did you mean "nodeIDs"?)`,
		"steps: []\ncluster: {nodes: [null]}":                              "2:19: null means no value in YAML",
		"steps: []\ndefaults: &d {node: a}":                                `a field of your own, for notes or anchors, begins with "x-"`,
		"steps: []\nallow: [quite]":                                        `2:9: unknown invariant "quite" (did you mean "quiet"?)`,
		"steps: []\nrequires: [seg7]":                                      `2:12: unknown kernel feature "seg7"`,
		"steps: []\nfails: error":                                          `2:8: unknown symptom "error"`,
		"steps: []\nfails: quiet\nallow: quiet":                            "2:8: quiet cannot fail",
		"steps: []\nfails: check\nreproduces: {ipam-orphan-stolen: check}": "2:8: a scenario that has the symptom check with no bug on",
		"steps: []\nreproduces: {nope: check}":                             `2:14: unknown bug "nope"`,
		"steps: []\nreproduces: {ipam-orphan-stolen: x}":                   `2:34: unknown symptom "x"`,
	} {
		_, err := registry(t).Read("f.yaml", []byte(text))
		assert.ErrorContains(t, err, want, text)
	}
}

func TestRepeatUnrollsWithItsRounds(t *testing.T) {
	scenarios, err := registry(t).Read("f.yaml", []byte(`
cluster: {nodes: 2}
steps:
  - repeat: 2
    steps:
      - together:
          - repeat: ${i}
            as: j
            steps:
              - {node: n${i}, create: pod/p${i}-${j}}
`))
	require.NoError(t, err)
	var texts []string
	for _, step := range scenarios[0].Steps {
		texts = append(texts, step.Text)
	}
	assert.Equal(t, []string{
		"{together: [{node: n1, create: pod/p1-1}]}",
		"{together: [{node: n2, create: pod/p2-1}, {node: n2, create: pod/p2-2}]}",
	}, texts)
	assert.Equal(t, 5, scenarios[0].Capacity)
}

func TestSystemsCannotShareANameOfABug(t *testing.T) {
	s := sim.System{Name: "twin", Bugs: []sim.Bug{{Name: "b"}}}
	_, err := scenario.NewRegistry(s, s)
	require.EqualError(t, err, "register system twin: bug b is registered already")
}

func FuzzRead(f *testing.F) {
	files, err := filepath.Glob("../../../scenarios/*/*.yaml")
	require.NoError(f, err)
	for _, file := range files {
		data, err := os.ReadFile(file)
		require.NoError(f, err)
		f.Add(data)
	}
	r := registry(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := r.Read("f.yaml", data); err != nil && !strings.HasPrefix(err.Error(), "f.yaml:") {
			t.Errorf("an error with no place: %v", err)
		}
	})
}
