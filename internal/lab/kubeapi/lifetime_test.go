package kubeapi

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/internal/testenv"
)

// The tests in this file each start a server, so they run side by side, after the others.
func TestAServerThatHasDiedIsReplaced(t *testing.T) {
	t.Parallel()
	s := acquire(t)
	s.Release()
	daemon := s.instance.processes[1].daemon
	daemon.Kill()
	<-daemon.Exited()

	next := acquire(t)
	require.NotSame(t, s.instance, next.instance)
	assert.NoError(t, next.EnsureNamespace(t.Context(), "shop"))
	<-s.instance.processes[0].daemon.Exited()
}

// children lists the processes that a process has started, by name.
func children(t *testing.T, parent int) map[string]int {
	paths, err := filepath.Glob("/proc/[0-9]*/stat")
	require.NoError(t, err)
	found := map[string]int{}
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // The process may have ended.
		if fields := strings.Fields(string(stat)); len(fields) > 3 && fields[3] == strconv.Itoa(parent) {
			found[strings.Trim(fields[1], "()")], _ = strconv.Atoi(fields[0])
		}
	}
	return found
}

func TestBothProgramsEndWithAKilledParent(t *testing.T) {
	t.Parallel()
	const role = "KUBEAPI_TEST_PARENT"
	testenv.Privileged(t)
	testenv.Programs(t, Programs...)
	if os.Getenv(role) != "" {
		acquire(t)
		fmt.Println("ready")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	output, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	line, _ := bufio.NewReader(output).ReadString('\n')
	require.Equal(t, "ready\n", line)

	var pidfds []int
	for _, name := range Programs {
		path, err := tools.Find(name)
		require.NoError(t, err)
		pidfd, err := unix.PidfdOpen(children(t, parent.Process.Pid)[filepath.Base(path)], 0)
		require.NoError(t, err, name)
		defer unix.Close(pidfd)
		pidfds = append(pidfds, pidfd)
	}
	require.NoError(t, parent.Process.Kill())
	_ = parent.Wait() // It reports the signal.
	for i, pidfd := range pidfds {
		var ended int
		for err = unix.EINTR; errors.Is(err, unix.EINTR); {
			ended, err = unix.Poll([]unix.PollFd{{Fd: int32(pidfd), Events: unix.POLLIN}}, int(patience.Milliseconds()))
		}
		assert.Equal(t, 1, ended, "%s outlived its parent", Programs[i])
	}
}
