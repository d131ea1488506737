package usercni_test

import (
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems/command"
	"github.com/netchurn/netchurn/sim/internal/systems/userbpf"
	"github.com/netchurn/netchurn/sim/internal/systems/usercni"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

const (
	testdata = "../../../../scenarios/own/testdata/"
	bridge   = "cni: {config: " + testdata + "bridge.conflist}"
	ptp      = "cni: {config: " + testdata + "ptp-small.conf}"
	web      = "create: pod/web, node: a"
)

func systems() []sim.System {
	return []sim.System{usercni.System(), command.System(), userbpf.System()}
}

func parse(t *testing.T, settings string, steps ...string) *scenario.Scenario {
	return parseAllowing(t, "", settings, steps...)
}

func parseAllowing(t *testing.T, invariant, settings string, steps ...string) *scenario.Scenario {
	sc := enginetest.Parse(t, systems(), "allow: ["+invariant+"]\ncluster: {nodes: [a], "+settings+"}\nsteps: [{"+strings.Join(steps, "}, {")+"}]")
	if err := sc.Unmet(); err != nil {
		testenv.Skip(t, err.Error())
	}
	return sc
}

// own writes a plugin and its configuration, and returns the setting cni without its last brace.
func own(t *testing.T, config, script string) string {
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own"), []byte("#!/bin/sh\n"+script), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "net.conf"), []byte(config), 0o644))
	return "cni: {config: " + dir + "/net.conf, path: " + dir
}

const ownConfig = `{"cniVersion": "1.0.0", "name": "net", "type": "own"}`

func TestALostDELBreaksNoLeaks(t *testing.T) {
	f := enginetest.Fails(t, parse(t, ptp, web, "reboot: node/a"), "no-leaks")
	assert.ErrorContains(t, f, "node/a reservations[10.7.1.2] is still reserved for the sandbox web.1")
	assert.Equal(t, []sim.Row{{Node: "a", Table: "sandboxes", Key: "web.1"}, {Node: "a", Table: "reservations", Key: "10.7.1.2"}}, f.Rows)
	assert.Contains(t, f.Objects, ref.Pod("web"))
	assert.NoFileExists(t, "/var/lib/cni/networks/pods/10.7.1.2")
}

func TestARangeFullOfLeaksIsNoExcuse(t *testing.T) {
	f := enginetest.Fails(t, parse(t, ptp,
		"tamper: node/a, table: reservations, put: [{ip: 10.7.1.2, sandbox: x}, {ip: 10.7.1.3, sandbox: y}, {ip: 10.7.1.4, sandbox: z}]", web), "reachable")
	assert.ErrorContains(t, f, "no IP addresses available")
}

func TestALostReservationBreaksUniqueAddress(t *testing.T) {
	f := enginetest.Fails(t, parse(t, bridge, web, "exec: node/a, command: [rm, -r, /var/lib/cni/networks]", "create: pod/db, node: a"), "unique-address")
	assert.ErrorContains(t, f, "both have 10.0.1.2")
}

func TestARebootLosesTheBridge(t *testing.T) {
	enginetest.Passes(t, parse(t, bridge, web, "delete: pod/web", "exec: node/a, command: [ls, /sys/class/net], stdout: cni0",
		"reboot: node/a", "exec: node/a, command: [ls, /sys/class/net], lacks: cni0", web, "send: internet, to: pod/web, reply: true"))
}

func TestAnObjectAttachesToAPluginsLinks(t *testing.T) {
	enginetest.Passes(t, parse(t, ptp+", bpf: {object: "+testdata+"balancer.o, attach: [{program: limit, to: pods}], variables: {longest_frame: 200}}",
		web, "send: pod/web, to: internet", "send: pod/web, to: internet, size: 300, expect: {dropped: bpf/limit}"))
}

func TestARunLeavesNoDescriptor(t *testing.T) {
	sc := parse(t, ptp+", bpf: {object: "+testdata+"balancer.o, attach: [{program: block}]}", web, "exec: pod/web, command: [true]", "delete: node/a")
	count := func() int {
		enginetest.Passes(t, sc)
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(t, err)
		return len(open)
	}
	// A finalizer would hide a leak.
	defer debug.SetGCPercent(debug.SetGCPercent(-1))
	first := count()
	assert.LessOrEqual(t, count(), first)
}

func TestTheTraceRepeats(t *testing.T) {
	sc := parse(t, ptp, web, "cni: pod/web, command: ADD, expect: error", "delete: pod/web", "cni: pod/web, command: ADD, expect: error")
	first := trace.Hash(enginetest.Passes(t, sc).Events)
	assert.Equal(t, first, trace.Hash(enginetest.Passes(t, sc).Events))
}

func TestAPluginThatHangs(t *testing.T) {
	f := enginetest.Fails(t, parse(t, own(t, ownConfig, "sleep 600")+", timeout: 100ms}", web), "plugin-returns")
	assert.ErrorContains(t, f, "ADD for pod/web on node/a: the plugin own did not end within 100ms, and was killed")
}

func TestAPluginThatCrashes(t *testing.T) {
	f := enginetest.Fails(t, parse(t, own(t, ownConfig, "echo no luck >&2; exit 2")+"}", web, "send: pod/web, to: internet"), "expect")
	assert.ErrorContains(t, f, `plugin type="own" name="net" failed (add): exit status 2; it said "no luck"`)
}

func TestWhatAPluginIsTold(t *testing.T) {
	const script = `echo "$CNI_COMMAND $CNI_CONTAINERID $CNI_NETNS $(ls /run/netns)" >>/var/log/calls
echo "$CNI_ARGS" >/run/args
test -e /run/ready -o $CNI_COMMAND = DEL && echo '{"cniVersion": "1.0.0"}'`
	// The plugin makes no interface.
	enginetest.Start(t, parseAllowing(t, "plugin-result", own(t, ownConfig, script)+"}", web+", namespace: shop",
		"exec: node/a, command: [touch, /run/ready]", "advance: 1s",
		"exec: node/a, command: [cat, /run/args], stdout: K8S_POD_NAMESPACE=shop;K8S_POD_NAME=web;",
		"delete: pod/web", "cni: pod/web, command: DEL",
		`exec: node/a, command: [cat, /var/log/calls], matches: "^(ADD web.1 /run/netns/web.1 web.1\nDEL web.1 /run/netns/web.1 web.1\n){2}DEL web.1  \n$"`))
}

func TestBadConfigurations(t *testing.T) {
	registry, err := scenario.NewRegistry(systems()...)
	require.NoError(t, err)
	for settings, message := range map[string]string{
		"cni: {config: absent.conf":                                  "1:26: open absent.conf: no such file",
		own(t, "{\n\"name\": ,}", ""):                                "net.conf: line 2: invalid character",
		own(t, `{"name": "${nod}"}`, ""):                             `did you mean "${node}"?`,
		own(t, `{"name": "net", "cniVersion": "1.0.0"}`, ""):         "missing 'type'",
		own(t, `{"type": "own", "cniVersion": "1.0.0"}`, ""):         `"name" is required`,
		own(t, `{"name": "net", "type": "own"}`, ""):                 `"cniVersion" is required`,
		own(t, `{"name": "net", "plugins": []}`, ""):                 "plugins",
		own(t, strings.Replace(ownConfig, `"own"`, `"onw"`, 1), ""):  `there is no plugin "onw" in /`,
		own(t, strings.Replace(ownConfig, `"net"`, `"../n"`, 1), ""): "invalid characters",
	} {
		_, err := registry.Read("test.yaml", []byte("{cluster: {"+settings+"}}, steps: []}"))
		assert.ErrorContains(t, err, message)
	}
}

func TestWithoutTheReferencePluginsAScenarioIsSkipped(t *testing.T) {
	installed := slices.Clone(*usercni.UsualFolders)
	t.Cleanup(func() { *usercni.UsualFolders = installed })
	*usercni.UsualFolders = []string{filepath.Join(t.TempDir(), "absent")}
	sc := enginetest.Parse(t, systems(), "{cluster: {"+ptp+"}, steps: []}")
	assert.ErrorContains(t, sc.Unmet(), "apt-get install containernetworking-plugins")
}
