package spawn_test

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/lab/cluster/clustertest"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/testenv"
)

func TestADaemonSharesItsNodesFilesAndEndsAtAReboot(t *testing.T) {
	testenv.Privileged(t)
	lab := clustertest.New(t, cluster.Options{})
	machine, err := lab.AddMachine("a", cluster.NumberedAddresses(1))
	require.NoError(t, err)
	f := spawn.NewFiles(t.Context())
	defer f.Close()
	require.NoError(t, f.Use(machine))
	assert.Equal(t, "read-only\n", run(t, f, "", "mkfifo /run/go; test -w /etc || echo read-only"))

	c := script(`uname -n; cat /etc/spawn-test/conf /run/spawn-test; test -s /etc/passwd
		echo kept >/etc/spawn-test/out; mkdir /sys/fs/bpf/pins; echo up
		read line </run/go; stat -fc %T /run/netns/web.1; exec sleep 1000`)
	c.Hostname = "node-a"
	c.Files = map[string][]byte{"/etc/spawn-test/conf": []byte("conf\n"), "/var/run/spawn-test": []byte("run\n")}
	d, lines := start(t, f, c)
	require.Equal(t, []string{"node-a", "conf", "run", "up"}, []string{<-lines, <-lines, <-lines, <-lines})
	assert.DirExists(t, f.Path("/sys/fs/bpf/pins"))
	assert.NoDirExists(t, "/etc/spawn-test")
	_, err = machine.AddSandbox("web.1", "web")
	require.NoError(t, err)
	run(t, f, "web.1", "echo >/run/go")
	assert.Equal(t, "nsfs", <-lines)

	address := cluster.NumberedAddresses(1).IP.String() + ":80"
	listener, err := f.Listen(address)
	require.NoError(t, err)
	require.NoError(t, listener.Close())

	machine, err = lab.Replace(machine)
	require.NoError(t, err)
	<-d.Exited()
	_, err = f.Listen(address)
	assert.EqualError(t, err, "the node is not running")
	require.NoError(t, f.Use(machine))
	assert.NoFileExists(t, f.Path("/run/spawn-test"))
	assert.FileExists(t, f.Path("/etc/spawn-test/out"))
	assert.Equal(t, []string{"kept"}, output(t, f, script("cat /etc/spawn-test/out")))
}

// The script only asks whether it could write.
func TestADaemonCannotWriteMachineWideSettings(t *testing.T) {
	c := script(`for path in /proc/sys/kernel/panic /proc/sys/vm/overcommit_memory /proc/sysrq-trigger \
			/proc/sys/net/netfilter/nf_hooks_lwtunnel /proc/sys/net/netfilter/nf_conntrack_max /sys/class/net/lo/mtu /sys/module /usr \
			/proc/sys/net/ipv4/ip_forward /sys/fs/bpf; do
			if test -w $path; then echo $path; fi
		done`)
	f := island(t)
	assert.Equal(t, []string{"/proc/sys/net/ipv4/ip_forward", "/sys/fs/bpf"}, output(t, f, c))
	assert.Equal(t, "as before\n", run(t, f, "", "test -w /sys/class/net/lo/mtu; echo as before"))

	sets := output(t, f, script("grep -E '^Cap(Eff|Bnd)' /proc/self/status"))
	require.Len(t, sets, 2)
	for _, line := range sets {
		set, err := strconv.ParseUint(strings.Fields(line)[1], 16, 64)
		require.NoError(t, err)
		assert.Zero(t, set&(1<<unix.CAP_SYS_MODULE|1<<unix.CAP_SYS_TIME|1<<unix.CAP_SYS_BOOT), line)
		assert.NotZero(t, set&(1<<unix.CAP_NET_ADMIN), line)
	}
}

func TestADaemonFindsNoSocketOfTheHost(t *testing.T) {
	f, shown, hidden := island(t), t.TempDir(), t.TempDir()
	for _, dir := range []string{shown, hidden} {
		listener, err := net.Listen("unix", filepath.Join(dir, "a socket"))
		require.NoError(t, err)
		defer listener.Close()
	}
	require.NoError(t, os.WriteFile(filepath.Join(shown, "file"), nil, 0o644))
	c := script(`for path in "$0/file" "$0/a socket" "$1/a socket"; do if test -f "$path" -o -S "$path"; then echo "$path"; fi; done`)
	c.Args, c.Folders = append(c.Args, shown, hidden), []string{shown}
	assert.Equal(t, []string{shown + "/file"}, output(t, f, c))
}

func TestListenAndDialStayOnTheirIsland(t *testing.T) {
	f, other := island(t), island(t)
	assert.Equal(t, "lo\n", run(t, f, "", "ls /sys/class/net"))
	listener, err := f.Listen("127.0.0.1:0")
	require.NoError(t, err)
	defer listener.Close()
	// The island's own table is the proof of where the socket is, before anything is sent.
	require.Equal(t, "1\n", run(t, f, "", "grep -c 0100007F /proc/net/tcp"))
	address := listener.Addr().String()

	client, err := f.Dial(t.Context(), "tcp", address)
	require.NoError(t, err)
	_, err = io.WriteString(client, "hello")
	require.NoError(t, err)
	require.NoError(t, client.Close())
	server, err := listener.Accept()
	require.NoError(t, err)
	defer server.Close()
	got, err := io.ReadAll(server)
	require.NoError(t, err)
	assert.Equal(t, "hello", string(got))

	_, err = other.Dial(t.Context(), "tcp", address)
	assert.ErrorIs(t, err, unix.ECONNREFUSED)
	_, err = f.Listen("localhost:0")
	assert.ErrorContains(t, err, "is not an IP address with a port")
	_, err = f.Dial(t.Context(), "unix", filepath.Join(t.TempDir(), "socket"))
	assert.ErrorContains(t, err, "must be TCP or UDP")

	require.NoError(t, f.Close())
	_, err = f.Dial(t.Context(), "tcp", address)
	assert.EqualError(t, err, "the node is not running")
	_, err = f.Listen(":0")
	assert.EqualError(t, err, "the node is not running")
}
