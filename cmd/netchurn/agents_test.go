package main

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab/tools"
	"github.com/netchurn/netchurn/internal/testenv"
)

func requireAgents(tb testing.TB) {
	testenv.Privileged(tb)
	testenv.Programs(tb, tools.Names()...)
}

// family returns a process and all its descendants.
func family(pid int) []int {
	all := []int{pid}
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", pid))
	for _, list := range lists {
		children, _ := os.ReadFile(list) // The thread may have ended.
		for child := range strings.FieldsSeq(string(children)) {
			number, _ := strconv.Atoi(child)
			all = append(all, family(number)...)
		}
	}
	return all
}

func programOf(pid int) string {
	name, _ := os.ReadFile(fmt.Sprintf("/proc/%d/comm", pid))
	return strings.TrimSpace(string(name))
}

// volatile matches the settings that the kernel changes by itself, or as it loads a module.
var volatile = regexp.MustCompile(`/(ns_last_pid|perf_event_max_sample_rate|tainted|stat_refresh|nf_log/\d+)$`)

// hostSettings reads those that a process could write.
func hostSettings() map[string]string {
	settings := map[string]string{}
	for _, root := range []string{"/proc/sys/net", "/proc/sys/kernel", "/proc/sys/vm", "/sys/module/nf_conntrack/parameters"} {
		_ = filepath.Walk(root, func(path string, info fs.FileInfo, err error) error { // It returns no error.
			if err == nil && info.Mode().IsRegular() && info.Mode()&0o600 == 0o600 && !volatile.MatchString(path) {
				value, _ := os.ReadFile(path) // Some cannot be read until they are set.
				settings[path] = string(value)
			}
			return nil
		})
	}
	return settings
}

// remains are the processes of a run, and the namespaces that it has made.
type remains struct {
	// programs has the name of each process, by its folder in /proc, which no later process can take over.
	programs map[*os.Root]string
	// namespaces are kept open, so that the kernel gives their numbers to no other.
	namespaces []os.FileInfo
}

func remainsOf(t *testing.T, root int) remains {
	r := remains{programs: map[*os.Root]string{}}
	for _, pid := range family(root) {
		if folder, ended := os.OpenRoot(fmt.Sprint("/proc/", pid)); ended == nil {
			t.Cleanup(func() { folder.Close() })
			r.programs[folder] = programOf(pid)
		}
		for _, kind := range []string{"net", "mnt"} {
			file, ended := os.Open(fmt.Sprintf("/proc/%d/ns/%s", pid, kind))
			if ended != nil {
				continue
			}
			t.Cleanup(func() { file.Close() })
			namespace, err := file.Stat()
			require.NoError(t, err)
			own, err := os.Stat("/proc/thread-self/ns/" + kind)
			require.NoError(t, err)
			if !os.SameFile(namespace, own) {
				r.namespaces = append(r.namespaces, namespace)
			}
		}
	}
	require.NotEmpty(t, r.namespaces)
	return r
}

// assertGone waits for the processes to end, and then looks for any other in the namespaces.
func (r remains) assertGone(t *testing.T) {
	for folder, name := range r.programs {
		// A process has ended once it has left its namespaces. Whoever inherits it may be slow to reap it.
		require.Eventually(t, func() bool {
			_, ended := folder.Readlink("ns/mnt")
			return ended != nil
		}, time.Minute, time.Millisecond, "%s outlived netchurn", name)
	}
	links, err := filepath.Glob("/proc/[0-9]*/ns/[nm][en]t")
	require.NoError(t, err)
	for _, link := range links {
		if used, ended := os.Stat(link); ended == nil {
			assert.False(t, slices.ContainsFunc(r.namespaces, func(made os.FileInfo) bool { return os.SameFile(made, used) }), "%s is the run's", link)
		}
	}
}

func TestKillingARunOfAgentsLeavesNothing(t *testing.T) {
	requireAgents(t)
	const pause = `{pause: kube-proxy/a, write: table/netfilter}, {create: service/s, selector: {app: s}, ports: [{port: 80}]}, {advance: 3m}`
	for name, c := range map[string]struct {
		// The kill comes once the log has a line that matches, and the program runs.
		steps, line, program string
	}{
		"the API server starts": {"", "process=scenario", "kube-apiserver"},
		"the agents start":      {"", "process=flannel/a", "flanneld"},
		"an agent is paused":    {pause, `msg="pause .*process=kube-proxy/a`, "kube-proxy"},
		"the cluster converges": {"{create: pod/web, node: a}", "the agents' periods", "kube-proxy"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			state, settings, tmp := hostState(t), hostSettings(), t.TempDir()
			require.Contains(t, settings, "/proc/sys/net/ipv4/ip_forward")
			r, w, err := os.Pipe()
			require.NoError(t, err)
			defer r.Close()
			cmd := command(t, "run", "-v", "--patience", "3m", write(t, "{cluster: {nodes: [a], agents: [flannel, kube-proxy]}, steps: ["+c.steps+"]}"))
			cmd.Env, cmd.Stderr = append(cmd.Env, "TMPDIR="+tmp), w
			wait, pid := begin(t, cmd), cmd.Process.Pid
			require.NoError(t, w.Close())

			for log, line := bufio.NewScanner(r), regexp.MustCompile(c.line); !line.Match(log.Bytes()); {
				require.True(t, log.Scan(), "the run ended first")
			}
			go io.Copy(io.Discard, r) //nolint:errcheck // It ends with the pipe.
			require.Eventually(t, func() bool {
				return slices.ContainsFunc(family(pid), func(pid int) bool { return programOf(pid) == c.program })
			}, time.Minute, 5*time.Millisecond)

			// Once it has stopped, it starts nothing that the list would lack.
			require.NoError(t, cmd.Process.Signal(unix.SIGSTOP))
			require.NoError(t, unix.Waitid(unix.P_PID, pid, &unix.Siginfo{}, unix.WSTOPPED, nil))
			left := remainsOf(t, pid)
			require.NoError(t, cmd.Process.Kill())
			assert.Equal(t, -1, wait().status)

			left.assertGone(t)
			assert.Equal(t, state, hostState(t))
			now := hostSettings()
			for path, was := range settings {
				assert.Equal(t, was, now[path], path)
			}
			files, err := os.ReadDir(tmp)
			require.NoError(t, err)
			assert.Empty(t, files)
		})
	}
}
