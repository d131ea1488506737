package explore

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// Coverage counts the runs that reached each drop reason and each crash point.
type Coverage struct {
	// Drops has every reason that the systems declare, and every one that was seen.
	Drops Tally
	// Crashes has a point such as "agent table/routes" for each class of process
	// and each target that it was seen to write.
	Crashes Tally
}

// Tally counts by name.
type Tally map[string]int

// Split returns the names that were reached and those that never were, sorted.
func (t Tally) Split() (reached, never []string) {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		if t[name] > 0 {
			reached = append(reached, name)
		} else {
			never = append(never, name)
		}
	}
	return reached, never
}

// reached is one run's share of the coverage. writes has 1 for a write at which a
// process crashed, and 0 for any other.
type reached struct {
	drops  []string
	writes map[write]int
}

// write is a process, or a class of them with no name, and a target that it writes.
type write struct{ process, target ref.Ref }

// newCoverage takes the cluster of the search, which may be nil.
func newCoverage(registry *scenario.Registry, cluster *scenario.Scenario) Coverage {
	c, language := Coverage{Drops: Tally{}, Crashes: Tally{}}, registry.All
	if cluster != nil {
		language = cluster.Language
	}
	// Any scenario may expect an XFRM counter, but the search of a given cluster reaches one only through a system that declares some.
	hasXFRM := cluster == nil || slices.ContainsFunc(language.Systems, func(s sim.System) bool { return slices.ContainsFunc(s.Reasons, isXFRMCounter) })
	for _, reason := range language.Reasons {
		if !strings.HasSuffix(reason, "/") && (hasXFRM || !isXFRMCounter(reason)) {
			c.Drops[reason] = 0
		}
	}
	return c
}

func isXFRMCounter(reason string) bool { return strings.HasPrefix(reason, "Xfrm") }

func reachedBy(sc *scenario.Scenario, events []trace.Event) reached {
	r := reached{writes: map[write]int{}}
	for i := range events {
		switch e := &events[i]; {
		case e.Type == trace.Packet && e.Fate.Reason != "":
			include(&r.drops, e.Fate.Reason)
		case e.Type == trace.Crash && e.Target != ref.Ref{}:
			r.writes[write{ref.Ref{Kind: e.Actor.Kind}, e.Target}] = 1
		case e.IsWrite() && sc.IsProcess(e.Actor):
			r.writes[write{ref.Ref{Kind: e.Actor.Kind}, e.Target}] += 0
		}
	}
	return r
}

func (c Coverage) add(r reached) {
	for _, reason := range r.drops {
		c.Drops[reason]++
	}
	for w, crashes := range r.writes {
		c.Crashes[fmt.Sprint(w.process, " ", w.target)] += crashes
	}
}
