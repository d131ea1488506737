package seam

import (
	"time"

	"github.com/sirupsen/logrus"
)

// SweepInterval is the time between two sweeps of a process.
const SweepInterval = 5 * time.Minute

// Process is one life of the operator or of a node's agent. Each system's part
// of it is started by a function that takes a Process, builds its memory,
// registers watches, queues, sweeps and CNI handlers, and returns. Those then
// run one at a time, except that CNI calls interleave with the rest, and with
// each other, at every API call, table operation and Lock.
//
// A crash unwinds the stack, but no seam works during that unwinding.
type Process interface {
	TableSource
	// Node is the name of the agent's node, and empty for the operator, which
	// has no tables and no lock.
	Node() string
	Client() Client
	Clock() Clock
	Lock() Lock
	Bugs() Bugs
	Log() logrus.FieldLogger

	// Queue makes a work queue. reconcile must be idempotent. When it fails, its
	// key is tried again after 1 s, backing off to 30 s, or at the next Add.
	Queue(name string, reconcile func(key string) error) Queue
	// Sweep calls sweep every SweepInterval, and retries it like a queue.
	Sweep(name string, sweep func() error)
	// ServeCNI adds a plugin to the node's chain. ADD and CHECK go through the
	// chain in order and stop at the first error; DEL goes in reverse.
	ServeCNI(plugin CNI)
}

// Queue holds keys that need reconciling, each at most once.
type Queue interface {
	Add(key string)
}

// Clock is virtual time.
type Clock interface {
	// Now is the time since the cluster started.
	Now() time.Duration
	// AfterFunc calls f in the process after d, unless the process has died or
	// cancel was called.
	AfterFunc(d time.Duration, f func()) (cancel func())
}

// Lock is the one lock of a node, shared by its agent and its CNI calls. It is
// not reentrant. A crash releases it.
type Lock interface {
	Lock()
	Unlock()
}

// Bugs is the set of known bugs that a run has switched back on.
type Bugs map[string]bool

// On reports whether the named bug is switched on.
func (b Bugs) On(name string) bool { return b[name] }
