package intercept_test

import (
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/lab/intercept"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/testenv"
)

type (
	operation = intercept.Operation
	verdict   = intercept.Verdict
)

var path = "PATH=" + os.Getenv("PATH") + ":/usr/sbin:/sbin"

// rig is an island, with a record of what its daemons did.
type rig struct {
	*testing.T
	files *spawn.Files
	lines chan string

	mu            sync.Mutex
	reads, writes []operation
}

// newRig gives the island the link v0, which is up and has 10.0.0.1/24.
func newRig(t *testing.T, programs ...string) *rig {
	t.Helper()
	testenv.Privileged(t)
	for _, name := range append(programs, "ip") {
		if _, err := spawn.Find("/", name); err != nil {
			testenv.Skip(t, name+" is not installed")
		}
	}
	files, err := spawn.NewIsland(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, files.Close()) })
	r := &rig{T: t, files: files, lines: make(chan string, 1000)}
	r.sh("ip link add v0 up type veth peer name v1; ip link set v1 up; ip address add 10.0.0.1/24 dev v0")
	return r
}

// sh runs a script with no gate, and returns its output.
func (r *rig) sh(script string) string {
	r.Helper()
	result, err := r.files.Run(spawn.Command{Path: "/bin/sh", Args: []string{"sh", "-ec", script}, Env: []string{path}, Dir: "/", Timeout: time.Minute})
	require.NoError(r, err)
	require.Zero(r, result.Status, string(result.Stderr))
	return string(result.Stdout)
}

// start runs a script whose writes go to decide, unless that is nil. In the script,
// "$0" NAME runs one of the agents of this binary.
func (r *rig) start(script string, decide func(operation) verdict) *spawn.Daemon {
	r.Helper()
	self, err := os.Executable()
	require.NoError(r, err)
	d, err := r.files.StartDaemon(spawn.DaemonCommand{
		Path: "/bin/sh", Args: []string{"sh", "-c", script, self}, Dir: "/", Folders: []string{self},
		Env:    []string{path, agentVariable + "=1", "GOCOVERDIR=/run", "GORACE=atexit_sleep_ms=0"},
		OnLine: func(line string) { r.lines <- line },
		Gate: func(o operation) verdict {
			r.mu.Lock()
			if o.Read {
				r.reads = append(r.reads, o)
			} else {
				r.writes = append(r.writes, o)
			}
			r.mu.Unlock()
			if o.Read || decide == nil {
				return verdict{}
			}
			return decide(o)
		},
	})
	require.NoError(r, err)
	return d
}

// output waits for a daemon, and returns the lines that have not been taken.
func (r *rig) output(d *spawn.Daemon) (lines []string) {
	<-d.Exited()
	for len(r.lines) > 0 {
		lines = append(lines, <-r.lines)
	}
	return lines
}

func always(v verdict) func(operation) verdict { return func(operation) verdict { return v } }
