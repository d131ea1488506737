package schema

import (
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/netchurn/netchurn/sim"
)

func TestSchemaAgreesWithValidationOnAgents(t *testing.T) {
	agree := agreement(t)
	const own = `{name: mine, binary: mine, maps: [nat], kinds: {widget: {apiVersion: x/v1, kind: W}, gateway: {apiVersion: x/v1, kind: G}}}`
	for step, want := range map[string]bool{
		"create: service/s, selector: {a: b}, ports: [{port: 80}]":  true,
		"create: service/s, selector: {a: b}":                       false,
		"create: service/s, selector: {a: b}, ports: [{prot: 80}]":  false,
		"update: pod/p, ready: false":                               true,
		"update: widget/w, spec: {any: [thing]}, labels: {a: b}":    true,
		"update: widget/w, size: 3":                                 false,
		"create: gateway/g, spec: {class: x}":                       true,
		"delete: widget/w":                                          true,
		"delete: widget/w, grace: 1s":                               false,
		"check: widget/w, status: {any: thing}":                     true,
		"check: flannel/a, tableWrites: 0, table: netfilter":        true,
		"check: once, logged: [up]":                                 true,
		"check: once, loged: [up]":                                  false,
		"check: node/a, table: addresses, has: {link: cni0}":        true,
		"check: node/a, table: addresses, has: {lnk: cni0}":         false,
		"check: node/a, table: nat, has: {key: 1}":                  true,
		"tamper: node/a, table: nat, delete: {key: 1}":              true,
		"restart: flannel/a, binary: other, flags: {v: 2, iface: }": true,
		"restart: flannel/a, flag: {v: 2}":                          false,
		"start: once, ready: {log: up}":                             true,
		"stop: once, ready: {log: up}":                              false,
		"restart: api":                                              true,
		"stop: pod/p":                                               false,
		"hold: mine/a, kinds: [widget, endpointslice]":              true,
		"crash: mine/a, write: table/nat":                           true,
		"pause: mine/a, write: table/tc":                            true,
		"fail: once, read: api/widget":                              true,
		"fail: once, read: widget":                                  false,
		"crash: cni/p":                                              true,
		"together: [{restart: mine/a, args: [x]}]":                  true,
		"repeat: 2, steps: [{restart: mine/a, args: ['${i}']}]":     true,
	} {
		agree("{cluster: {nodes: [a], agents: [flannel, "+own+", {name: once, binary: once, runs: once}]}, steps: [{create: pod/p, node: a}, {create: widget/w}, {"+step+"}]}", want)
	}
	for entries, want := range map[string]bool{
		"flannel": true,
		"[flannel, {name: kube-proxy, flags: {v: 2}, ready: null}]":                                   true,
		"[../../agents/shipped/flannel.yaml]":                                                         true,
		"{file: ../../agents/shipped/flannel.yaml, internet: no}":                                     true,
		"{name: flannel, moves: [{steps: [{delete: 'pod/${pod}'}], choose: {n: [1, x]}, weight: 2}]}": true,
		"{name: flannel, moves: [{step: [{delete: 'pod/${pod}'}]}]}":                                  false,
		"null":                                  true,
		"[flanel]":                              false,
		"[[flannel]]":                           false,
		"{name: flannel, flag: {}}":             false,
		"{name: flannel, runs: twice}":          false,
		"{name: flannel, periods: {sync: now}}": false,
	} {
		agree("{cluster: {agents: "+entries+"}, steps: []}", want)
	}
}

func TestOtherClustersHaveNothingOfAgents(t *testing.T) {
	agree := agreement(t)
	for _, step := range []string{
		"create: service/s, selector: {a: b}, ports: [{port: 80}]", "create: pod/p, node: a, ready: false", "stop: flannel/a",
		"restart: agent/a, flags: {v: 2}", "hold: agent/a, kinds: [service]", "check: node/a, table: addresses, rows: 0", "crash: agent/a, write: table/tc",
	} {
		agree("{cluster: {nodes: [a], agents: null}, steps: [{"+step+"}]}", false)
	}
}

func TestAGoSystemKeepsTheNamesThatAgentsUse(t *testing.T) {
	type settings struct {
		Agents int `yaml:"agents"`
	}
	kinds := []sim.Kind{{Name: "service", Spec: reflect.TypeFor[knob]()}, {Name: "pod", Spec: reflect.TypeFor[struct {
		Ready string `yaml:"ready"`
	}]()}}
	const steps = "steps: [{create: service/S, turns: 1}, {create: pod/p, node: a, ready: soon}]"
	agreement(t, sim.System{Name: "outside", Kinds: kinds})("{cluster: {nodes: [a]}, "+steps+"}", true)
	agreement(t, sim.System{Name: "outside", Kinds: kinds, Settings: reflect.TypeFor[settings]()})("{cluster: {nodes: [a], agents: 2}, "+steps+"}", true)
}

func TestTheFieldsOfADescriptionHaveTheirHelp(t *testing.T) {
	description := agentEntries().AnyOf[0].AnyOf[2]
	for _, name := range []string{"name", "file", "binary", "ready", "cni"} {
		assert.NotEmpty(t, description.Properties[name].Description, name)
	}
}
