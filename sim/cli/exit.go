package cli

import "strconv"

// The exit statuses of netchurn.
const (
	exitPassed exitError = iota
	// exitFailed means that a scenario failed, or the explorer found a failure.
	exitFailed
	// exitUsage means bad input or usage.
	exitUsage
	// exitUnavailable means that this machine could run nothing or, with
	// --no-skip, not everything.
	exitUnavailable
)

// exitError only carries an exit status: the reason has been printed already.
type exitError int

func (e exitError) Error() string { return "exit status " + strconv.Itoa(int(e)) }
