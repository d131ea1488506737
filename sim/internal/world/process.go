package world

import (
	"slices"
	"time"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
)

// ControlPlane is what the world and the oracle may ask of a back end.
type ControlPlane interface {
	// Now is the time since the cluster started.
	Now() time.Duration
	Objects() ObjectReader
	// Behind says what a process has not heard or done, and why.
	Behind(process ref.Ref) Lag
	// Informed reports whether a running process has been given every event of a kind.
	Informed(process ref.Ref, kind string) bool
	// Watched reports whether any process has ever watched a kind.
	Watched(kind string) bool
	// AllCaughtUp reports whether no process is behind.
	AllCaughtUp() bool
	// Backlogged returns the processes that have really missed something or left work
	// unfinished, in the order of their names. One that is held or stopped while nothing
	// happens that it watches is behind, but not among these.
	Backlogged() []ref.Ref
}

// ObjectReader reads the API with no lag. Its reads are never counted or traced.
type ObjectReader interface {
	// Get returns nil if there is no such object.
	Get(kind, name string) *seam.Object
	List(kind string, selector map[string]string) []*seam.Object
	// Version changes whenever an object of the kind does, and Latest whenever any does.
	Version(kind string) int64
	Latest() int64
}

// Lag is why a process is behind. The zero value means that it is caught up.
type Lag struct {
	Stopped, Paused bool
	// Retrying means that work has failed and waits for its next try.
	Retrying bool
	// Busy means that work is unfinished. In a settled cluster it waits for a lock.
	Busy bool
	// CutOff means that the API is down, or that the process's node has lost it.
	CutOff bool
	// Held are the kinds whose events are kept from the process, sorted.
	Held []string
}

// None reports whether the process is caught up.
func (l Lag) None() bool {
	return !l.Stopped && !l.Paused && !l.Retrying && !l.Busy && !l.CutOff && len(l.Held) == 0
}

func (l Lag) String() string {
	switch {
	case l.Stopped:
		return "stopped"
	case l.Paused:
		return "paused"
	case l.CutOff:
		return "cut off from the API"
	case len(l.Held) > 0:
		return "held"
	case l.Retrying:
		return "waiting for a retry"
	case l.Busy:
		return "blocked"
	}
	return "caught up"
}

// Activity is what a process has done since a step last checked it.
type Activity struct {
	TableWrites map[string]int
	APILists    int
	// Logged has each message with its level, as in "error: no route".
	Logged []string
}

// CountTableWrite adds one write to a table.
func (a *Activity) CountTableWrite(table string) {
	if a.TableWrites == nil {
		a.TableWrites = map[string]int{}
	}
	a.TableWrites[table]++
}

// Activity returns the one record of a process, for the caller to add to or to clear.
func (w *World) Activity(process ref.Ref) *Activity {
	if w.activity[process] == nil {
		w.activity[process] = &Activity{}
	}
	return w.activity[process]
}

func (w *World) CaughtUp(process string) bool { return w.Control.Behind(ref.Parse(process)).None() }

func (w *World) Informed(process, kind string) bool {
	return w.Control.Informed(ref.Parse(process), kind)
}

func (w *World) Calm() bool {
	return !w.APIDown && w.NodesWithoutMachine() == nil &&
		!slices.ContainsFunc(w.nodes.Values(), func(n *Node) bool { return n.HasCuts() || n.Tampered() }) && w.Control.AllCaughtUp()
}
