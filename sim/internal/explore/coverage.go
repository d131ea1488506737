package explore

import (
	"maps"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/ref"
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

// reached is one run's share of the coverage.
type reached struct {
	drops            []string
	written, crashed []point
}

func newCoverage(registry *scenario.Registry) Coverage {
	c := Coverage{Drops: Tally{}, Crashes: Tally{}}
	for _, reason := range registry.All.Reasons {
		if !strings.HasSuffix(reason, "/") {
			c.Drops[reason] = 0
		}
	}
	return c
}

func reachedBy(events []trace.Event) (r reached) {
	for i := range events {
		switch e := &events[i]; {
		case e.Type == trace.Packet && e.Fate.Reason != "":
			include(&r.drops, e.Fate.Reason)
		case e.Type == trace.Crash:
			include(&r.crashed, point{classOf(e.Actor.String()), e.Target.String()})
		case e.IsWrite() && isProcess(e.Actor.String()):
			include(&r.written, point{classOf(e.Actor.String()), e.Target.String()})
		}
	}
	return r
}

func isProcess(actor string) bool {
	class := classOf(actor)
	return class == ref.Operator.Kind || class == "agent" || class == "cni"
}

func (c Coverage) add(r reached) {
	for _, reason := range r.drops {
		c.Drops[reason]++
	}
	for _, p := range r.written {
		c.Crashes[p.who+" "+p.what] += 0
	}
	for _, p := range r.crashed {
		c.Crashes[p.who+" "+p.what]++
	}
}
