package explore

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/result"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// fakeAgents stands for real agents, in the virtual time of a synctest bubble. A story is a
// list of pods to create, and a pod with the name of a flaw leaves a leak of that name.
type fakeAgents struct {
	// flaws say whether each shows this time, on a fresh cluster or on one of the search.
	flaws map[string]func(fresh bool) bool
	// healsAfter is how long a leak lasts, or 0 if it does for ever.
	healsAfter time.Duration
	// broken, unless nil, is the error of a player that cannot start a story.
	broken func(sc *scenario.Scenario) error

	mu      sync.Mutex
	players atomic.Int32
}

// fakeRunTime is how long each run takes.
const fakeRunTime = time.Second

func always(bool) bool { return true }

// inTurn gives the verdicts one after another, and then starts again.
func inTurn(verdicts ...bool) func() bool {
	i := -1
	return func() bool { i++; return verdicts[i%len(verdicts)] }
}

func flawed(names ...string) *fakeAgents {
	a := &fakeAgents{flaws: map[string]func(bool) bool{}}
	for _, name := range names {
		a.flaws[name] = always
	}
	return a
}

// stories reads one scenario for each list of pods.
func stories(t *testing.T, header string, lists ...string) (all []*scenario.Scenario) {
	t.Helper()
	for i, pods := range lists {
		text := header + "\nversion: 2\ncluster: {nodes: [a], datapath: false, agents: [{name: toy, binary: sh}]}\nsteps:\n"
		for pod := range strings.FieldsSeq(pods) {
			text += "- {create: pod/" + pod + ", node: a}\n"
		}
		read, err := fakeRegistry(t).Read(fmt.Sprintf("story%d.yaml", i+1), []byte(text))
		require.NoError(t, err)
		all = append(all, read...)
	}
	return all
}

func fakeRegistry(t *testing.T) *scenario.Registry {
	t.Helper()
	registry, err := scenario.NewRegistry(systems.All()...)
	require.NoError(t, err)
	return registry
}

// explore plays each story once.
func (a *fakeAgents) explore(ctx context.Context, t *testing.T, o Options, lists ...string) (*Report, error) {
	t.Helper()
	o.Registry, o.Scenarios, o.Runs, o.Workers = fakeRegistry(t), stories(t, "", lists...), len(lists), max(o.Workers, 1)
	if o.Out == "" {
		o.Out = filepath.Join(t.TempDir(), "out")
	}
	var told []*Finding
	o.Found = func(f *Finding) {
		assert.Positive(t, f.Hits)
		told = append(told, f)
	}
	first := true
	report, err := Explore(ctx, func(int) player.Player {
		a.players.Add(1)
		defer func() { first = false }()
		return &fakePlayer{fakeAgents: a, preliminary: first}
	}, o)
	assert.Zero(t, a.players.Load(), "players that were not closed")
	assert.Equal(t, report.Findings, told)
	if files, unreadable := os.ReadDir(o.Out); unreadable == nil {
		assert.Len(t, files, len(told))
	}
	return report, err
}

func (a *fakeAgents) search(t *testing.T, o Options, lists ...string) *Report {
	t.Helper()
	report, err := a.explore(t.Context(), t, o, lists...)
	require.NoError(t, err)
	return report
}

// hits returns the hits of each finding, by its defects.
func hits(findings []*Finding) map[string]int {
	all := map[string]int{}
	for _, f := range findings {
		var names []string
		for _, d := range f.Defects {
			names = append(names, d.What)
		}
		name := strings.Join(names, "+")
		if _, twice := all[name]; twice {
			name += " again"
		}
		all[name] = f.Hits
	}
	return all
}

type fakePlayer struct {
	*fakeAgents
	// preliminary marks the player that only looks for the stories' warnings, in no time.
	preliminary bool
	busy        atomic.Bool
}

func (p *fakePlayer) Start(ctx context.Context, sc *scenario.Scenario, _ seam.Bugs, _ func(*trace.Event)) (player.Run, error) {
	if p.broken != nil {
		if err := p.broken(sc); err != nil {
			return nil, err
		}
	}
	return p.start(ctx, false), nil
}

func (p *fakePlayer) start(ctx context.Context, fresh bool) *fakeRun {
	if p.busy.Swap(true) {
		panic("a player has two runs at once")
	}
	return &fakeRun{player: p, done: ctx.Done(), fresh: fresh}
}

func (p *fakePlayer) Replay(ctx context.Context, sc *scenario.Scenario, _ seam.Bugs) result.Result {
	if p.preliminary {
		return result.Result{}
	}
	if _, err := os.Stat(filepath.Dir(sc.File)); err != nil {
		return result.Result{Outcome: result.Fail, Failure: &result.Failure{Symptom: result.SymptomError, Problem: err.Error()}}
	}
	run := p.start(ctx, true)
	defer run.Close()
	for _, step := range sc.Steps {
		run.Step(step)
	}
	run.Converge()
	return run.Result()
}

func (p *fakePlayer) Close() error {
	p.players.Add(-1)
	return nil
}

type fakeRun struct {
	player  *fakePlayer
	done    <-chan struct{}
	fresh   bool
	result  result.Result
	defects result.Defects
	line    int
}

type emptyWorld struct{ sim.World }

func (emptyWorld) Nodes() []sim.Node { return nil }

func (r *fakeRun) World() sim.World         { return emptyWorld{} }
func (r *fakeRun) Result() result.Result    { return r.result }
func (r *fakeRun) Diagnose() result.Defects { return slices.Clone(r.defects) }
func (r *fakeRun) Close()                   { r.player.busy.Store(false) }

func (r *fakeRun) Step(step scenario.Step) bool {
	r.player.mu.Lock()
	defer r.player.mu.Unlock()
	r.result.Steps, r.line = r.result.Steps+1, step.Value.Pos.Line
	if shows := r.player.flaws[step.Subject.Name]; shows != nil && shows(r.fresh) {
		r.defects = r.defects.With(result.Defect{Fault: result.Extra, What: step.Subject.Name})
	}
	return true
}

// pass returns false if the run is interrupted first.
func (r *fakeRun) pass(d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-r.done:
		return false
	}
}

func (r *fakeRun) Converge() bool {
	if !r.pass(fakeRunTime) {
		r.result.Failure = &result.Failure{Symptom: result.SymptomError, Problem: "interrupted", MachineFault: true}
	} else if r.defects != nil {
		r.result.Outcome, r.result.Failure = result.Fail, &result.Failure{Symptom: scenario.NoLeaks, Line: r.line, Problem: fmt.Sprint(r.defects)}
	}
	return r.result.Failure == nil
}

func (r *fakeRun) AwaitHealing(patience time.Duration) (time.Duration, bool) {
	if after := r.player.healsAfter; after > 0 && after <= patience {
		return after, r.pass(after)
	}
	r.pass(patience)
	return patience, false
}
