package explore_test

import (
	"errors"
	"fmt"
	"net/netip"
	"reflect"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
)

// mistake is a fault of the mirror, which is no switch: the explorer cannot know of it.
type mistake string

const (
	none             mistake = ""
	missesDeletes    mistake = "never prunes after a restart"
	ignoresErrors    mistake = "never retries a write"
	ignoresNewUID    mistake = "takes an object that was replaced for the old one"
	skipsSecondWrite mistake = "takes its first write as proof of the second"
	prunesEarly      mistake = "sweeps away the routes of pods before its first listing"
	breaksBeforeMake mistake = "deletes the routes of pods before it puts them back"
)

// The mirror has every node copy each object of the kind prefix into two routing tables.
const (
	kindPrefix              = "prefix"
	firstTable, secondTable = 101, 102
)

type prefixSpec struct {
	To netip.Prefix `yaml:"to,required,fixed"`
}

func mirror(m mistake) sim.System {
	return sim.System{
		Name:       "mirror",
		Kinds:      []sim.Kind{{Name: kindPrefix, Spec: reflect.TypeFor[prefixSpec]()}},
		Agent:      func(p seam.Process, w sim.World) { startMirror(p, w.Node(p.Node()), m) },
		Invariants: []sim.Invariant{{Name: "mirrored", When: sim.Converged, Check: mirrored}},
		Moves:      []sim.Move{{Name: "toggle a prefix", Weight: 5, Make: togglePrefix}},
	}
}

func togglePrefix(g sim.Gen) []string {
	name := sim.Pick(g, "x", "y")
	if g.World.Get(kindPrefix, name) != nil {
		return []string{"delete: prefix/" + name}
	}
	return []string{fmt.Sprintf("create: prefix/%s, to: 192.0.2.%d/32", name, 1+g.Rand.IntN(3))}
}

func wanted(prefixes []*seam.Object) map[kernel.RouteKey]bool {
	want := map[kernel.RouteKey]bool{}
	for _, o := range prefixes {
		want[kernel.RouteKey{Table: firstTable, To: seam.Spec[prefixSpec](o).To}] = true
		want[kernel.RouteKey{Table: secondTable, To: seam.Spec[prefixSpec](o).To}] = true
	}
	return want
}

func mirrored(w sim.World) error {
	for _, node := range w.Nodes() {
		rows, err := kernel.Routes.On(node).List()
		if err != nil {
			return err
		}
		want := wanted(w.List(kindPrefix))
		for _, row := range rows {
			if row.Key.Table != 0 && !want[row.Key] {
				return fmt.Errorf("node/%s has a stale route", node.Name())
			}
			delete(want, row.Key)
		}
		if len(want) > 0 {
			return fmt.Errorf("node/%s lacks a route", node.Name())
		}
	}
	return nil
}

type mirrorAgent struct {
	seam.Process
	mistake  mistake
	prefixes seam.Cache
	seen     map[netip.Prefix]bool
}

func startMirror(p seam.Process, node sim.Node, m mistake) {
	a := &mirrorAgent{Process: p, mistake: m, seen: map[netip.Prefix]bool{}}
	queue := p.Queue("mirror", func(string) error {
		if !a.prefixes.Synced() {
			return nil
		}
		if err := a.reconcile(); m != ignoresErrors {
			return err
		}
		return nil
	})
	a.prefixes = p.Client().Watch(kindPrefix, func(e seam.Event) {
		a.seen[seam.Spec[prefixSpec](e.Latest()).To] = true
		if m != ignoresNewUID || e.Old == nil || e.New == nil {
			queue.Add("")
		}
	})
	a.prefixes.OnSynced(func() { queue.Add("") })
	// It repairs what a flap removed. A sweep that always ran would hide every mistake.
	p.Sweep("mirror", func() error {
		if m == prunesEarly && !a.prefixes.Synced() {
			return a.pruneUntilSynced()
		}
		if node.Tampered() {
			queue.Add("")
		}
		return nil
	})
}

// pruneUntilSynced leaves no trace once the cluster has converged.
func (a *mirrorAgent) pruneUntilSynced() error {
	routes := kernel.Routes.On(a)
	rows, err := routes.List()
	for _, row := range rows {
		if row.Key.Table == 0 {
			err = errors.Join(err, routes.Delete(row.Key))
			a.prefixes.OnSynced(func() { _ = routes.Put(row.Key, row.Value) })
		}
	}
	return err
}

func (a *mirrorAgent) reconcile() error {
	a.Lock().Lock()
	defer a.Lock().Unlock()
	routes, want, have := kernel.Routes.On(a), wanted(a.prefixes.List()), map[kernel.RouteKey]bool{}
	rows, err := routes.List()
	for _, row := range rows {
		have[row.Key] = true
		switch {
		case row.Key.Table == 0 && a.mistake == breaksBeforeMake && len(want) > 0:
			err = errors.Join(err, routes.Delete(row.Key), routes.Put(row.Key, row.Value))
		case row.Key.Table != 0 && !want[row.Key] && (a.mistake != missesDeletes || a.seen[row.Key.To]):
			err = errors.Join(err, routes.Delete(row.Key))
		}
	}
	for _, o := range a.prefixes.List() {
		to := seam.Spec[prefixSpec](o).To
		if a.mistake == skipsSecondWrite && have[kernel.RouteKey{Table: firstTable, To: to}] {
			continue
		}
		for _, key := range []kernel.RouteKey{{Table: firstTable, To: to}, {Table: secondTable, To: to}} {
			if !have[key] && err == nil {
				err = routes.Put(key, kernel.Route{Link: kernel.Uplink})
			}
		}
	}
	return err
}

// registryOf puts a system on top of a pod network that the kernel routes.
func registryOf(t *testing.T, system sim.System) *scenario.Registry {
	t.Helper()
	registry, err := scenario.NewRegistry(plain.System(), system)
	require.NoError(t, err)
	return registry
}

func search(t *testing.T, o explore.Options) *explore.Report {
	t.Helper()
	testenv.Privileged(t)
	report, err := explore.Explore(t.Context(), runner.NewPlayer, o)
	require.NoError(t, err)
	return report
}

func requireNothing(t *testing.T, report *explore.Report) {
	t.Helper()
	for _, f := range report.Findings {
		t.Error(f.Text())
	}
	require.Zero(t, report.Failing)
}
