package command_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

func read(t *testing.T, dir string, steps ...string) (*scenario.Scenario, error) {
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	text := "cluster: {nodes: [a], datapath: false}\nsteps:\n- {create: pod/web, node: a}\n"
	for _, step := range steps {
		text += "- {" + step + "}\n"
	}
	scenarios, err := registry.Read(filepath.Join(dir, "test.yaml"), []byte(text))
	if err != nil {
		return nil, err
	}
	return scenarios[0], nil
}

func parse(t *testing.T, dir string, steps ...string) *scenario.Scenario {
	sc, err := read(t, dir, steps...)
	require.NoError(t, err)
	return sc
}

func TestChecksFail(t *testing.T) {
	const program = `exec: pod/web, command: [sh, -c, "echo out; echo err >&2"], `
	for step, message := range map[string]string{
		program + "status: 3":                                              "want exit status 3, got exit status 0\nstdout: out\nstderr: err",
		program + "stdout: err":                                            `want "err" in stdout`,
		program + "stderr: out":                                            `want "out" in stderr`,
		program + "lacks: err":                                             `want no "err" in the output`,
		program + "matches: ^$":                                            "want stdout that matches ^$",
		`exec: node/a, command: [sh, -c, "kill $$"]`:                       "got exit status 143",
		"exec: node/a, command: [sleep, 600], timeout: 50ms":               "sleep did not end within 50ms, and was killed",
		"exec: node/a, command: [head, -c, 9000000, /dev/zero], status: 1": "(9000000 bytes)",
	} {
		assert.ErrorContains(t, enginetest.Fails(t, parse(t, ".", step), "check"), message)
	}
	assert.ErrorContains(t, enginetest.Fails(t, parse(t, ".", "exec: node/a, command: [./absent]"), "error"), "no such file")
}

func TestLongOutputIsJudgedToItsEnd(t *testing.T) {
	const program = `exec: node/a, command: [sh, -c, "head -c 5M /dev/zero; echo out; head -c 5M /dev/zero >&2; echo err >&2"], `
	enginetest.Passes(t, parse(t, ".", program+`stdout: out, stderr: err, lacks: other, matches: 'out\n$'`))
	for _, options := range []string{"lacks: out", "lacks: err", `matches: '^\x00*$'`} {
		assert.Error(t, enginetest.Fails(t, parse(t, ".", program+options), "check"), options)
	}
}

func TestTheInternetStandsForItsAddress(t *testing.T) {
	enginetest.Passes(t, parse(t, ".", "exec: node/a, command: [echo, '${internet}'], stdout: 198.51.100.1"))
}

func TestBadSteps(t *testing.T) {
	for step, message := range map[string]string{
		"exec: node/a, command: ip route | wc":        "write [ip, route, |, wc]",
		"exec: node/a, command: []":                   "command needs a program",
		"exec: node/a, command: [true], matches: '('": "missing closing )",
		"exec: node/a, command: [true], stdout: ''":   "stdout has no value",
		"exec: pod/db, command: [true]":               "unknown object pod/db",
	} {
		_, err := read(t, ".", step)
		assert.ErrorContains(t, err, message)
	}
}

func TestScriptBesideTheScenarioCannotChangeTheHost(t *testing.T) {
	dir, elsewhere := t.TempDir(), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "my script"), []byte("#!/bin/sh\ncat data /sys/class/net/*/type\n"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "data"), []byte("hello\n"), 0o644))
	here, err := os.Getwd()
	require.NoError(t, err)
	mounts, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	script := `exec: pod/web, command: [./my script], matches: "^hello\n1\n772\n$"`
	enginetest.Passes(t, parse(t, dir, script, "reboot: node/a", script,
		"exec: node/a, command: [touch, made], status: 1, stderr: Read-only",
		fmt.Sprintf("exec: node/a, command: [touch, %q], status: 1", here+"/made"),
		fmt.Sprintf("exec: node/a, command: [mkdir, -p, %q]", elsewhere+"/made")))
	for _, folder := range []string{dir, here, elsewhere} {
		_, err := os.Stat(folder + "/made")
		assert.ErrorIs(t, err, os.ErrNotExist)
	}
	after, err := os.ReadFile("/proc/self/mountinfo")
	require.NoError(t, err)
	assert.Equal(t, string(mounts), string(after))
}

func TestNothingIsLeftRunning(t *testing.T) {
	enginetest.Passes(t, parse(t, ".",
		`exec: node/a, command: [sh, -c, "exec 9>/run/held; flock 9; sleep 600 &"]`,
		"exec: node/a, command: [flock, /run/held, true]"))
}

func TestANewMachineHasANewDisk(t *testing.T) {
	enginetest.Passes(t, parse(t, ".", "exec: node/a, command: [touch, /var/flag]",
		"delete: node/a", "create: node/a", "exec: node/a, command: [test, -e, /var/flag], status: 1"))
}

func TestACutLinkStaysCutAcrossAReboot(t *testing.T) {
	enginetest.Passes(t, parse(t, ".", "exec: node/a, command: [true]", "cut: node/a", "reboot: node/a",
		"send: pod/web, to: internet, expect: {dropped: link_cut}"))
}

func TestAScriptThatCannotStartSaysWhy(t *testing.T) {
	for _, c := range []struct {
		command, text string
		mode          os.FileMode
		want          string
	}{
		{"try.sh", "#!/bin/sh\n", 0o755, "write ./try.sh"},
		{"./try.sh", "#!/bin/sh\n", 0o644, "chmod +x"},
		{"./try.sh", "true\n", 0o755, "needs a first line"},
		{"./try.sh", "#!/bin/absent\n", 0o755, "the interpreter of its #! line"},
	} {
		dir := t.TempDir()
		require.NoError(t, os.WriteFile(filepath.Join(dir, "try.sh"), []byte(c.text), c.mode))
		assert.ErrorContains(t, enginetest.Fails(t, parse(t, dir, "exec: node/a, command: ["+c.command+"]"), "error"), c.want)
	}
}

func TestAProgramsDropIsNotBlamedOnTheNextProbe(t *testing.T) {
	const probe = "send: pod/web, to: 203.0.113.9, expect: {dropped: kernel/IP_INNOROUTES}"
	enginetest.Passes(t, parse(t, ".", "exec: node/a, command: [ip, route, add, throw, 203.0.113.9]", probe,
		"exec: node/a, command: [ip, xfrm, policy, add, dst, 203.0.113.8, dir, out, action, block]",
		`exec: node/a, command: [bash, -c, "echo >/dev/udp/203.0.113.8/7"], status: 1, stderr: not permitted`, probe))
}
