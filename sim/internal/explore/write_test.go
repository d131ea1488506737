package explore

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func TestAFindingRequiresWhatItsStepsNeed(t *testing.T) {
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	const put = `{tamper: node/a, table: seg6_routes, put: {sid: "2001:db8:ff01:1:e001::", table: 1999}}`
	for text, want := range map[string][]string{
		"steps: [" + put + ", " + put + "]":                          {"seg6"},
		"steps: [{together: [" + put + "]}]":                         {"seg6"},
		"requires: [esp], steps: [" + put + "]":                      {"esp", "seg6"},
		"requires: [seg6], steps: [" + put + "]":                     {"seg6"},
		"steps: [{create: vpc/red, subnets: [10.1.0.0/24]}]":         {"fib-table"},
		"steps: [{tamper: node/a, table: seg6_routes, clear: true}]": nil,
	} {
		told, err := registry.Read("told.yaml", []byte("{cluster: {nodes: [a]}, "+text+"}"))
		require.NoError(t, err)
		s, f := &search{Options: Options{Registry: registry}}, &Finding{Symptom: "no-leaks"}
		require.NoError(t, s.write(f, draftOf(told[0])))
		written, err := registry.Read("written.yaml", []byte(f.YAML))
		require.NoError(t, err)
		assert.Equal(t, want, written[0].Requires, text)
	}
}

func TestAFindingDoesNotInheritAKnownFailure(t *testing.T) {
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	told, err := registry.Read("told.yaml", []byte("{fails: no-leaks, steps: []}"))
	require.NoError(t, err)
	s, f := &search{Options: Options{Registry: registry}}, &Finding{Symptom: "reachable"}
	require.NoError(t, s.write(f, draftOf(told[0])))
	assert.NotContains(t, f.YAML, "fails")
}
