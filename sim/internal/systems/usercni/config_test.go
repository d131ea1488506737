package usercni_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
)

// logTag is a script that logs each command with the field tag and the version of its configuration.
const logTag = `echo "$CNI_COMMAND $(sed 's/.*"cniVersion":"\([^"]*\)".*"tag":"\([^"]*\)".*/\2 \1/')" >>/var/log/calls`

// withFolder returns the setting cni for a network named net, with files in the folder of that name.
func withFolder(t *testing.T, config string, files map[string]string) (settings, dir string) {
	dir = t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "net"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "own"), []byte("#!/bin/sh\n"+logTag), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "net.conflist"), []byte(config), 0o644))
	for name, text := range files {
		require.NoError(t, os.WriteFile(filepath.Join(dir, "net", name), []byte(text), 0o644))
	}
	return "cni: {config: " + dir + "/net.conflist, path: " + dir + "}", dir
}

func TestWhichPluginsANetworkHas(t *testing.T) {
	const inlined = `"name": "net", "plugins": [{"type": "own", "tag": "inlined"}]`
	files := map[string]string{"2.conf": `{"type": "own", "tag": "last"}`, "1.conf": `{"type": "own", "tag": "${node}"}`, "notes.json": "{"}
	for config, want := range map[string]string{
		`{"cniVersion": "1.1.0", ` + inlined + `}`:                                    `STATUS inlined 1.1.0\nSTATUS a 1.1.0\nSTATUS last 1.1.0\n`,
		`{"cniVersion": "1.1.0", "loadOnlyInlinedPlugins": true, ` + inlined + `}`:    `STATUS inlined 1.1.0\n`,
		`{"cniVersions": ["0.4.0", "1.1.0", "9.0.0"], "name": "net"}`:                 `STATUS a 1.1.0\nSTATUS last 1.1.0\n`,
		`{"cniVersions": ["1.1.0"], "name": "net", "type": "own", "tag": "only one"}`: `STATUS only one 1.1.0\n`,
	} {
		settings, _ := withFolder(t, config, files)
		enginetest.Passes(t, parse(t, settings, "cni: node/a, command: STATUS", calls+`matches: "^`+want+`$"`))
	}
}

func TestTheFolderAndThePluginsAreNamedFiles(t *testing.T) {
	_, dir := withFolder(t, `{"cniVersion": "1.1.0", "name": "net"}`, map[string]string{"1.conf": `{"type": "own"}`})
	scenarios, err := enginetest.Registry(t, systems()).Read(filepath.Join(dir, "test.yaml"), []byte("{cluster: {cni: {config: net.conflist, path: [.]}}, steps: []}"))
	require.NoError(t, err)
	assert.Subset(t, scenarios[0].NamedFiles(), []string{dir + "/net.conflist", dir + "/net/1.conf", dir + "/own", dir})
}

func TestBadFoldersAndVersions(t *testing.T) {
	const list = `{"cniVersion": "1.1.0", "name": "net"}`
	for _, c := range []struct{ config, file, want string }{
		{list, "{\n,}", "net/1.conf: line 2: invalid character"},
		{list, `{"type": "${nod}"}`, `net/1.conf: unknown placeholder "${nod}"`},
		{list, `{}`, "net/1.conf: error parsing configuration: missing 'type'"},
		{list, `{"type": "onw"}`, `there is no plugin "onw"`},
		{`{"cniVersion": "1.1.0", "name": "other"}`, "", "there is no other/*.conf beside it"},
		{`{"cniVersion": "1.1.0", "name": "net", "loadOnlyInlinedPlugins": true}`, "", "no 'plugins' key"},
		{`{"cniVersions": ["9.0.0"], "name": "net"}`, "", `"cniVersions" has no version up to 1.1.0`},
	} {
		settings, _ := withFolder(t, c.config, map[string]string{"1.conf": c.file})
		assert.ErrorContains(t, refusal(t, settings, web), c.want)
	}
}

func TestWithoutUnderlayRoutesThePluginsMustCarryTheTraffic(t *testing.T) {
	const far = "create: pod/db, node: b"
	bare := with(chain(t, "", stockBridge), "underlayRoutes: false")
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, bare, "create: node/b", web, far), "reachable"), "no_route")
	enginetest.Passes(t, parse(t, bare, "create: node/b", web, far,
		"exec: node/a, command: [ip, route, add, 10.0.2.0/24, via, 198.18.0.2, dev, uplink, onlink]",
		"exec: node/b, command: [ip, route, add, 10.0.1.0/24, via, 198.18.0.1, dev, uplink, onlink]"))
}
