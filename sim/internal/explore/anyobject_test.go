package explore_test

import (
	"errors"
	"reflect"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/explore"
)

type shelfSpec struct {
	Size  int      `yaml:"size" min:"1" max:"100000"`
	Books []string `yaml:"books"`
	Room  string   `yaml:"room"`
}

// library has one move, which only creates a room and a sound shelf in it. Its invariant says
// whether some other state has come about.
func library(reached func(w sim.World, shelf shelfSpec) bool) sim.System {
	return sim.System{
		Name:  "library",
		Kinds: []sim.Kind{{Name: "room"}, {Name: "shelf", Spec: reflect.TypeFor[shelfSpec]()}},
		Invariants: []sim.Invariant{{Name: "unreached", Check: func(w sim.World) error {
			if o := w.Get("shelf", "s"); o != nil && reached(w, seam.Spec[shelfSpec](o)) {
				return errors.New("reached")
			}
			return nil
		}}},
		Moves: []sim.Move{{Name: "furnish", Steps: func(g sim.Gen) []sim.Step {
			if g.World.Get("room", "r") != nil || g.World.Get("shelf", "s") != nil {
				return nil
			}
			shelf := seam.WithSpec(&seam.Object{Kind: "shelf", Name: "s"}, shelfSpec{3, []string{"a: b, {c}", "null"}, "r"})
			return []sim.Step{{Verb: "create", Object: &seam.Object{Kind: "room", Name: "r"}}, {Verb: "create", Object: shelf}}
		}}},
	}
}

func TestMovesForAnyKind(t *testing.T) {
	for name, reached := range map[string]func(sim.World, shelfSpec) bool{
		"typed text stays text":    func(_ sim.World, s shelfSpec) bool { return reflect.DeepEqual(s.Books, []string{"a: b, {c}", "null"}) },
		"the greatest number":      func(_ sim.World, s shelfSpec) bool { return s.Size == 100000 },
		"the least number":         func(_ sim.World, s shelfSpec) bool { return s.Size == 1 },
		"a number that wraps":      func(_ sim.World, s shelfSpec) bool { return s.Size>>4 == 1<<12 && s.Size&15 > 0 },
		"an empty list":            func(_ sim.World, s shelfSpec) bool { return len(s.Books) == 0 },
		"it comes before its room": func(w sim.World, _ shelfSpec) bool { return w.Version("room") == 0 },
		"it outlives its room": func(w sim.World, _ shelfSpec) bool {
			return w.Get("room", "r") == nil && w.Version("room") > w.Version("shelf")
		},
		"it lingers as terminating": func(w sim.World, _ shelfSpec) bool { return w.Get("shelf", "s").Terminating },
	} {
		t.Run(name, func(t *testing.T) {
			registry := registryOf(t, library(reached))
			report := search(t, explore.Options{Registry: registry, Runs: 1000, Workers: 2, MaxFailures: 1, Out: t.TempDir()})
			require.Len(t, report.Findings, 1)
			replays(t, registry, report.Findings[0], "unreached")
		})
	}
}

func TestAMoveNeedNotExpectAnObjectToLinger(t *testing.T) {
	lingered := false
	system := sim.System{Name: "renewal", Kinds: []sim.Kind{{Name: "lease"}}}
	system.Observe = func(_ sim.World, _ string, e seam.Event) {
		lingered = lingered || e.Latest().Kind == "lease" && e.Latest().Terminating
	}
	system.Moves = []sim.Move{{Name: "renew", Make: func(g sim.Gen) []string {
		if g.World.Get("lease", "x") == nil {
			return []string{"create: lease/x, finalizers: [example.com/linger]"}
		}
		return sim.Pick(g, []string{"delete: lease/x", "create: lease/x"}, []string{"together: [{delete: lease/x}, {create: lease/x}]"})
	}}}
	requireNothing(t, search(t, explore.Options{Registry: registryOf(t, system), Runs: 10, Workers: 1}))
	assert.True(t, lingered)
}

func TestABoundaryStaysInTheRangeOfItsField(t *testing.T) {
	sizes := map[int]bool{}
	report := search(t, explore.Options{Runs: 40, Workers: 1, Registry: registryOf(t, library(func(_ sim.World, s shelfSpec) bool {
		sizes[s.Size] = true
		return s.Size < 1 || s.Size > 100000
	}))})
	requireNothing(t, report)
	assert.Greater(t, len(sizes), 3)
}
