package world

import (
	"maps"
	"slices"

	"github.com/netchurn/netchurn/seam"
)

// podChanges lets what follows a step cost as much as the step has changed, however many pods there are.
type podChanges struct {
	// stale are the pods whose Object and Network have yet to follow a change to the pod.
	stale []*Pod
	// watching are the pods whose Network was worked out from the world, so any change may alter it.
	watching map[*Pod]bool
	// refreshedAt is the version of the world at which both were last looked at.
	refreshedAt int64
	// log has the name of a pod for each time that it came, changed or went.
	log []string
}

// ObjectChanged must be told of each change to the API, before the kubelet and the systems are.
func (w *World) ObjectChanged(e seam.Event) {
	if o := e.Latest(); o.Kind == seam.KindPod {
		if p := w.FindPod(o.Name); p != nil && p.Latest.UID == o.UID {
			p.Latest = o
			w.touch(p)
		}
	}
}

// touch notes that a pod has come, changed or gone.
func (w *World) touch(p *Pod) {
	w.changes++
	if !p.stale {
		p.stale, w.podChanges.stale = true, append(w.podChanges.stale, p)
	}
}

// ChangedPods implements sim.ChangedPods.
func (w *World) ChangedPods(since int) (names []string, now int) {
	w.refreshPods()
	log := w.podChanges.log
	return slices.Compact(slices.Sorted(slices.Values(log[since:]))), len(log)
}

// refreshPods works out the Object and Network of each pod for which they may have changed.
func (w *World) refreshPods() {
	c := &w.podChanges
	if c.refreshedAt == w.version() {
		return
	}
	c.refreshedAt = w.version()
	pods := c.stale
	c.stale = nil
	for _, p := range pods {
		p.Object, p.stale, c.log = p.Latest, false, append(c.log, p.Name)
		delete(c.watching, p)
	}
	if len(c.watching) > 0 {
		pods = slices.AppendSeq(pods, maps.Keys(c.watching))
		slices.SortFunc(pods, byName)
	}
	for _, p := range pods {
		if w.FindPod(p.Name) == p {
			w.findNetwork(p)
		}
	}
}

func (w *World) findNetwork(p *Pod) {
	c, systems, before := &w.podChanges, w.Systems(), p.Network
	view := &notingWorld{world: w}
	p.Network = ""
	for i := range systems {
		if network := systems[i].Traffic.Network; network != nil && p.Network == "" {
			p.Network = network(view, &p.Pod)
		}
	}
	if view.read {
		c.watching[p] = true
	}
	if p.Network != before {
		c.log = append(c.log, p.Name)
	}
	if p.Current != nil {
		p.Current.Network = p.Network
	}
}

// rowChanges are the writes to a table since an invariant first asked for them.
type rowChanges struct {
	// from is the table's version before the first of keys. It is 0 until somebody asks.
	from int64
	keys []writtenKey
}

type writtenKey struct {
	version int64
	key     any
}

// WrittenRows implements sim.WrittenRows.
func (n *Node) WrittenRows(name string, since int64) (keys []any, known bool) {
	version, t := n.Version(name), n.tables[name]
	if t.written.from == 0 {
		t.written.from = version
	}
	if since < t.written.from {
		return nil, false
	}
	for _, w := range slices.Backward(t.written.keys) {
		if w.version <= since {
			break
		}
		keys = append(keys, w.key)
	}
	return keys, true
}

// note follows a rise in the table's version. key is nil if any row may have changed.
func (c *rowChanges) note(version int64, key any) {
	switch {
	case c.from == 0:
	case key == nil:
		*c = rowChanges{from: version}
	default:
		c.keys = append(c.keys, writtenKey{version, key})
	}
}
