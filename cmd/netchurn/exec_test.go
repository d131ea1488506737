package main

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
)

// daemon leaves its session and process group, and holds the pipe named held until it is killed.
const daemon = `setsid -f sh -c 'exec sleep 3600 3>held' </dev/null >/dev/null 2>&1`

// withPipes writes a scenario, with the named pipes held and gate and the plugin starter beside it.
func withPipes(t *testing.T, text string) (path string) {
	t.Helper()
	path = write(t, text)
	dir := filepath.Dir(path)
	for _, name := range []string{"held", "gate"} {
		require.NoError(t, syscall.Mkfifo(filepath.Join(dir, name), 0o600))
	}
	require.NoError(t, os.WriteFile(filepath.Join(dir, "starter"), []byte("#!/bin/sh\n"+daemon+"\ncat gate\n"), 0o755))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "net.conflist"), []byte(`{"cniVersion": "1.0.0", "name": "net", "plugins": [{"type": "starter"}]}`), 0o644))
	return path
}

func TestWhatAProgramStartsEndsWithTheRun(t *testing.T) {
	testenv.Privileged(t)
	const letItEnd = syscall.Signal(0)
	const (
		inGroup = `{cluster: {nodes: [a]}, steps: [{exec: node/a, timeout: 1h, command: [sh, -c, "sleep 3600 >held & cat gate"]}]}`
		inNode  = `{cluster: {nodes: [a]}, steps: [{exec: node/a, timeout: 1h, command: ./starter}]}`
		inPod   = `{cluster: {nodes: [a]}, steps: [{create: pod/web, node: a}, {exec: pod/web, timeout: 1h, command: ./starter}]}`
		plugin  = `{cluster: {nodes: [a], cni: {config: net.conflist, path: [.], timeout: 1h}}, steps: [{create: pod/web, node: a}]}`
	)
	for i, c := range []struct {
		scenario string
		signal   syscall.Signal
		status   int
	}{
		{inGroup, syscall.SIGINT, 130}, {inGroup, syscall.SIGKILL, -1},
		{inNode, letItEnd, 0}, {inNode, syscall.SIGINT, 130}, {inNode, syscall.SIGKILL, -1},
		{inPod, letItEnd, 0}, {inPod, syscall.SIGKILL, -1},
		{plugin, syscall.SIGTERM, 130}, {plugin, syscall.SIGKILL, -1},
	} {
		t.Run(fmt.Sprint(i), func(t *testing.T) {
			path := withPipes(t, c.scenario)
			cmd := command(t, "run", path)
			wait := begin(t, cmd)

			// The pipe opens when the daemon starts, and ends when it does.
			held, err := os.Open(filepath.Join(filepath.Dir(path), "held"))
			require.NoError(t, err)
			defer held.Close()
			if c.signal == letItEnd {
				require.NoError(t, os.WriteFile(filepath.Join(filepath.Dir(path), "gate"), nil, 0))
			} else {
				require.NoError(t, cmd.Process.Signal(c.signal))
			}
			_, err = io.ReadAll(held)
			require.NoError(t, err)
			assert.Equal(t, c.status, wait().status)
		})
	}
}

func TestADaemonLivesAsLongAsItsMachine(t *testing.T) {
	testenv.Privileged(t)
	// The lock is on a file of the host's, so that another machine can see it.
	const start = `{exec: node/a, command: [sh, -c, "exec 9<s.yaml; flock 9; mkfifo /run/up; setsid -f sh -c 'echo >/run/up; exec sleep 3600' >/dev/null 2>&1; cat /run/up"]}`
	got := netchurn(t, "run", write(t, `
cluster: {nodes: [a, b], datapath: false}
steps:
  - `+start+`
  # The first step makes sure that process 1 is the node's own, which the second cannot end.
  - {exec: node/a, command: [cat, /proc/self/comm, /proc/1/cmdline], stdout: netchurn-node-init}
  - {exec: node/a, command: [sh, -c, "kill -TERM 1; kill -KILL 1"]}
  - {exec: node/b, command: [flock, -n, s.yaml, "true"], status: 1}
  - {exec: node/b, command: [sh, -c, "cat /proc/[0-9]*/comm"], stdout: sh, lacks: sleep}
  - reboot: node/a
  - {exec: node/b, command: [flock, -n, s.yaml, "true"]}
  - `+start+`
  - delete: node/a
  - {exec: node/b, command: [flock, -n, s.yaml, "true"]}
  # An orphan that has ended is reaped, or this would wait for ever.
  - {exec: node/b, command: [sh, -c, "pid=$(true & echo $!); while test -e /proc/$pid; do :; done"]}
`))
	assert.Zero(t, got.status, got.stdout+got.stderr)
}
