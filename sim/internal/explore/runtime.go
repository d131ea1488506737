package explore

import (
	"os"
	"runtime"
	"runtime/debug"
)

// TuneRuntime suits the Go runtime to a process that does nothing but explore,
// until undo is called. It returns the number of workers to use.
func TuneRuntime() (workers int, undo func()) {
	// With no processor to spare, the runtime takes a worker's away at nearly
	// every system call, and hands it to another thread.
	workers = runtime.GOMAXPROCS(0)
	runtime.GOMAXPROCS(2 * workers)
	// Little outlives a run, so the heap is small and would be collected very often.
	const roomy = 200
	percent := debug.SetGCPercent(roomy)
	if os.Getenv("GOGC") != "" {
		debug.SetGCPercent(percent)
	}
	return workers, func() {
		runtime.GOMAXPROCS(workers)
		debug.SetGCPercent(percent)
	}
}
