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
	// Drops has every reason that the systems could have given in some run, and every one that was seen.
	Drops Tally
	// Crashes has a point such as "agent table/routes" for each class of process
	// and each target that it was seen to write, if a fault can name that.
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
	drops, possible []string
	writes          map[write]int
}

// write is a process, or a class of them with no name, and a target that it writes.
type write struct{ process, target ref.Ref }

func reachedBy(sc *scenario.Scenario, w sim.World, events []trace.Event) reached {
	r := reached{writes: map[write]int{}}
	for _, system := range sc.Language.Systems {
		if system.PossibleReasons != nil {
			r.possible = append(r.possible, system.PossibleReasons(w)...)
		} else {
			r.possible = append(r.possible, system.Reasons...)
		}
	}
	for i := range events {
		switch e := &events[i]; {
		case e.Type == trace.Packet && e.Fate.Reason != "":
			include(&r.drops, e.Fate.Reason)
		case e.Type == trace.Crash && e.Target != ref.Ref{}:
			r.writes[write{ref.Ref{Kind: e.Actor.Kind}, e.Target}] = 1
		case e.IsWrite() && sc.IsProcess(e.Actor) && canName(sc, e.Target):
			r.writes[write{ref.Ref{Kind: e.Actor.Kind}, e.Target}] += 0
		}
	}
	return r
}

func (c Coverage) add(r reached) {
	for _, reason := range r.possible {
		if !strings.HasSuffix(reason, "/") {
			c.Drops[reason] += 0
		}
	}
	for _, reason := range r.drops {
		c.Drops[reason]++
	}
	for w, crashes := range r.writes {
		c.Crashes[fmt.Sprint(w.process, " ", w.target)] += crashes
	}
}
