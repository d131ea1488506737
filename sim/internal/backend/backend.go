// Package backend is the seam between the runner and whatever runs the control plane.
// The runner owns the machines, the kubelet and the packets. A back end owns the API,
// the processes and the clock.
package backend

import (
	"context"
	"time"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// ControlPlane is a back end. Processes make progress only during Settle and Advance,
// as far as the runner can tell, and all calls are made one at a time.
type ControlPlane interface {
	world.ControlPlane
	KubeletScheduler
	Writer() ObjectWriter

	// BeginStep gives the seed from which the step's choices are to be drawn.
	BeginStep(seed uint64)
	// Apply carries out a *scenario.Signal, a *scenario.Hold or a *scenario.Release.
	Apply(scenario.Action) error
	// Arm has a process count its operations against a fault.
	Arm(*Fault)
	// FollowReach is called when the API stops or starts, and when a node loses or regains
	// it. A process that can reach the API again lists afresh.
	FollowReach()
	// Restore releases every hold, and starts or resumes every process.
	Restore()

	// StartNode starts the processes of a machine that has booted, and StopNode ends
	// them. RemoveNode forgets their holds, once the machine is gone for good.
	StartNode(*world.Node)
	StopNode(*world.Node)
	RemoveNode(*world.Node)

	// Settle returns once no process has anything to do before time passes. It fails
	// with a *result.Failure if a process panics, or never comes to rest.
	Settle(context.Context) error
	// Advance lets the time d pass, settling after each timer. It ends early once
	// done, unless that is nil, returns true.
	Advance(ctx context.Context, d time.Duration, done func() bool) error
	Close()
}

// RealTime is a back end whose processes are real programs. They run at all times, and
// Advance really waits.
type RealTime interface {
	ControlPlane
	// Open readies the API, and the processes that run on no node. It comes before any node.
	Open(context.Context) error
	// SkipAhead moves the kubelet's clock by d at once, and then for as long as it has a CNI
	// call to repeat, up to patience more. For the processes, no time passes.
	SkipAhead(ctx context.Context, d, patience time.Duration) error
	// Periods is the time from now within which every process should have retried, and then
	// done all its work anew.
	Periods() time.Duration
	// Programs names those that the run has started.
	Programs() []result.Program
}

// Listener is the runner, as a back end sees it.
type Listener interface {
	// ObjectChanged is told of each change to the API before any process is. It
	// returns the trace event of the change.
	ObjectChanged(seam.Event) int
	// AgentProgressed means that a node's agent has taken in events or swept, and is idle again.
	AgentProgressed(n *world.Node, cause int)
	// CNIStarted means that the process cni/POD takes calls again.
	CNIStarted(pod string, cause int)
}

// KubeletScheduler runs the kubelet's work among the processes, so that the two race.
type KubeletScheduler interface {
	// StartKubelet runs work once, and again after each call of wake. No fault applies to it.
	StartKubelet(work func()) (wake func())
	// StartJob starts a job, unless its process is stopped.
	StartJob(*Job) (started bool)
	// RetryCNI calls retry after the time d. Until then, or until cancel is called, the
	// process cni/POD counts as retrying.
	RetryCNI(pod string, d time.Duration, retry func()) (cancel func())
	// After calls f after the time d, outside any process, unless cancel is called.
	After(d time.Duration, f func()) (cancel func())
	// Abort makes Settle fail, for work that has no caller to return an error to.
	Abort(error)
}

// Job makes CNI calls for one sandbox. It runs as the process cni/POD, and dies with
// that process or with the node's agent.
type Job struct {
	Sandbox *world.Sandbox
	// Cause is the event that the job is acting on now.
	Cause int
	Run   func(CNI)
	// Killed is called if the job dies before Run returns.
	Killed func()
}

// CNI is a node's chain of plugins, as a Job sees it.
type CNI interface {
	// Yield lets other processes run, and blocks while the job's process is paused.
	Yield()
	// Ready reports whether the chain can take calls. Call fails with a *seam.WaitError if not.
	Ready() bool
	Call(scenario.Command, seam.Call) error
}
