package scenario_test

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

func TestAnIncidentThatMakesNoSenseIsRefused(t *testing.T) {
	for step, want := range map[string]string{
		"cut: node/a, from: node/a":                    "node/a cannot be cut from itself",
		"cut: node/a, from: node/z":                    "unknown object node/z",
		"cut: node/a, from: ":                          "from is empty",
		"resume: api":                                  "api",
		"flap: pod/web":                                "node",
		"kill: node/a":                                 "pod",
		"finish: pod/web, grace: 1s":                   "grace",
		"update: node/a, mtu: 1279":                    "1280",
		"update: node/a, podCIDR: 10.9.0.0/24":         "podCIDR",
		"create: node/b, podCIDR: 10.9.0.1/24":         "did you mean 10.9.0.0/24?",
		"create: node/b, machine: node/b":              "node/b",
		"delete: pod/web, grace: 1s, force: true":      "give grace or force, not both",
		"delete: pod/web, grace: -1s":                  "-1s",
		"delete: pod/web, keepPods: true":              "keepPods",
		"delete: node/a, grace: 1s":                    "grace",
		"fail: agent/a, read: api, error: full":        "a read can only fail with timeout",
		"fail: agent/a, read: api, write: api":         "give write or read, not both",
		"release: agent/a, as: ordered, deletes: last": "deletes goes with as: relist",
	} {
		_, err := registry(t).Read("f.yaml", []byte(prelude+"{"+step+"}"))
		require.ErrorContains(t, err, want, step)
		assert.Regexp(t, `^f.yaml:\d+:\d+: `, err.Error(), step)
	}
}

func TestOnlyAFileThatKeepsPodsSaysSo(t *testing.T) {
	for text, want := range map[string]bool{
		"steps: [delete: node/a]":                               false,
		"steps: [{delete: node/a, keepPods: true}]":             true,
		"version: 2, steps: [{advance: 1s}]":                    true,
		"steps: [together: [{delete: node/a, keepPods: true}]]": true,
	} {
		read, err := registry(t).Read("f.yaml", []byte("{cluster: {nodes: [a]}, "+text+"}"))
		require.NoError(t, err)
		assert.Equal(t, want, read[0].Settings.KeepsPods, text)
	}
}

func TestASystemKeepsNamesThatTheLanguageTookLater(t *testing.T) {
	type own struct {
		MTU     string `yaml:"mtu"`
		PodCIDR string `yaml:"podCIDR"`
		Machine string `yaml:"machine"`
		Flap    bool   `yaml:"flap"`
	}
	type signal struct {
		Signal int `yaml:"signal"`
	}
	r, err := scenario.NewRegistry(sim.System{
		Name:  "own",
		Kinds: []sim.Kind{{Name: seam.KindNode, Spec: reflect.TypeFor[own]()}},
		Verbs: []sim.Verb{sim.NewVerb("kill", "", []string{seam.KindNode}, func(sim.World, string, signal) error { return nil })},
	})
	require.NoError(t, err)
	read, err := r.Read("f.yaml", []byte(`
steps:
- {flap: true, create: node/a, mtu: jumbo, podCIDR: auto, machine: small}
- {kill: node/a, signal: 9}`))
	require.NoError(t, err)
	created := read[0].Steps[0].Action.(*scenario.Create)
	assert.Equal(t, own{"jumbo", "auto", "small", true}, seam.Spec[own](created.Object))
	assert.Empty(t, created.Machine)
}
