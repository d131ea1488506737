package agents_test

import (
	"encoding/json"
	"net/netip"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/kubeapi"
	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/sim/internal/agents"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

const manifest = `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, storage: false}, {name: v2, storage: True}]
---
{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}]}
`

const description = `name: mine
binary: ./program
args: ['${node}', '${HOME}']
flags: {range: '${podCIDR}', v: 1}
env: {SERVER: '${api}'}
files: {/etc/mine.conf: 'number ${number}'}
manifests: [crd.yaml]
kinds: {settings: {apiVersion: v1, kind: ConfigMap}}
periods: {retry: 1s}
`

// inFolder moves the test to a folder with a description under mine/ and the files. No tool is built there.
func inFolder(t *testing.T, files map[string]string) {
	t.Helper()
	t.Chdir(t.TempDir())
	t.Setenv("NETCHURN_TOOLS", t.TempDir())
	for _, name := range tools.Names() {
		t.Setenv(tools.Variable(name), "")
	}
	require.NoError(t, os.Mkdir("mine", 0o755))
	for _, set := range []map[string]string{{"mine/agent.yaml": description, "mine/crd.yaml": manifest, "mine/program": "#!/bin/sh\n"}, files} {
		for name, text := range set {
			require.NoError(t, os.WriteFile(name, []byte(text), 0o755))
		}
	}
}

func registry(t *testing.T) *scenario.Registry {
	r, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	return r
}

// story has the entries on line 2, the rest of the cluster on line 3, and the steps on line 4.
func story(entries, cluster, steps string) string {
	return "cluster: {nodes: [a], agents: [\n" + entries + "],\n" + cluster + "}\nsteps: [" + steps + "]"
}

const routed = "datapath: false"

func read(t *testing.T, text string) *scenario.Scenario {
	t.Helper()
	scenarios, err := registry(t).Read("s.yaml", []byte(text))
	require.NoError(t, err)
	return scenarios[0]
}

func TestADescriptionInAFile(t *testing.T) {
	inFolder(t, nil)
	sc := read(t, story("mine/agent.yaml", routed, ""))
	a := sc.Agents.Named("mine")
	program, err := filepath.Abs("mine/program")
	require.NoError(t, err)
	assert.Equal(t, program, a.Path)
	assert.Equal(t, agents.Periods{Retry: time.Second, Shutdown: 2 * time.Second}, a.Periods)
	assert.Equal(t, map[string]agents.KindName{"widget": {APIVersion: "example.com/v2", Kind: "Widget"}, "settings": {APIVersion: "v1", Kind: "ConfigMap"}}, a.Kinds)
	require.Len(t, a.Objects, 2)
	sent, err := json.Marshal(a.Objects[0])
	require.NoError(t, err)
	assert.Contains(t, string(sent), `"storage":true`)
	assert.Subset(t, sc.NamedFiles(), []string{"mine/agent.yaml", "mine/crd.yaml", "mine/program"})
	assert.Equal(t, agents.Command{
		Args: []string{"b", "${HOME}", "--range=10.0.2.0/24", "--v=1"}, Env: []string{"SERVER=http://127.0.0.1:1"},
		Files: map[string][]byte{"/etc/mine.conf": []byte("number 2")},
	}, a.At(agents.Site{Node: "b", Number: 2, PodCIDR: netip.MustParsePrefix("10.0.2.0/24"), API: "http://127.0.0.1:1"}))
}

func TestAnEntryChangesADescription(t *testing.T) {
	inFolder(t, map[string]string{"other": "#!/bin/sh\n"})
	list := read(t, story("{file: mine/agent.yaml, name: twin, binary: ./other, flags: {v: 2, range: null}, periods: {sync: 5s}}, {name: flannel, flags: {v: 3}}", "", "")).Agents
	twin, flannel := list.Named("twin"), list.Named("flannel")
	assert.Equal(t, map[string]string{"v": "2"}, twin.Flags)
	assert.Equal(t, agents.Periods{Retry: time.Second, Sync: 5 * time.Second, Shutdown: 2 * time.Second}, twin.Periods)
	assert.Equal(t, []string{"other"}, twin.NamedFiles(), "a path starts from the file in which it is written")
	assert.Subset(t, flannel.Flags, map[string]string{"v": "3", "ip-masq": "true"})
	assert.NotContains(t, read(t, story("flannel", "", "")).Agents[0].Flags, "v")
}

func TestTheChangesOfStepsAddUpForEachProcess(t *testing.T) {
	inFolder(t, nil)
	sc := read(t, story("mine/agent.yaml", routed,
		"{create: node/b}, {restart: mine/a, flags: {v: 2}}, {restart: mine/a, flags: {range: null}}, {restart: mine/b, flags: {range: null}}, {restart: mine/a}"))
	launchOf := func(step int) *agents.Launch { return sc.Steps[step].Action.(*scenario.Signal).Launch }
	assert.Equal(t, map[string]string{"v": "2", "range": "${podCIDR}"}, launchOf(1).Flags)
	assert.Equal(t, map[string]string{"v": "2"}, launchOf(2).Flags)
	assert.Equal(t, map[string]string{"v": "1"}, launchOf(3).Flags)
	assert.Nil(t, launchOf(4))
	assert.Len(t, sc.Agents[0].Flags, 2)
}

func TestAMissingProgramIsUnmetWithTheRemedy(t *testing.T) {
	inFolder(t, nil)
	assert.ErrorContains(t, read(t, story("mine/agent.yaml", routed, "")).Unmet(), "netchurn tools")
	for _, name := range kubeapi.Programs {
		t.Setenv(tools.Variable(name), "mine/program")
	}
	require.NoError(t, read(t, story("mine/agent.yaml", routed, "")).Unmet())
	for text, want := range map[string]string{
		story("kube-proxy", routed, ""):                                                `kube-proxy .*is not built.*netchurn tools`,
		story("{name: x, binary: no-such-agent}", routed, ""):                          `install it, or name it with --program no-such-agent=PATH`,
		story("{file: mine/agent.yaml, needs: [no-such-tool]}", routed, ""):            `mine needs the program no-such-tool: install`,
		story("mine/agent.yaml", routed, "{restart: mine/a, binary: no-such-upgrade}"): `--program no-such-upgrade=PATH`,
	} {
		assert.Regexp(t, want, read(t, text).Unmet(), text)
	}
}
