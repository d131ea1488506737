package seam

// CNI is a plugin in a node's chain. It is called for every pod, and returns nil
// for those that are not its own. A call runs as the process cni/POD, with the
// agent's memory at hand. It can die at any operation while the agent lives on,
// and it dies with the agent.
type CNI interface {
	// Add gives the sandbox its network. After a failure, language version 1 calls it
	// again for the same sandbox, with no Del between. Version 2 calls Del once, and
	// Add for a new sandbox.
	Add(call Call) error
	// Del may come late, twice, after an Add that failed, or for a sandbox that has died.
	Del(call Call) error
	// Check verifies what Add made.
	Check(call Call) error
}

// Call is the subject of a CNI call.
type Call struct {
	// Pod is the pod as the kubelet last saw it. It may be gone by now.
	Pod *Object
	// Sandbox is POD.N, and is never used twice in a cluster.
	Sandbox string
}

// WaitError is what Add returns when nothing is wrong but something is missing,
// such as a free address. The pod stays Pending with Reason. The kubelet tries
// again, with no back-off, when the pod changes, and whenever the agent has
// taken in events or swept. Such a try must write nothing if nothing changed.
type WaitError struct {
	Reason string
}

func (e *WaitError) Error() string { return "waiting: " + e.Reason }
