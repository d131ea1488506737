package backend

// PluginScheduler is what a back end's agents offer, besides seam.Process, to a system
// that runs CNI plugins as real programs. Its methods are for use during a CNI call.
// Those that wait do not return if the calling process dies, but deferred calls run.
type PluginScheduler interface {
	// AwaitPlugin lets every other process run, and returns once exited is closed.
	// The cluster does not settle before that.
	AwaitPlugin(exited <-chan struct{})
	// PluginFaultArmed reports whether the calling process has a crash or a pause that
	// waits for a plugin. Only then may the gate be passed, since passing it changes how
	// a seed orders the processes.
	PluginFaultArmed() bool
	// PassPluginGate comes just before a plugin starts. The process may pause or die there.
	PassPluginGate(plugin string)
}
