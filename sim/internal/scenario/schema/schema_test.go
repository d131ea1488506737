package schema

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func generic(t *testing.T, x json.Marshaler) (out any) {
	t.Helper()
	data, err := json.Marshal(x)
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(data, &out))
	return out
}

// compile hands the schema to an independent validator.
func compile(t *testing.T, more ...sim.System) (*scenario.Registry, *jsonschema.Schema) {
	t.Helper()
	registry, err := scenario.NewRegistry(systems.Extend(systems.All(), more)...)
	require.NoError(t, err)
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", generic(t, Of(registry))))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return registry, compiled
}

func TestShippedScenariosValidate(t *testing.T) {
	registry, compiled := compile(t)
	scenarios, err := registry.Load("../../../../scenarios")
	require.NoError(t, err)
	for _, sc := range scenarios {
		assert.NoError(t, compiled.Validate(generic(t, sc.Doc)), sc.File)
	}
}

func TestEveryVerbAndColumnIsDescribed(t *testing.T) {
	registry, _ := compile(t)
	defs := Of(registry).Defs
	for _, name := range registry.All.VerbNames() {
		assert.Contains(t, defs, "verb."+name)
		assert.NotEmpty(t, defs["step"].Properties[name].Description, name)
	}
	for name, table := range registry.All.Tables {
		for _, column := range yamldoc.Keys(table.Key, table.Value) {
			assert.Contains(t, defs["table."+name].Properties, column, name)
		}
	}
}

type knob struct {
	Turns int `yaml:"turns"`
}

// agreement returns a check that validation and the schema both accept a document, or both refuse it.
func agreement(t *testing.T, more ...sim.System) func(text string, want bool) {
	registry, compiled := compile(t, more...)
	return func(text string, want bool) {
		docs, err := yamldoc.Parse("test.yaml", []byte(text))
		require.NoError(t, err)
		_, err = registry.Parse(docs[0])
		assert.Equal(t, want, err == nil, "validation of %s: %v", text, err)
		err = compiled.Validate(generic(t, docs[0]))
		assert.Equal(t, want, err == nil, "schema on %s: %v", text, err)
	}
}

func TestSchemaAgreesWithValidation(t *testing.T) {
	agree := agreement(t, sim.System{
		Name: "outside", Settings: reflect.TypeFor[knob](), Reasons: []string{"jam/"},
		Kinds: []sim.Kind{{Name: "widget", Spec: reflect.TypeFor[knob](), Status: reflect.TypeFor[knob]()}},
		Verbs: []sim.Verb{sim.NewVerb("twist", "Twists.", []string{"widget"}, func(sim.World, string, knob) error { return nil })},
	})
	for step, want := range map[string]bool{
		"twist: widget/w, turns: 2":                              true,
		"twist: widget/w, turn: 2":                               false,
		"twist: pod/p":                                           false,
		"update: widget/w, turns: many":                          false,
		"check: widget/w, status: {turns: 1}":                    true,
		"check: widget/w, status: {phase: Running}":              false,
		"check: widget/w, table: links, rows: 0":                 false,
		"creat: pod/q":                                           false,
		"create: pod/q":                                          false,
		"create: gadget/g":                                       false,
		"create: pod/q, node: a, subnets: [10.0.0.0/8]":          false,
		"delete: node/a, keepMachine: true":                      true,
		"delete: pod/p, keepMachine: true":                       false,
		"reboot: a":                                              true,
		"stop: pod/p":                                            false,
		"hold: operator, kinds: widget":                          true,
		"hold: operator, kinds: [gadget]":                        false,
		"crash: agent/a, write: table/routes, nth: each":         true,
		"crash: agent/a, write: table/route":                     false,
		"fail: agent/a, read: any":                               true,
		"check: node/a, table: node_ids, has: {id: 1}":           true,
		"check: node/a, table: node_ids, has: [{link: x}]":       false,
		"check: node/a, table: node_ids, rows: 2":                true,
		"check: agent/a, tableWrites: 0, table: nat":             true,
		"check: agent/a, exists: true":                           false,
		"tamper: node/a, table: node_ids, delete: {id: 1}":       true,
		"tamper: node/a, table: node_ids, put: {idd: 1}":         false,
		"send: pod/p, to: internet, expect: {dropped: jam/hard}": true,
		"send: pod/p, to: internet, expect: {dropped: jammed}":   false,
		"send: internet, to: pod/p, expect: {via: pigeon}":       false,
		"send: pod/p, to: internet, family: 5":                   false,
		"inject: node/a, packet: [{ipv4: {dst: pod/p}}, udp]":    true,
		"inject: node/a, packet: [{ipv4: {dest: pod/p}}]":        false,
		"together: [[cut: a, heal: a]]":                          true,
		"together: [[cutt: a]]":                                  false,
		"advance: soon":                                          false,
		"exec: node/a, command: [true], lacks: ":                 false,
		"together: [{cut: node/a, for: 1s}]":                     false,
		"repeat: 2, steps: [{advance: '${i}m'}]":                 true,
		"repeat: 2, steps: [{probe: node}]":                      false,
	} {
		agree("{cluster: {nodes: [a], ipsec: true}, steps: [{create: pod/p, node: a}, {create: widget/w}, {"+step+"}]}", want)
	}
	for header, want := range map[string]bool{
		"cluster: {nodes: 3, turns: 1, limits: {nodeIDs: 4}}": true,
		"cluster: {limits: {nodeID: 4}}":                      false,
		"reproduces: {nodeid-missed-delete: no-leaks}":        true,
		"reproduces: {nodeid-missed-delete: leaks}":           false,
		"fails: no-leaks":                                true,
		"fails: error":                                   false,
		"reproduces: {no-such-bug: no-leaks}":            false,
		"requires: seg6, allow: [quiet], version: 1":     true,
		"x-pod: {node: a}, $schema: s.json, seed: 1_000": true,
		"pod: {node: a}":                                 false,
		"allow: [loud]":                                  false,
		"version: 2":                                     true,
		"version: 3":                                     false,
	} {
		agree("{"+header+", steps: []}", want)
	}
}
