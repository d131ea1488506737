package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
)

// hostState is what a run could leave in the machine's own namespaces.
func hostState(t *testing.T) (state string) {
	t.Helper()
	for _, name := range []string{"mounts", "net/route", "net/if_inet6", "net/dev_mcast"} {
		text, err := os.ReadFile("/proc/self/" + name)
		require.NoError(t, err)
		state += string(text)
	}
	return state
}

func TestSignalsLeaveNothing(t *testing.T) {
	testenv.Privileged(t)
	path := write(t, `
cluster: {nodes: 2, ipsec: true}
steps:
  - {create: pod/a, node: n1}
  - {create: pod/b, node: n2}
  - {repeat: 20000, steps: [{send: pod/a, to: pod/b}]}
`)
	const killed = -1
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: killed} {
		before, tmp := hostState(t), t.TempDir()
		r, w, err := os.Pipe()
		require.NoError(t, err)
		cmd := command(t, "run", "-v", path)
		cmd.Env, cmd.Stderr = append(cmd.Env, "TMPDIR="+tmp), w
		wait := begin(t, cmd)
		require.NoError(t, w.Close())

		// The run cannot end while nobody reads its log.
		log := bufio.NewScanner(r)
		for log.Scan() && !strings.Contains(log.Text(), "delivered to pod/b") {
		}
		assert.Equal(t, before, hostState(t))
		require.NoError(t, cmd.Process.Signal(signal))
		_, err = io.Copy(io.Discard, r)
		require.NoError(t, err)
		require.NoError(t, r.Close())

		assert.Equal(t, outcome{status: status}, wait())
		assert.Equal(t, before, hostState(t))
		left, err := os.ReadDir(tmp)
		require.NoError(t, err)
		assert.Empty(t, left)
	}
}

func TestOutOfDescriptorsIsNoFindingAndNoPass(t *testing.T) {
	testenv.Privileged(t)
	self, err := os.Executable()
	require.NoError(t, err)
	out := t.TempDir()
	for _, args := range []string{
		"run --strict " + firstRun,
		"run --strict --no-skip ../../scenarios/own/cni-host-local-leak.yaml",
		"bugs --verify ../../scenarios/ipsec/recycled-node.yaml",
		"explore --workers 1 --runs 2 --out " + out,
		"explore --workers 2 --runs 6 --shard 1/2 --out " + out + " " + firstRun,
	} {
		for limit, passed := 16, false; !passed; limit += 13 + limit/8 {
			cmd := exec.CommandContext(t.Context(), "sh", append([]string{"-c", `ulimit -n "$0" && exec "$@"`, strconv.Itoa(limit), self}, strings.Fields(args)...)...)
			cmd.Env = append(os.Environ(), asCommand+"=1")
			got := begin(t, cmd)()
			if passed = got.status == 0; passed {
				require.Greater(t, limit, 100, args)
				continue
			}
			require.Equal(t, 3, got.status, "%s with %d: %s%s", args, limit, got.stdout, got.stderr)
			require.Contains(t, got.stdout+got.stderr, "out of descriptors: raise the hard limit with ulimit -Hn", "%s with %d", args, limit)
		}
	}
	found, err := os.ReadDir(out)
	require.NoError(t, err)
	assert.Empty(t, found)
}
