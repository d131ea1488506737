package spawn_test

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/intercept"
	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/internal/testenv"
)

func island(t *testing.T) *spawn.Files {
	t.Helper()
	testenv.Privileged(t)
	f, err := spawn.NewIsland(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, f.Close()) })
	return f
}

func script(text string) spawn.DaemonCommand {
	return spawn.DaemonCommand{Path: "/bin/sh", Args: []string{"sh", "-ec", text}, Dir: "/"}
}

func start(t *testing.T, f *spawn.Files, c spawn.DaemonCommand) (*spawn.Daemon, <-chan string) {
	t.Helper()
	lines := make(chan string, 1000)
	c.OnLine = func(line string) { lines <- line }
	d, err := f.StartDaemon(c)
	require.NoError(t, err)
	go func() {
		<-d.Exited()
		close(lines)
	}()
	return d, lines
}

func rest(lines <-chan string) (all []string) {
	for line := range lines {
		all = append(all, line)
	}
	return all
}

// output runs a daemon that must succeed.
func output(t *testing.T, f *spawn.Files, c spawn.DaemonCommand) []string {
	t.Helper()
	d, lines := start(t, f, c)
	all := rest(lines)
	require.Zero(t, d.Status(), all)
	return all
}

func run(t *testing.T, f *spawn.Files, sandbox, text string) string {
	t.Helper()
	result, err := f.Run(spawn.Command{Path: "/bin/sh", Args: []string{"sh", "-ec", text}, Dir: "/", Sandbox: sandbox, Timeout: time.Minute})
	require.NoError(t, err)
	require.Zero(t, result.Status, string(result.Stderr))
	return string(result.Stdout)
}

// processes counts those of the node, with its first.
func processes(t *testing.T, f *spawn.Files) int {
	t.Helper()
	all, err := filepath.Glob(f.Path("/proc/[0-9]*/exe"))
	require.NoError(t, err)
	living := 0
	for _, exe := range all {
		if _, err := os.Stat(exe); err == nil {
			living++
		}
	}
	return living
}

func settled(d *spawn.Daemon) spawn.Usage {
	for {
		if usage := d.Usage(); !usage.Runnable && usage == d.Usage() {
			return usage
		}
		runtime.Gosched()
	}
}

func TestEveryLineIsGivenInOrderAndCut(t *testing.T) {
	d, lines := start(t, island(t), script(`echo one; echo two >&2; echo; printf '%09000d\n' 0; printf last; exit 3`))
	assert.Equal(t, []string{"one", "two", "", strings.Repeat("0", 4096), "last"}, rest(lines))
	assert.Equal(t, 3, d.Status())
}

func TestDescendantsEndWithTheProgram(t *testing.T) {
	for name, c := range map[string]struct {
		end    func(*spawn.Files, *spawn.Daemon)
		status int
	}{
		"kill":      {func(_ *spawn.Files, d *spawn.Daemon) { d.Kill() }, 137},
		"frozen":    {func(_ *spawn.Files, d *spawn.Daemon) { d.Freeze(); d.Kill() }, 137},
		"terminate": {func(_ *spawn.Files, d *spawn.Daemon) { d.Terminate() }, 143},
	} {
		t.Run(name, func(t *testing.T) {
			f := island(t)
			d, lines := start(t, f, script(`setsid sh -c 'echo up; exec sleep 1000 >/dev/null 2>&1' & exec sleep 1000`))
			require.Equal(t, "up", <-lines)
			settled(d)
			require.Equal(t, 4, processes(t, f))
			c.end(f, d)
			<-d.Exited()
			assert.Equal(t, c.status, d.Status())
			assert.Equal(t, 1, processes(t, f))

			d.Kill()
			d.Terminate()
			d.Freeze()
			d.Thaw()
			assert.Zero(t, d.Usage())
		})
	}
}

func TestCloseAndTheContextEndADaemon(t *testing.T) {
	f := island(t)
	d, _ := start(t, f, script("sleep 1000"))
	require.NoError(t, f.Close())
	<-d.Exited()
	assert.Equal(t, 137, d.Status())
	_, err := f.StartDaemon(script("true"))
	assert.EqualError(t, err, "the node is not running")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	f, err = spawn.NewIsland(ctx)
	require.NoError(t, err)
	defer f.Close()
	d, _ = start(t, f, script("sleep 1000"))
	cancel()
	<-d.Exited()
	assert.Equal(t, 137, d.Status())
}

func TestUsageFollowsAChildThroughFreezeAndThaw(t *testing.T) {
	d, lines := start(t, island(t), script(`setsid sh -c 'echo up; while :; do :; done' & wait`))
	require.Equal(t, "up", <-lines)
	assert.True(t, d.Usage().Runnable)
	d.Freeze()
	frozen := settled(d)
	d.Thaw()
	assert.True(t, d.Usage().Runnable)
	for d.Usage().CPU <= frozen.CPU {
		runtime.Gosched()
	}
}

func TestADaemonThatCannotStartSaysWhyAndLeavesNothing(t *testing.T) {
	f, dir := island(t), t.TempDir()
	program := func(name, content string) spawn.DaemonCommand {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o755))
		return spawn.DaemonCommand{Path: filepath.Join(dir, name), Args: []string{name}}
	}
	for want, c := range map[string]spawn.DaemonCommand{
		"the interpreter of its #! line": program("orphan", "#!/no/such\n"),
		"must be built for this machine": program("foreign", "\x7fELF"),
		"no such file":                   {Path: "/no/such"},
		"may have 64 bytes":              {Path: "/bin/sh", Hostname: strings.Repeat("a", 65)},
		"write /etc/../usr/x: a file":    {Path: "/bin/sh", Files: map[string][]byte{"/etc/../usr/x": nil}},
		"write /var/lib on the node":     {Path: "/bin/sh", Files: map[string][]byte{"/var/lib": nil}},
	} {
		c.Gate = func(intercept.Operation) intercept.Verdict { return intercept.Verdict{} }
		_, err := f.StartDaemon(c)
		assert.ErrorContains(t, err, want)
		assert.Equal(t, 1, processes(t, f), want)
	}
}

func TestNothingOutlivesAParentThatIsKilled(t *testing.T) {
	const role = "SPAWN_TEST_PARENT"
	if os.Getenv(role) != "" {
		f := island(t)
		c := script(`setsid sleep 1000 & echo up; sleep 1000`)
		c.Gate = func(intercept.Operation) intercept.Verdict { return intercept.Verdict{} }
		d, lines := start(t, f, c)
		<-lines
		settled(d)
		d.Freeze()
		fmt.Println(f.Path("/proc"))
		_, _ = os.Stdin.Read(make([]byte, 1))
		return
	}
	testenv.Privileged(t)
	parent := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), role+"=1")
	_, err := parent.StdinPipe()
	require.NoError(t, err)
	stdout, err := parent.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, parent.Start())
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	proc, err := os.Open(strings.Replace(strings.TrimSpace(line), "self", fmt.Sprint(parent.Process.Pid), 1))
	require.NoError(t, err)
	defer proc.Close()
	living := func() (n int) {
		for id := range 100 {
			if unix.Faccessat(int(proc.Fd()), fmt.Sprint(id, "/exe"), unix.F_OK, 0) == nil {
				n++
			}
		}
		return n
	}
	require.GreaterOrEqual(t, living(), 4)

	require.NoError(t, parent.Process.Kill())
	require.Error(t, parent.Wait())
	require.Eventually(t, func() bool { return living() == 0 }, time.Minute, time.Millisecond)
}
