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

func TestASignalEndsWhatAStepStarted(t *testing.T) {
	testenv.Privileged(t)
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		path := write(t, `{cluster: {nodes: [a]}, steps: [{exec: node/a, timeout: 1h, command: [sh, -c, "sleep 3600 >fifo & wait"]}]}`)
		fifo := filepath.Join(filepath.Dir(path), "fifo")
		require.NoError(t, syscall.Mkfifo(fifo, 0o600))
		cmd := command(t, "run", path)
		wait := begin(t, cmd)

		// The pipe opens when the grandchild starts, and ends when it does.
		held, err := os.Open(fifo)
		require.NoError(t, err)
		require.NoError(t, cmd.Process.Signal(signal))
		_, err = io.ReadAll(held)
		require.NoError(t, err)
		assert.Equal(t, status, wait().status, fmt.Sprint(signal))
		require.NoError(t, held.Close())
	}
}
