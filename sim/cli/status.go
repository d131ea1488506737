package cli

import (
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/netchurn/netchurn/sim/internal/result"
)

// The exit statuses of netchurn.
const (
	exitPassed exitError = iota
	// exitFailed means that a scenario failed, or the explorer found a failure.
	exitFailed
	// exitUsage means bad input or usage, or output that could not be written.
	exitUsage
	// exitUnavailable means that nothing failed, but something was not tested.
	exitUnavailable
	// exitInterrupted is what a shell reports for a program that Ctrl-C ended.
	exitInterrupted = exitError(128 + syscall.SIGINT)
)

const noSkipHelp = "exit with status 3 if a scenario needs what this machine lacks"

// exitError only carries an exit status: the reason has been printed already.
type exitError int

func (e exitError) Error() string { return "exit status " + strconv.Itoa(int(e)) }

// ending is what became of a command that tests something. The command returns it as its
// error, having printed all of it, and status alone decides what it means.
type ending struct {
	interrupted bool
	// passed and failed count scenarios, bugs or runs.
	passed, failed int
	// known counts the scenarios that failed just as they say.
	known int
	// skipped counts what needs a feature or a program that this machine lacks.
	skipped int
	noSkip  bool
	// untested counts what should have been tested and was not, as when the machine ran
	// out of descriptors or a search never came to a file.
	untested int
	// lostOutput means that a result could not be printed or saved.
	lostOutput bool
}

// count adds one scenario or bug. The failure is that of its last run, if it has one.
func (e *ending) count(outcome result.Outcome, f *result.Failure) {
	switch {
	case f != nil && f.MachineFault:
		e.untested++
	case outcome == result.Pass:
		e.passed++
	case outcome == result.Known:
		e.known++
	case outcome == result.Skip:
		e.skipped++
	default:
		e.failed++
	}
}

func (e ending) Error() string { return e.status().Error() }

func (e ending) status() exitError {
	switch {
	case e.interrupted:
		return exitInterrupted
	case e.failed > 0:
		return exitFailed
	case e.lostOutput:
		return exitUsage
	case e.untested > 0, e.passed+e.known == 0, e.skipped > 0 && e.noSkip:
		return exitUnavailable
	}
	return exitPassed
}

// statusOf is the exit status of any command. An error that carries none is one of usage,
// and is yet to be printed.
func statusOf(err error, lostOutput bool) (status exitError, printed bool) {
	if e, ok := errors.AsType[ending](err); ok {
		e.lostOutput = e.lostOutput || lostOutput
		return e.status(), true
	}
	status, printed = errors.AsType[exitError](err)
	switch {
	case err != nil && !printed:
		return exitUsage, false
	case status == exitPassed && lostOutput:
		return exitUsage, true
	}
	return status, true
}

// output is the standard output of a command. It keeps the first error, so that no
// command can lose its results and exit with 0.
type output struct {
	to  io.Writer
	err error
}

func (o *output) Write(p []byte) (int, error) {
	n, err := o.to.Write(p)
	if o.err == nil {
		o.err = err
	}
	return n, err
}

// Fd lets a report see whether it goes to a terminal.
func (o *output) Fd() uintptr {
	file, _ := o.to.(*os.File)
	return file.Fd()
}
