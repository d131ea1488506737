package simtest

import (
	"flag"
	"fmt"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/netchurn/netchurn/internal/lab/guest"
	"github.com/netchurn/netchurn/sim/internal/report/evidence"
)

// With reproduce.sh --kernel, the test binary is also the first process of the guest.
func init() { guest.Init() }

// calls counts those of each running test into this package, as an *atomic.Int32 by its testing.TB.
var calls sync.Map

func nextCall(tb testing.TB) evidence.Call {
	count, known := calls.LoadOrStore(tb, new(atomic.Int32))
	if !known {
		tb.Cleanup(func() { calls.Delete(tb) })
	}
	return evidence.Call{Name: tb.Name(), Number: int(count.(*atomic.Int32).Add(1))}
}

// served is set once the script has its answer.
var served atomic.Bool

// serveScript does what reproduce.sh asks, if that has started the test for the sake of this call.
// Only here do the user's systems exist. The test is then skipped, so that its clean-up still runs.
func (c *config) serveScript(tb testing.TB) {
	tb.Helper()
	if served.Load() {
		tb.SkipNow()
	}
	request := evidence.Requested()
	if request == nil || request.Name != c.call.Name || request.Number != c.call.Number {
		return
	}
	if err := os.WriteFile(request.StatusFile, nil, 0o666); err != nil {
		tb.Fatal(err)
	}
	command := &runCommand{config: new(*c), request: request}
	status, err := command.execute(tb.Context(), flag.Args())
	if err != nil {
		fmt.Fprintln(os.Stderr, "netchurn:", err)
	}
	if status == statusOfTest {
		return
	}
	served.Store(true)
	if err := os.WriteFile(request.StatusFile, []byte(strconv.Itoa(status)), 0o666); err != nil {
		tb.Fatal(err)
	}
	// Package testing would end with PASS, whatever became of the scenario.
	if os.Stdout, err = os.OpenFile(os.DevNull, os.O_WRONLY, 0); err != nil {
		tb.Fatal(err)
	}
	tb.SkipNow()
}
