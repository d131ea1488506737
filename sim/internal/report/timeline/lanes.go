package timeline

import (
	"cmp"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// lane is a line of the time line. A pod shares one with its CNI process.
type lane struct {
	Name ref.Ref `json:"name"`
	// Node groups the lanes of one machine.
	Node string `json:"node"`
}

// layout gives lanes to actors and places.
type layout struct {
	lanes []lane
	index map[lane]int
	// homes tell where each pod ran, since a name may move to another node.
	homes map[string][]home
}

type home struct {
	since int
	node  string
}

func newLayout(events []trace.Event) *layout {
	l := &layout{index: map[lane]int{}, homes: map[string][]home{}}
	// order has nodes as they first appear, between the control plane and the world.
	order := map[string]int{}
	add := func(id int, name ref.Ref) {
		next := l.find(id, name)
		if _, ok := l.index[next]; !ok {
			l.index[next], l.lanes = 0, append(l.lanes, next)
			order[next.Node] = cmp.Or(order[next.Node], len(l.lanes))
		}
	}
	for i := range events {
		e := &events[i]
		if pod, ok := podOf(e.Actor); ok && e.Node != "" {
			if homes := l.homes[pod]; len(homes) == 0 || homes[len(homes)-1].node != e.Node {
				l.homes[pod] = append(homes, home{e.ID, e.Node})
			}
		}
	}
	for i := range events {
		e := &events[i]
		add(e.ID, e.Actor)
		if e.Node != "" {
			add(e.ID, ref.Node(e.Node))
		}
		if e.Fate != nil && e.Fate.Place != "" {
			add(e.ID, ref.Parse(e.Fate.Place))
		}
		for j := 0; e.Fate != nil && j < len(e.Fate.Path); j++ {
			add(e.ID, ref.Parse(e.Fate.Path[j].Place))
		}
	}
	slices.SortStableFunc(l.lanes, func(a, b lane) int {
		return cmp.Or(cmp.Compare(a.outside(), b.outside()), cmp.Compare(order[a.Node], order[b.Node]), cmp.Compare(a.depth(), b.depth()))
	})
	for i, lane := range l.lanes {
		l.index[lane] = i
	}
	return l
}

func (l lane) outside() int {
	return slices.Index([]ref.Ref{ref.Underlay, ref.Internet}, l.Name)
}

// depth puts a node's real processes, whose kinds are not listed, before all else of it.
func (l lane) depth() int {
	return slices.Index([]string{ref.KindAgent, ref.KindNode, ref.KindPod}, l.Name.Kind)
}

func podOf(name ref.Ref) (string, bool) {
	return name.Name, name.Kind == ref.KindPod || name.Kind == ref.KindCNI
}

func (l *layout) find(id int, name ref.Ref) lane {
	pod, ok := podOf(name)
	if !ok {
		return lane{name, name.Name}
	}
	found := lane{Name: ref.Pod(pod)}
	for i, h := range l.homes[pod] {
		if i == 0 || h.since <= id {
			found.Node = h.node
		}
	}
	return found
}

// of returns the lane of an actor or a place, as of an event.
func (l *layout) of(id int, name ref.Ref) int { return l.index[l.find(id, name)] }
