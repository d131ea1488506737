package runner_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// networkByNote puts pod/p0 in a network of its own while note/apart exists.
func networkByNote(w sim.World, pod *sim.Pod) string {
	if pod.Name == "p0" && w.Get("note", "apart") != nil {
		return "apart"
	}
	return seam.Spec[toyPod](pod.Object).Network
}

// clash compares every pod with every other, and works out their networks afresh.
func clash(w sim.World) bool {
	for i, p := range w.Pods() {
		for _, other := range w.Pods()[:i] {
			if p.Running && other.Running && p.IP == other.IP && networkByNote(w, p) == networkByNote(w, other) {
				return true
			}
		}
	}
	return false
}

func randomStep(w sim.World, r *rand.Rand) string {
	pod, network := fmt.Sprint("p", r.IntN(4)), fmt.Sprint("n", r.IntN(2))
	switch choice := r.IntN(8); {
	case choice < 2 && w.Get("note", "apart") == nil:
		return "create: note/apart"
	case choice < 2:
		return "delete: note/apart"
	case w.Pod(pod) == nil:
		return fmt.Sprintf("create: pod/%s, node: a, ip: 10.0.0.%d, network: %s", pod, 1+r.IntN(3), network)
	case choice == 2:
		return "reboot: node/a"
	case choice == 3:
		return "delete: pod/" + pod
	case choice == 4:
		return "cni: pod/" + pod + ", command: DEL, expect: any"
	}
	return "update: pod/" + pod + ", network: " + network
}

func TestChangedPodsAndUniqueAddressMissNothing(t *testing.T) {
	system := toySystem()
	system.Traffic.Network = networkByNote
	for seed := range uint64(30) {
		l := enginetest.Start(t, enginetest.Parse(t, []sim.System{system}, "cluster: {nodes: [a]}\nsteps: [create: note/apart]"))
		r, mirror, since := rand.New(rand.NewPCG(seed, 0)), map[string]sim.Pod{}, 0
		for going := true; going; {
			steps, err := l.Scenario.ParseStep(randomStep(l, r))
			require.NoError(t, err)
			going = l.Step(steps[0])
			require.Equal(t, clash(l), !going, "seed %d: %v", seed, l.Result().Failure)

			var names []string
			names, since = sim.ChangedPods(l, since)
			for _, name := range names {
				if delete(mirror, name); l.Pod(name) != nil {
					mirror[name] = *l.Pod(name)
				}
			}
			want := map[string]sim.Pod{}
			for _, pod := range l.Pods() {
				want[pod.Name] = *pod
			}
			require.True(t, maps.Equal(want, mirror), "seed %d: want %v, got %v", seed, want, mirror)
		}
	}
}

func TestWrittenRows(t *testing.T) {
	l := enginetest.Start(t, parse(t, ""))
	node, version := l.Node("a"), int64(0)
	written := func() []any {
		keys, known := sim.WrittenRows(node, kernel.Routes, version)
		version = node.Version(string(kernel.Routes))
		return []any{fmt.Sprint(keys), known}
	}
	assert.Equal(t, []any{"[]", false}, written())
	assert.Equal(t, []any{"[]", true}, written())
	for _, to := range []string{"10.9.0.2/32", "10.9.0.1/32", "10.9.0.2/32"} {
		require.NoError(t, kernel.Routes.On(node).Put(kernel.RouteKey{To: netip.MustParsePrefix(to)}, kernel.Route{Link: "one.1"}))
	}
	assert.Equal(t, []any{"[0 10.9.0.1/32 0 10.9.0.2/32]", true}, written())
	for _, step := range []string{"tamper: node/a, table: routes, clear: true", "delete: pod/one", "reboot: node/a"} {
		l.Do(step)
		assert.Equal(t, []any{"[]", false}, written(), step)
	}
}

func TestDisturbsIsShownThePodAsItWasAtTheStep(t *testing.T) {
	system := toySystem()
	system.Kinds[1].Disturbs = func(_ *seam.Object, pod *sim.Pod) bool { return pod.Object.Labels["noted"] == "yes" }
	const label, unlabel, note = "{update: pod/one, labels: {noted: yes}}, ", "{update: pod/one, labels: {noted: no}}, ", "create: note/n, "
	// The sweep breaks the path, which counts against undisturbed unless the note was allowed to.
	for steps, symptom := range map[string]string{label + note + unlabel + "{update: note/n, labels: {a: b}}": "reachable", note + label + "advance: 1s": "undisturbed"} {
		sc := enginetest.Parse(t, []sim.System{system}, `
cluster: {nodes: [a]}
steps: [{create: pod/one, node: a, ip: 10.0.0.1}, {create: pod/two, node: a, ip: 10.0.0.2}, probe: cluster, `+steps+", advance: 5m, probe: cluster]")
		assert.Error(t, enginetest.Fails(t, sc, symptom, "prunes"))
	}
}
