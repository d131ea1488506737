package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/simtest"
)

// sudoers has Debian's defaults, but asks for no password and keeps no log.
const sudoers = `Defaults env_reset
Defaults secure_path="/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
Defaults use_pty
Defaults !syslog, !fqdn
%sudo ALL=(ALL:ALL) NOPASSWD: ALL
`

// login runs in mount and network namespaces of its own. It adds the user dev there, who has
// netchurn where go install puts it, and runs the script $1 in that user's home.
const login = `set -e
mount -t tmpfs tmpfs /usr/local/bin
mount -t tmpfs tmpfs /run
for file in sudoers passwd group shadow; do mount --bind "$PWD/etc/$file" /etc/$file; done
mount --bind "$PWD/home" /home
cd /home/dev
exec setpriv --reuid 4321 --regid 4321 --init-groups \
	env -i HOME=/home/dev PATH=/usr/local/bin:/usr/bin:/bin:/home/dev/go/bin sh -c "$1"`

// developer is an ordinary user who may use sudo.
type developer struct {
	t   *testing.T
	dir string
}

func newDeveloper(t *testing.T) developer {
	testenv.Privileged(t)
	testenv.Program(t, "sudo")
	d := developer{t, t.TempDir()}
	self, err := os.ReadFile("/proc/self/exe")
	require.NoError(t, err)
	failing, err := os.ReadFile("../../scenarios/ipsec/recycled-node.yaml")
	require.NoError(t, err)
	for name, text := range map[string]string{
		"etc/sudoers":              sudoers,
		"etc/passwd":               "root:x:0:0::/root:/bin/sh\ndev:x:4321:4321::/home/dev:/bin/sh\n",
		"etc/shadow":               "root:*:::::::\ndev:*:::::::\n",
		"etc/group":                "root:x:0:\nsudo:x:27:dev\ndev:x:4321:\n",
		"home/dev/go/bin/netchurn": string(self),
		"home/dev/node.yaml":       string(failing),
	} {
		path := filepath.Join(d.dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(text), 0o555))
	}
	require.NoError(t, exec.CommandContext(t.Context(), "chown", "-R", "4321:4321", filepath.Join(d.dir, "home/dev")).Run())
	return d
}

// types runs a script as the user, wants its exit status, and returns its output.
func (d developer) types(script string, status int) string {
	d.t.Helper()
	cmd := exec.CommandContext(d.t.Context(), "sh", "-c", login, "sh", script)
	cmd.Dir, cmd.SysProcAttr = d.dir, &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWNET}
	out, _ := cmd.CombinedOutput()
	require.Equal(d.t, status, cmd.ProcessState.ExitCode(), "%s\n%s", script, out)
	return string(out)
}

func (d developer) ownsAllAtHome() {
	d.t.Helper()
	assert.Empty(d.t, d.types("find . ! -user dev -o ! -group dev", 0))
}

// sudoCommand returns the first command with sudo that a text shows.
func sudoCommand(t *testing.T, text string) string {
	t.Helper()
	command := regexp.MustCompile(`(?m)sudo (\S+ )*\S+`).FindString(text)
	require.NotEmpty(t, command, text)
	return command
}

func TestPrintedCommandsWorkUnderSudo(t *testing.T) {
	d := newDeveloper(t)
	assert.Contains(t, d.types("sudo netchurn doctor", 1), "not found", "this is why no hint may say so")

	assert.Contains(t, d.types(sudoCommand(t, d.types("netchurn init scenarios", 0)), 0), "1 passed")
	assert.Contains(t, d.types("cd scenarios; "+sudoCommand(t, d.types("cat scenarios/starter.yaml", 0)), 0), "1 passed")
	assert.Contains(t, d.types(sudoCommand(t, d.types("netchurn run --help", 0)), 0), "wrote out/index.html")

	const netchurn = `sudo "$(which netchurn)" `
	failed := d.types(netchurn+"run node.yaml --bug nodeid-from-pod-events --out results/out --junit ci/new/junit.xml", 1)
	assert.Contains(t, d.types(sudoCommand(t, failed), 1), "XfrmOutPolBlock")
	assert.Contains(t, d.types("sudo results/out/node/reproduce.sh", 1), "XfrmOutPolBlock")
	found := d.types(netchurn+"explore --bug nodeid-leak-on-address-change --runs 1000", 1)
	assert.Contains(t, d.types(sudoCommand(t, found), 1), "FAIL failures/")
	d.types(netchurn+"init more/scenarios", 0)
	d.ownsAllAtHome()

	// The script finds the binary that wrote it, and else one that go install has made.
	d.types("mkdir bin && mv go/bin/netchurn bin && sudo bin/netchurn run node.yaml --out moved", 0)
	assert.Contains(t, d.types("sudo moved/node/reproduce.sh", 0), "1 passed")
	assert.Contains(t, d.types("mv bin/netchurn go/bin && sudo moved/node/reproduce.sh", 0), "1 passed")
}

func TestTheManualsInstallationWorksUnderSudo(t *testing.T) {
	readme, err := os.ReadFile("../../README.md")
	require.NoError(t, err)
	install := regexp.MustCompile(`(?m)^sudo install .*`).FindString(string(readme))
	require.NotEmpty(t, install)
	out := newDeveloper(t).types(install+"\nnetchurn init scenarios && sudo netchurn run --strict scenarios", 0)
	assert.Contains(t, out, "  sudo netchurn run --strict scenarios/starter.yaml\n")
	assert.Contains(t, out, "1 passed")
}

// TestGoTestUnderSudo starts this test binary as go test -exec sudo does.
func TestGoTestUnderSudo(t *testing.T) {
	if filepath.Base(os.Args[0]) == "user.test" {
		t.Run("skips", func(t *testing.T) { testenv.Program(t, "no-such-program") })
		t.Run("fails", func(t *testing.T) { simtest.Run(t, "node.yaml", simtest.Bugs("nodeid-from-pod-events")) })
		return
	}
	d := newDeveloper(t)
	const test = "sudo ./user.test -test.v -test.run ^TestGoTestUnderSudo$/"
	d.types("ln go/bin/netchurn user.test", 0)
	assert.Contains(t, d.types(test+"skips", 0), "--- SKIP")
	assert.Contains(t, d.types("NETCHURN_NO_SKIP= "+test+"skips", 0), "--- SKIP")
	assert.Contains(t, d.types("NETCHURN_NO_SKIP=1 "+test+"skips", 1), "NETCHURN_NO_SKIP is set")

	out := d.types(test+"fails -test.artifacts", 1)
	assert.Contains(t, out, "/home/dev/_artifacts/")
	assert.Regexp(t, `again go test -exec sudo -run \S+ github.com/\S+/cmd/netchurn\n`, out)
	out = d.types("mkdir tmp && "+strings.Replace(test, "sudo", "sudo TMPDIR=/home/dev/tmp", 1)+"fails", 1)
	assert.Contains(t, out, "/home/dev/tmp/netchurn-")
	d.ownsAllAtHome()
}
