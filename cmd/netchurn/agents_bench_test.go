package main

import (
	"fmt"
	"os"
	"regexp"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

const (
	flannelFirstRun = "testdata/flannel-first-run.yaml"
	shortService    = "testdata/short-service.yaml"
)

// BenchmarkAgents reports the seconds of a first run with a new process, the seconds that
// a short story adds to a process, and the peak memory of a process that plays both.
func BenchmarkAgents(b *testing.B) {
	requireAgents(b)
	passes := func(got outcome) outcome {
		require.Zero(b, got.status, got.stdout+got.stderr)
		return got
	}
	var cold, warm float64
	var peak int
	for b.Loop() {
		began := time.Now()
		passes(netchurn(b, "run", "--no-skip", flannelFirstRun))
		cold += time.Since(began).Seconds()
		warm += passes(netchurn(b, "run", "--no-skip", "--json", flannelFirstRun, shortService)).results(b)[1].Seconds

		// Sampling takes time of its own, so it has a run of its own.
		cmd := command(b, "run", "--no-skip", flannelFirstRun, shortService)
		wait, stop := begin(b, cmd), samplePeak(cmd.Process.Pid)
		got := wait()
		peak = max(peak, stop())
		passes(got)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(cold/float64(b.N), "cold-s")
	b.ReportMetric(warm/float64(b.N), "warm-s")
	b.ReportMetric(float64(peak)/1024, "peak-MiB")
}

// samplePeak returns a function that ends the sampling, and gives the highest memory in KiB.
func samplePeak(root int) (stop func() int) {
	peak := make(chan int)
	go func() {
		for highest := 0; ; {
			select {
			case peak <- highest:
				return
			case <-time.After(100 * time.Millisecond):
				highest = max(highest, memoryOf(root))
			}
		}
	}()
	return func() int { return <-peak }
}

var proportionalSetSize = regexp.MustCompile(`(?m)^Pss: +(\d+) kB`)

// memoryOf sums the proportional set sizes of a process and its descendants, in KiB.
func memoryOf(root int) (sum int) {
	for _, pid := range family(root) {
		rollup, _ := os.ReadFile(fmt.Sprintf("/proc/%d/smaps_rollup", pid)) // The process may have ended.
		if found := proportionalSetSize.FindSubmatch(rollup); found != nil {
			size, _ := strconv.Atoi(string(found[1]))
			sum += size
		}
	}
	return sum
}
