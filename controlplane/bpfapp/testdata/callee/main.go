// Callee is what the tests set uprobes in.
package main

import "runtime/debug"

//go:noinline
func called() {}

func main() {
	// The collector would trip over a return address that a uretprobe has replaced.
	debug.SetGCPercent(-1)
	for range 3 {
		called()
	}
}
