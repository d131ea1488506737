package explore

import (
	"os"
	"testing"
	"testing/fstest"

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

func TestAFindingNamesItsFilesFromItsOwnFolder(t *testing.T) {
	object, err := os.ReadFile("../../../scenarios/own/testdata/balancer.o")
	require.NoError(t, err)
	t.Chdir(t.TempDir())
	const config = `{"cniVersion": "1.0.0", "name": "n", "type": "program"}`
	require.NoError(t, os.CopyFS("told", fstest.MapFS{
		"agent.yaml": {Data: []byte("{name: described, binary: ./program, manifests: [map.yaml]}")},
		"map.yaml":   {Data: []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: m}}")},
		"program":    {Mode: 0o755}, "bin/program": {Mode: 0o755}, "net.conf": {Data: []byte(config)}, "own.o": {Data: object},
	}))
	for _, text := range []string{
		"cluster: {nodes: [a], datapath: false, agents: [agent.yaml]}, steps: [{restart: described/a, binary: bin/program}]",
		"cluster: {agents: [{name: inline, binary: ./program, manifests: [map.yaml], cni: {config: net.conf, path: [bin]}}]}, steps: []",
		"cluster: {cni: {config: net.conf, path: [bin]}}, steps: []",
		"cluster: {nodes: [a], bpf: {object: own.o, attach: []}}, steps: [{bpf: node/a, upgrade: {object: own.o}}]",
	} {
		told, err := fakeRegistry(t).Read("told/s.yaml", []byte("{"+text+"}"))
		require.NoError(t, err)
		for _, out := range []string{"far/away", "told"} {
			s, f := &search{Options: Options{Registry: fakeRegistry(t), Out: out}}, &Finding{Symptom: "no-leaks"}
			require.NoError(t, s.write(f, draftOf(told[0])))
			written, err := s.Registry.Load(f.File)
			require.NoError(t, err, f.YAML)
			assert.Equal(t, told[0].NamedFiles(), written[0].NamedFiles(), f.YAML)
		}
	}
}
