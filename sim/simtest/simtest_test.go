package simtest_test

import (
	"errors"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/simtest"
)

var (
	alone  = simtest.Only(quotaSystem())
	beside = simtest.With(quotaSystem())
)

func TestAlone(t *testing.T) { simtest.Run(t, "testdata/quota.yaml", alone) }

func TestAKnownFailurePasses(t *testing.T) { simtest.Run(t, "testdata/known.yaml", alone) }

func TestBesideTheBuiltInSystems(t *testing.T) {
	c := simtest.Start(t, "nodes: [a, b], ipsec: true", beside, simtest.Seed(3))
	c.Create("pod/web", seam.PodSpec{Node: "a"})
	c.Do("create: pod/%s, node: b", "db")
	c.Create("quota/1", quota{Limit: 4})
	c.Do("total: node/b, is: 4")
	fate := c.Send("pod/web", "pod/db")
	assert.True(t, fate.Delivered)
	assert.Equal(t, c.World().Pod("web").IP, fate.Src.Addr())
	c.Do("cut: node/b")
	assert.Equal(t, "link_cut", c.Send("pod/web", "pod/db").Reason)
}

func TestFind(t *testing.T) {
	failure := simtest.Find(t, "no-prune", 500, alone)
	assert.Equal(t, "no-stale-quota", failure.Symptom)
	assert.LessOrEqual(t, failure.Steps, 4, failure.YAML)
}

func TestVary(t *testing.T) { simtest.Explore(t, 5, alone, simtest.Vary("testdata/quota.yaml")) }

func TestCorpus(t *testing.T) {
	dir := t.TempDir()
	simtest.Explore(t, 3, alone, simtest.Corpus(dir))
	files, err := os.ReadDir(dir)
	require.NoError(t, err)
	assert.NotEmpty(t, files)
}

// noQuotas fails every run that creates one.
var noQuotas = simtest.With(quotaSystem(), sim.System{Name: "frugal", Invariants: []sim.Invariant{{Name: "no-quotas", When: sim.AfterStep, Check: func(w sim.World) error {
	if len(w.List("quota")) > 0 {
		return errors.New("there is a quota")
	}
	return nil
}}}})

func written(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "s.yaml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o666))
	return path
}

const routed = "cluster: {nodes: [a], datapath: false}\n"

func TestClusterOfAndKnown(t *testing.T) {
	known := written(t, routed+"fails: no-quotas\nsteps: [{create: quota/1, limit: 1}]")
	simtest.Explore(t, 3, noQuotas, simtest.ClusterOf(written(t, routed)), simtest.Known(known))
}

