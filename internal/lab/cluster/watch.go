package cluster

// Namespace is one of the cluster's network namespaces. With Reuse, it plays one
// endpoint after another.
type Namespace interface {
	// ID is unique among the cluster's open namespaces, and Cookie is the kernel's name for it.
	ID() uint16
	Cookie() uint64
	// Owner is the endpoint that it plays now, or nil.
	Owner() Endpoint
	FD() int
	Socket(family, kind, protocol int) (int, error)
}

func (n *namespace) ID() uint16      { return n.id }
func (n *namespace) Cookie() uint64  { return n.cookie }
func (n *namespace) Owner() Endpoint { return n.owner }

// Cookie is the kernel's name for the sandbox's namespace.
func (s *Sandbox) Cookie() uint64 { return s.slot.cookie }

// NamespaceWatcher keeps something in every namespace.
type NamespaceWatcher interface {
	Opened(Namespace)
	// Closing must close the watcher's sockets there, which would keep the namespace alive.
	Closing(Namespace)
}

// WatchNamespaces tells w of the namespaces that exist, and of all that come and
// go. It replaces the previous watcher, and nil stops the watch.
func (c *Cluster) WatchNamespaces(w NamespaceWatcher) {
	if c.tracer.watcher = w; w != nil {
		for _, n := range c.tracer.places {
			w.Opened(n)
		}
	}
}
