package explore_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// warmUp is the runs in which the workers' pools of namespaces fill.
func warmUp() int { return 50 * runtime.NumCPU() }

// measured does runs without slow moves, and calls mark after the warm-up and each run from then on.
func measured(b *testing.B, runs int, mark func(done int, r *explore.Report)) {
	b.Helper()
	testenv.Privileged(b)
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(b, err)
	workers, undo := explore.TuneRuntime()
	defer undo()
	_, err = explore.Explore(b.Context(), runner.NewPlayer, explore.Options{
		Registry: registry, Workers: workers, Seed: 1, Runs: warmUp() + runs, NoSlowMoves: true,
		Found: func(f *explore.Finding) { b.Error(f.Text()) },
		Progress: func(r *explore.Report) {
			if done := r.Runs - warmUp(); done >= 0 {
				mark(done, r)
			}
		},
	})
	require.NoError(b, err)
}

// BenchmarkExplore has 500 generated runs on all cores as its operation. Where
// Mininet is installed, x-mininet is their rate over that of its one ping.
func BenchmarkExplore(b *testing.B) {
	runs := 500 * b.N
	var first, last explore.Report
	measured(b, runs, func(done int, r *explore.Report) {
		if last = *r; done == 0 {
			first = *r
		}
	})
	rate := float64(runs) / (last.Took - first.Took).Seconds()
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(rate, "runs/s")
	b.ReportMetric(float64(last.Steps-first.Steps)/float64(runs), "steps/run")
	b.ReportMetric(float64(last.Packets-first.Packets)/float64(runs), "packets/run")
	if err := exec.CommandContext(b.Context(), python, "-c", "import mininet.net").Run(); err != nil {
		b.Logf("no comparison, since Debian's mininet is not installed: %v", err)
		return
	}
	theirs := mininetRate(b)
	b.ReportMetric(theirs, "mininet-pings/s")
	b.ReportMetric(rate/theirs, "x-mininet")
}

// python is the interpreter that Debian's packages install for.
const python = "/usr/bin/python3"

// mininetRate leaves out the start of Python and the first round.
func mininetRate(b *testing.B) float64 {
	const rounds = 5
	cmd := exec.CommandContext(b.Context(), python, "testdata/mininet_ping.py")
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	require.NoError(b, err)
	out, err := cmd.StdoutPipe()
	require.NoError(b, err)
	require.NoError(b, cmd.Start())
	lines := bufio.NewScanner(out)
	var began time.Time
	for round := range rounds + 1 {
		fmt.Fprintln(in)
		require.True(b, lines.Scan(), "Mininet gave up")
		if round == 0 {
			began = time.Now()
		}
	}
	took := time.Since(began)
	require.NoError(b, in.Close())
	require.NoError(b, cmd.Wait())
	return rounds / took.Seconds()
}

// BenchmarkMemory has 2,000 runs as its operation, and compares what the process
// holds at their end with what it held after the first quarter.
func BenchmarkMemory(b *testing.B) {
	runs := 2000 * b.N
	var heap, descriptors []float64
	measured(b, runs, func(done int, _ *explore.Report) {
		// The last runs are left out, since the workers close their clusters then.
		if done != runs/4 && done != runs-warmUp()/2 {
			return
		}
		runtime.GC()
		var stats runtime.MemStats
		runtime.ReadMemStats(&stats)
		open, err := os.ReadDir("/proc/self/fd")
		require.NoError(b, err)
		heap, descriptors = append(heap, float64(stats.HeapAlloc+stats.StackInuse)), append(descriptors, float64(len(open)))
	})
	require.Len(b, heap, 2)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(heap[1]/(1<<20), "heap-MB")
	b.ReportMetric(heap[1]/heap[0], "heap-growth")
	b.ReportMetric(descriptors[1], "descriptors")
	b.ReportMetric(descriptors[1]/descriptors[0], "descriptor-growth")
}