// failing are tests that must fail, each with what it must say.
var failing = map[string]struct {
	test func(t *testing.T)
	says string
}{
	"scenario": {
		func(t *testing.T) { simtest.Run(t, "testdata/quota.yaml", alone, simtest.Bugs("no-prune")) },
		`(?s)FAIL testdata/quota.yaml:11  total node/a.*got   13.*again go test -exec sudo -run '\^TestFailures\$/\^scenario\$/\^quota\$' github.com/\S+/sim/simtest\n`,
	},
	"patience":       {func(t *testing.T) { simtest.Run(t, "testdata", simtest.Patience(-1)) }, `cannot be negative`},
	"unknown-bug":    {func(t *testing.T) { simtest.Run(t, "testdata", alone, simtest.Bugs("no-prun")) }, `did you mean "no-prune"`},
	"unknown-system": {func(t *testing.T) { simtest.Run(t, "testdata/quota.yaml") }, `quota.yaml:1:14: unknown bug`},
	"twice":          {func(t *testing.T) { simtest.Run(t, "testdata", beside, beside) }, `table quotas is registered already`},
	"settings":       {func(t *testing.T) { simtest.Start(t, "most: 13", alone) }, `\{most: 13\}: most must not be 13`},
	"no-built-ins":   {func(t *testing.T) { simtest.Start(t, "", alone).Create("pool/p") }, `unknown kind "pool"`},
	"step": {
		func(t *testing.T) { simtest.Start(t, "nodes: [a]", alone).Do("total: node/a, is: 1") },
		`simtest_test.go:(\d\d): \s+FAIL simtest_test.go:\d\d  total node/a`,
	},
	"unsent": {
		func(t *testing.T) { simtest.Start(t, "", alone).Send("pod/web", "internet") },
		`nothing was sent: pod/web does not exist`,
	},
	"converging": {
		func(t *testing.T) {
			simtest.Start(t, "nodes: [a]", alone).Do("tamper: node/a, table: quotas, put: {id: 1}")
		},
		`broke no-stale-quota`,
	},
	"explore": {
		func(t *testing.T) { simtest.Explore(t, 500, alone, simtest.Bugs("no-prune")) },
		`(?s)FAIL: TestFailures/explore/no-stale-quota.*steps:.*create: quota/`,
	},
	"cluster": {
		func(t *testing.T) { simtest.Explore(t, 3, noQuotas, simtest.ClusterOf(written(t, routed))) },
		`(?s)FAIL: TestFailures/cluster/no-quotas.*create: quota/`,
	},
	"no-cluster":    {func(t *testing.T) { simtest.Explore(t, 1, simtest.ClusterOf(written(t, "steps: []"))) }, "s.yaml:1:1: this file has no `cluster`"},
	"strict":        {func(t *testing.T) { simtest.Run(t, "testdata/quota.yaml", alone, simtest.Strict()) }, `why +nothing-judged: no packet was sent`},
	"strict-steps":  {func(t *testing.T) { simtest.Start(t, "nodes: [a]", alone, simtest.Strict()) }, `why +nothing-judged: no packet was sent`},
	"strict-search": {func(t *testing.T) { simtest.Explore(t, 3, alone, simtest.Strict()) }, `nothing-judged: the search judged no packet`},
	"find":          {func(t *testing.T) { simtest.Find(t, "harmless", 3, alone) }, `did not find harmless in 3 runs`},
}

func TestFailures(t *testing.T) {
	const child = "NETCHURN_TEST_MUST_FAIL"
	if os.Getenv(child) == "" {
		// Without the privileges this skips, as the children would.
		simtest.Start(t, "", alone).Converge()
	}
	for name, c := range failing {
		t.Run(name, func(t *testing.T) {
			if os.Getenv(child) != "" {
				c.test(t)
				return
			}
			cmd := exec.CommandContext(t.Context(), "/proc/self/exe", "-test.run=^TestFailures$/^"+name+"$")
			cmd.Env = append(os.Environ(), child+"=1", "TMPDIR="+t.TempDir())
			output, err := cmd.CombinedOutput()
			require.Error(t, err, "%s", output)
			assert.Regexp(t, c.says, string(output))
		})
	}
}

// wiredSystem gives each pod a link and nothing else.
type wiredSystem struct{ seam.Process }

func (w wiredSystem) Add(call seam.Call) error {
	return kernel.Links.On(w).Put(kernel.LinkKey{Name: call.Sandbox}, kernel.Link{IP: netip.MustParseAddr("10.0.0.1")})
}
func (wiredSystem) Del(seam.Call) error   { return nil }
func (wiredSystem) Check(seam.Call) error { return nil }

func TestASystemAloneGetsNoNeighborsFromTheHarness(t *testing.T) {
	c := simtest.Start(t, "nodes: [a]", simtest.Only(sim.System{Name: "wired", Agent: func(p seam.Process, _ sim.World) { p.ServeCNI(wiredSystem{p}) }}))
	c.Do("create: pod/web, node: a")
	c.Do("exec: pod/web, command: [ip, neigh], lacks: PERMANENT")
	c.Do("exec: pod/web, command: [ip, link, show, eth0], lacks: NOARP")
}

func TestStartHasTheDefaultsOfItsVersion(t *testing.T) {
	podsLeft := func(options ...simtest.Option) int {
		c := simtest.Start(t, "nodes: [a]", options...)
		c.Do("create: pod/web, node: a")
		c.Do("delete: node/a")
		return len(c.World().List(seam.KindPod))
	}
	assert.Equal(t, 0, podsLeft())
	assert.Equal(t, 1, podsLeft(simtest.Version(2)))
}
