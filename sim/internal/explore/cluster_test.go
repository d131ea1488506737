package explore_test

import (
	"context"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/explore"
	"github.com/netchurn/netchurn/sim/internal/player"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
	"github.com/netchurn/netchurn/sim/internal/trace"
)

// clusterOf returns the options for a search of a file in testdata, with some systems more.
func clusterOf(t *testing.T, file string, runs int, more ...sim.System) explore.Options {
	t.Helper()
	registry := enginetest.Registry(t, systems.Extend(systems.All(), more))
	cluster, err := registry.LoadCluster(filepath.Join("testdata", file))
	require.NoError(t, err)
	if err := cluster.Unmet(); err != nil {
		testenv.Skip(t, err.Error())
	}
	return explore.Options{Registry: registry, Cluster: cluster, Runs: runs, Workers: 1, NoSlowMoves: true, Out: t.TempDir()}
}

// stepLog has the steps of the runs of one worker.
type stepLog struct {
	current string
	ended   atomic.Value
}

func (l *stepLog) ofEndedRuns() string {
	text, _ := l.ended.Load().(string)
	return text
}

type recordingPlayer struct {
	player.Player
	log *stepLog
}

type recordedRun struct {
	player.Run
	log *stepLog
}

func (p recordingPlayer) Start(ctx context.Context, sc *scenario.Scenario, bugs seam.Bugs, onEvent func(*trace.Event)) (player.Run, error) {
	p.log.current = "\n"
	run, err := p.Player.Start(ctx, sc, bugs, onEvent)
	return recordedRun{run, p.log}, err
}

func (r recordedRun) Step(step scenario.Step) bool {
	r.log.current += step.Value.String() + "\n"
	return r.Run.Step(step)
}

func (r recordedRun) Close() {
	r.log.ended.Store(r.log.ofEndedRuns() + r.log.current)
	r.Run.Close()
}

// searchSound makes a search that must find nothing, until its steps have had each wanted text.
// It returns them with a blank line before each run.
func searchSound(t *testing.T, o explore.Options, wanted ...string) (*explore.Report, string) {
	t.Helper()
	testenv.Privileged(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	steps := &stepLog{}
	o.Progress = func(*explore.Report) {
		if wanted = slices.DeleteFunc(wanted, func(text string) bool { return strings.Contains(steps.ofEndedRuns(), text) }); len(wanted) == 0 {
			cancel()
		}
	}
	report, err := explore.Explore(ctx, func(capacity int) player.Player { return recordingPlayer{runner.NewPlayer(capacity), steps} }, o)
	require.NoError(t, err)
	requireNothing(t, report)
	assert.Empty(t, wanted, "steps that were never drawn")
	assert.Positive(t, report.Verdicts.Judged)
	t.Log(report.Runs, "runs")
	return report, steps.ofEndedRuns()
}

func TestASystemIsExploredWithoutTheDatapath(t *testing.T) {
	report, _ := searchSound(t, clusterOf(t, "routed.yaml", 100, mirror(none)), "create: prefix/", "delete: prefix/", "crash: agent/")
	assert.NotContains(t, report.Coverage.Drops, "XfrmInNoStates")

	o := clusterOf(t, "routed.yaml", 300, mirror(ignoresErrors))
	o.MaxFailures = 1
	report = search(t, o)
	require.Len(t, report.Findings, 1)
	f := report.Findings[0]
	replays(t, o.Registry, f, "mirrored")

	known, err := o.Registry.Read("known.yaml", []byte(f.YAML+"fails: mirrored\n"))
	require.NoError(t, err)
	o.Known, o.Runs = known, f.Run
	report = search(t, o)
	assert.Empty(t, report.Findings)
	require.Len(t, report.Recognised, 1)
	assert.Equal(t, 1, report.Recognised[0].Hits)
}

func TestCoverageListsWhatTheClusterCanHave(t *testing.T) {
	registry := enginetest.Registry(t, systems.All())
	const vpc, gateway = "{create: vpc/red, subnets: [10.1.0.0/24]}", ", {create: gateway/g, vpc: red, addresses: [203.0.113.0/25]}"
	samples := []string{"no_endpoint", "XfrmInNoStates", "wrong_tenant", "no_nat_rule", "connection_reset"}
	listed := func(cluster, steps string) []string {
		scenarios, err := registry.Read("s.yaml", []byte("{cluster: {nodes: [a], "+cluster+"}, steps: ["+steps+"]}"))
		require.NoError(t, err)
		return slices.Sorted(maps.Keys(search(t, explore.Options{Registry: registry, Scenarios: scenarios, Runs: 1, Workers: 1}).Coverage.Drops))
	}
	for c, want := range map[[2]string][]string{
		{"datapath: false", ""}: {},
		{"ipsec: false", ""}:    {"no_endpoint"},
		{"ipsec: true", ""}:     {"no_endpoint", "XfrmInNoStates"},
		{"ipsec: false", vpc}:   {"no_endpoint", "wrong_tenant"},
	} {
		all := listed(c[0], c[1])
		assert.Equal(t, want, slices.DeleteFunc(slices.Clone(samples), func(reason string) bool { return !slices.Contains(all, reason) }), c)
	}
	assert.ElementsMatch(t, append(datapath.Reasons(), xfrm.Reasons()...), listed("ipsec: true", vpc+gateway), "each reason is some system's")
}

func TestABPFObjectIsExploredAfterItsSetUp(t *testing.T) {
	_, steps := searchSound(t, clusterOf(t, "object.yaml", 30), "upgrade: {object:")
	assert.Regexp(t, `^\n\{bpf: node/a, map: blocked, put:`, steps)
}

func TestCNIPluginsAreExplored(t *testing.T) {
	testenv.Program(t, "iptables")
	testenv.Program(t, "/usr/lib/cni/portmap")
	searchSound(t, clusterOf(t, "plugins.yaml", 30), "hostPorts:", "command: GC", "command: STATUS", "write: plugin")
}
