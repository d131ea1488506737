// Package scripts is not part of the API: it tests the shell scripts beside it.
package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The mock of apt-get logs its arguments, and makes the files of each package.
const aptGet = `echo "$DEBIAN_FRONTEND apt-get $*" >>"$HOME/log"
for word; do case $word in
	qemu-system-x86) ln -s true "$HOME/path/qemu-system-x86_64" ;;
	iproute2) ln -s true "$HOME/path/ip" && ln -s true "$HOME/path/tc" ;;
	nftables) ln -s true "$HOME/path/nft" ;;
	kmod) ln -s true "$HOME/path/modprobe" ;;
	tshark | chromium | iptables | ipset | gcc | jq) ln -s true "$HOME/path/$word" ;;
	curl) test -e "$HOME/path/curl" || ln -s true "$HOME/path/curl" ;;
	containernetworking-plugins) for p in bridge ptp host-local; do ln -s ../path/true "$HOME/cni/$p"; done ;;
esac; done`

const dpkgDeb = `case $1 in
	-f) echo 'libnss3 (>= 3), libgtk-3-0 | libgtk-4-1' ;;
	-x) mkdir -p "$3/opt/google/chrome" && cp "$HOME/path/true" "$3/opt/google/chrome/google-chrome" ;;
esac`

// machine is a home folder with a copy of the scripts, and a PATH that holds only
// mocks and basic commands.
type machine struct {
	*testing.T
	home string
}

func newMachine(t *testing.T, mocks map[string]string) machine {
	m := machine{t, t.TempDir()}
	require.NoError(t, os.CopyFS(filepath.Join(m.home, "scripts"), os.DirFS(".")))
	for _, folder := range []string{"path", "cni"} {
		require.NoError(t, os.Mkdir(filepath.Join(m.home, folder), 0o777))
	}
	for _, name := range strings.Fields("bash env dirname realpath grep mkdir ln rm mv cp") {
		path, err := exec.LookPath(name)
		require.NoError(t, err)
		require.NoError(t, os.Symlink(path, filepath.Join(m.home, "path", name)))
	}
	mocks["true"], mocks["sudo"] = "", `shift; exec "$@"`
	for name, text := range mocks {
		require.NoError(t, os.WriteFile(filepath.Join(m.home, "path", name), []byte("#!/bin/sh\n"+text+"\n"), 0o777))
	}
	return m
}

// install runs the script, and returns its output and its calls of apt-get.
func (m machine) install(status int, args ...string) (output, calls string) {
	m.Helper()
	log := filepath.Join(m.home, "log")
	require.NoError(m, os.WriteFile(log, nil, 0o666))
	cmd := exec.CommandContext(m.Context(), filepath.Join(m.home, "scripts/install-test-tools"), args...)
	cmd.Env = []string{"HOME=" + m.home, "PATH=" + m.home + "/bin/tools:" + m.home + "/path", "CNI_FOLDERS=" + m.home + "/cni", "ROOT_FOLDERS=" + m.home}
	out, _ := cmd.CombinedOutput()
	require.Equal(m, status, cmd.ProcessState.ExitCode(), string(out))
	logged, err := os.ReadFile(log)
	require.NoError(m, err)
	return string(out), string(logged)
}

func (m machine) browser() string {
	path, err := os.Readlink(filepath.Join(m.home, "bin/tools/chromium"))
	require.NoError(m, err)
	return path
}

func TestDebianGetsWhatIsMissingOnce(t *testing.T) {
	m := newMachine(t, map[string]string{"apt-get": aptGet, "apt-cache": "echo '  Candidate: 140.0-1'"})
	_, calls := m.install(0, "qemu")
	assert.Regexp(t, `^noninteractive .* update\nnoninteractive .* install \S+ qemu-system-x86\n$`, calls)
	_, calls = m.install(0)
	assert.Regexp(t, `install \S+ tshark containernetworking-plugins chromium iproute2 iptables nftables ipset kmod gcc libc6-dev curl jq\n$`, calls)
	output, calls := m.install(0)
	assert.Empty(t, output+calls)
}

func ubuntu(curl string) map[string]string {
	return map[string]string{
		"apt-get": aptGet, "apt-cache": "echo '  Candidate: (none)'", "curl": curl, "dpkg-deb": dpkgDeb,
		"chromium-browser": `exec /snap/bin/chromium "$@"`, "snap": "",
	}
}

func TestUbuntuGetsABrowserThatIsNoSnap(t *testing.T) {
	m := newMachine(t, ubuntu(""))
	require.NoError(t, os.Symlink("snap", filepath.Join(m.home, "path/chromium")))
	_, calls := m.install(0)
	assert.NotContains(t, calls, "chromium")
	assert.Regexp(t, `satisfy \S+ libnss3`, calls)
	assert.Contains(t, m.browser(), ".cache/netchurn/chrome/opt/")
	output, calls := m.install(0)
	assert.Empty(t, output+calls)
}

func TestAFailedDownloadLeavesNothing(t *testing.T) {
	m := newMachine(t, ubuntu("exit 6"))
	output, _ := m.install(3)
	assert.Regexp(t, `could not be installed:\n  chromium, .*\n$`, output)
	left, err := os.ReadDir(filepath.Join(m.home, ".cache/netchurn"))
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestOtherSystemsAreToldWhatIsMissing(t *testing.T) {
	m := newMachine(t, map[string]string{"qemu-system-x86_64": "", "google-chrome": "", "ip": "", "tc": "", "iptables": "", "nft": "", "ipset": "", "modprobe": "", "gcc": "", "curl": "", "jq": ""})
	output, _ := m.install(3)
	assert.Regexp(t, `package manager:\n  tshark .*\n  the CNI plugins .*\n$`, output)
	assert.Equal(t, "google-chrome", filepath.Base(m.browser()))
}

func TestTheUsersProgramsAreFoundAsRoot(t *testing.T) {
	m := newMachine(t, map[string]string{})
	// Like sudo, this mock drops the environment.
	require.NoError(t, os.WriteFile(m.home+"/path/sudo", []byte("#!/bin/sh\nshift; exec env -i \"$@\"\n"), 0o777))
	cmd := exec.CommandContext(t.Context(), m.home+"/scripts/as-root", "env")
	// bash takes EUID from the environment, so the script calls sudo even if this test is root.
	cmd.Env = []string{"EUID=1000", "PATH=" + m.home + "/path", "XDG_CACHE_HOME=/cache", "NETCHURN_PROGRAM_ETCD=/my/etcd"}
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, string(out))
	assert.ElementsMatch(t, []string{cmd.Env[1], "NETCHURN_TOOLS=/cache/netchurn/tools", "NETCHURN_PROGRAM_ETCD=/my/etcd"}, strings.Fields(string(out)))
}
