package yamldoc

import (
	"encoding/json"
	"reflect"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// accepts asks an independent validator.
func accepts(t *testing.T, schema *JSONSchema, text string) bool {
	t.Helper()
	generic := func(x json.Marshaler) (out any) {
		data, err := json.Marshal(x)
		require.NoError(t, err)
		require.NoError(t, json.Unmarshal(data, &out))
		return out
	}
	compiler := jsonschema.NewCompiler()
	require.NoError(t, compiler.AddResource("schema.json", generic(schema)))
	compiled, err := compiler.Compile("schema.json")
	require.NoError(t, err)
	return compiled.Validate(generic(parse(t, text))) == nil
}

func TestSchemaAgreesWithDecode(t *testing.T) {
	schema := Schema(podTypes...)
	for text, want := range map[string]bool{
		fullPod:                              true,
		"{node: 1, ip: , mode: '', wait: 0}": true,
		"{node: true, port: '53', up: False, labels: {a: 1}}":      true,
		"{node: a, port: ${i}, ip: 10.0.0.${i}, wait: ${i}m}":      true,
		"{node: a, block: {cidrs: [10.${i}.0.0/16], size: 2${i}}}": true,
		"{}":                                    false,
		"{node: a, nod: a}":                     false,
		"{node: a, mode: tun}":                  false,
		"{node: a, port: 65536}":                false,
		"{node: a, wait: 15}":                   false,
		"{node: a, up: maybe}":                  false,
		"{node: a, block: {size: 8}}":           false,
		"{node: a, block: {cidrs: [fd00::/8]}}": false,
	} {
		assert.Equal(t, want, accepts(t, schema, text), text)
		assert.Equal(t, want, Decode(parse(t, text).Replace("${i}", "1"), &pod{}, &extra{}) == nil, text)
	}
	assert.Equal(t, "Where it runs.", schema.Properties["node"].Description)
}

func TestPartialSchema(t *testing.T) {
	assert.True(t, accepts(t, PartialSchema(podTypes...), "block: {size: 0}"))
	assert.False(t, accepts(t, PartialSchema(podTypes...), "block: {sise: 8}"))
}

func TestSchemaOfRecursiveType(t *testing.T) {
	type tree struct {
		Children []tree `yaml:"children"`
	}
	assert.True(t, accepts(t, Schema(reflect.TypeFor[tree]()), "children: [{children: []}]"))
}
