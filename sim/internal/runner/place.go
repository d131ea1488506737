package runner

import (
	"github.com/netchurn/netchurn/sim/internal/backend/virtual/sched"
	"github.com/netchurn/netchurn/sim/internal/scenario/yamldoc"
)

// placeOf is what the choices during a step derive from. It ignores quoting, the
// order of keys and what the step expects, so that a race survives a formatter
// and a corrected expectation.
func placeOf(v *yamldoc.Value) uint64 {
	place := sched.Hash(0, v.Text)
	for _, item := range v.Items {
		place = sched.Mix(place ^ placeOf(item))
	}
	for _, e := range v.Entries {
		if e.Key != "expect" {
			place += sched.Hash(placeOf(e.Value), e.Key)
		}
	}
	return place
}
