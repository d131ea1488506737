package systems_test

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/netchurn/netchurn/internal/lab"
	"github.com/netchurn/netchurn/internal/lab/cluster"
	"github.com/netchurn/netchurn/internal/testenv"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/runner"
	"github.com/netchurn/netchurn/sim/internal/scenario"
	"github.com/netchurn/netchurn/sim/internal/systems"
)

// growthCase says how to create and update many objects of one kind.
type growthCase struct {
	kind, variant string
	// count is the smaller of the benchmark's two counts.
	count int
	// cluster is the inside of that map, and setup are the steps that come first.
	cluster string
	setup   []string
	// allow names an invariant that the objects break.
	allow string
	// name, create and update are templates for the Nth object. $n stands for N, and $ip
	// for two bytes of an address that no other object has.
	name, create, update string
	// rowsEach makes room in the nodes' maps for objects that need more rows than a pod does.
	rowsEach int
	// quadratic marks a job that grows with the square of the count. docs/benchmarks.md says why.
	quadratic bool
}

func (c growthCase) String() string { return strings.Trim(c.kind+"-"+c.variant, "-") }

func growthCases() []growthCase {
	const (
		vpc       = "create: vpc/v, subnets: [10.0.0.0/16], routes: [{to: 0.0.0.0/0, target: gateway/main}]"
		gateway   = "create: gateway/main, vpc: v, addresses: [100.64.0.0/16]"
		vpcPod    = "create: pod/p, node: a, vpc: v, ephemeralIP: 100.64.0.1"
		filter    = "bytecode: builtin:portfilter, programs: [{name: filter_tc, type: tc}]"
		attached  = "bytecode: builtin:portfilter, programs: [{name: filter_tc, type: tc, links: [{interfaces: [uplink], direction: ingress}]}]"
		realAgent = "nodes: [a], datapath: false, agents: [{name: idle, runs: once, binary: sh, args: [-c, 'echo up; exec sleep 3600'], ready: {log: up}}]"
		relabel   = "labels: {tier: web}"
	)
	return []growthCase{
		{kind: "node", count: 10, update: relabel, quadratic: true},
		{kind: "pod", count: 100, create: "node: a", update: relabel},
		{kind: "pod", variant: "in-vpc", count: 50, setup: []string{vpc, gateway}, create: "node: a, vpc: v", update: relabel},
		{
			kind: "pod", variant: "with-nat", count: 25, setup: []string{vpc, gateway}, rowsEach: 1, quadratic: true,
			create: "node: a, vpc: v, ephemeralIP: 100.64.$ip", update: "floatingIPs: [100.65.$ip]",
		},
		{kind: "pod", variant: "pending", count: 25, create: "node: a, pool: none", update: relabel, quadratic: true},
		{kind: "pool", count: 1000, create: "ipv4: {cidrs: [11.$ip.0/24], maskSize: 26}", update: "ipv4: {cidrs: [12.$ip.0/24]}"},
		{kind: "pool", variant: "refused", count: 1000, create: "ipv4: {cidrs: [10.1.0.0/24], maskSize: 26}", update: "ipv4: {cidrs: [10.2.0.0/24]}"},
		{kind: "key", count: 100, cluster: "nodes: [a, b], ipsec: true", setup: []string{"delete: key/ipsec"}, create: "secret: s$n", update: "spi: 2"},
		{kind: "vpc", count: 1000, create: "subnets: [10.0.0.0/24]", update: "routes: [{to: 0.0.0.0/0, target: drop}]"},
		{kind: "vrfinstance", count: 1000, name: "a.v$n", create: "argument: $n", update: "argument: 1"},
		{kind: "advertisement", count: 1000, create: "tag: 1, ip: 10.0.$ip, sid: 'fc00::1', labels: {node: a}", update: "serial: 2"},
		{kind: "gateway", count: 1000, setup: []string{vpc, gateway, vpcPod}, create: "vpc: v, addresses: [101.$ip.0/24]", update: "addresses: [102.$ip.0/24]"},
		{kind: "routeset", count: 1000, update: relabel},
		{kind: "gatewaymap", count: 1000, update: relabel},
		{kind: "bpfapp", count: 50, create: filter, update: "globals: {blocked_port: 53}"},
		{kind: "bpfapp", variant: "not-selected", count: 500, create: filter + ", nodeSelector: {tier: none}", update: "globals: {blocked_port: 53}"},
		{kind: "bpfapp", variant: "attached", count: 25, create: attached, update: "globals: {blocked_port: 53}", quadratic: true},
		{kind: "bpfappstate", count: 1000, allow: "no-leaks", create: "app: x$n, node: a", update: relabel},
		{kind: "service", count: 10, cluster: realAgent, create: "selector: {app: x}, ports: [{port: 80}]", update: "ports: [{port: 81}]"},
		{kind: "note", count: 1000, create: "text: old", update: "text: new"},
	}
}

// stages are the parts of a case whose costs are compared. The cluster converges with all its objects.
var stages = [...]string{"read", "create", "update", "converge", "delete"}

type stageCosts [len(stages)]float64

func (c stageCosts) total() (sum float64) {
	for _, cost := range c {
		sum += cost
	}
	return sum
}

// text has the setup, and then count steps each that create, update and delete. The control
// plane would collect a derived object that has no owner, so a finalizer keeps it. A kind that
// allows one name has its three steps in turn, count times.
func (c growthCase) text(kind *scenario.Kind, count int) string {
	object := c.kind + "/" + cmp.Or(kind.Only, c.name, "x$n")
	templates := []string{"create: " + object + ", " + c.create, "update: " + object + ", " + c.update, "delete: " + object}
	if kind.Derived {
		templates[0] = "create: " + object + ", finalizers: [keep], " + c.create
		templates[2] = "together: [{delete: " + object + "}, {update: " + object + ", finalizers: []}]"
	}
	if kind.Only != "" {
		templates = []string{strings.Join(templates, "}\n- {")}
	}
	var text strings.Builder
	fmt.Fprintf(&text, "allow: [%s]\ncluster: {%s}\nsteps:\n", c.allow, cmp.Or(c.cluster, "nodes: [a]"))
	for _, step := range c.setup {
		fmt.Fprintf(&text, "- {%s}\n", step)
	}
	for _, template := range templates {
		for n := 1; n <= count; n++ {
			fmt.Fprintf(&text, "- {%s}\n", strings.NewReplacer("$n", fmt.Sprint(n), "$ip", fmt.Sprintf("%d.%d", n/250, 1+n%250)).Replace(template))
		}
	}
	return text.String()
}

// play returns how far the meter moved during each stage. Building the first node is left out.
func (c growthCase) play(tb testing.TB, all []sim.System, count int, meter func() float64) (costs stageCosts) {
	testenv.Privileged(tb)
	stage := 0
	measure := func(work func()) {
		runtime.GC()
		before := meter()
		work()
		costs[stage] = meter() - before
		stage++
	}
	var sc *scenario.Scenario
	text := c.text(enginetest.Registry(tb, all).All.Kinds[c.kind], count)
	measure(func() { sc = enginetest.Parse(tb, all, text) })

	built, err := lab.New(cluster.Options{Capacity: sc.Capacity + c.rowsEach*count})
	require.NoError(tb, err)
	defer built.Close()
	run := runner.Start(tb.Context(), built, sc, runner.Options{})
	defer run.Close()
	steps := sc.Steps
	playNext := func(n int) {
		for _, step := range steps[:n] {
			run.Step(step)
		}
		steps = steps[n:]
	}
	playNext(len(c.setup))
	measure(func() { playNext(count) })
	measure(func() { playNext(count) })
	measure(func() { run.Converge() })
	measure(func() { playNext(count) })
	require.Nil(tb, run.Result().Failure)
	return costs
}

type noteSpec struct {
	Text  string   `yaml:"text"`
	Lines []string `yaml:"lines"`
}

type noteStatus struct {
	Text string `yaml:"text"`
}

func noteKinds() []sim.Kind {
	return []sim.Kind{{Name: "note", Spec: reflect.TypeFor[noteSpec](), Status: reflect.TypeFor[noteStatus]()}}
}

// withNotes adds a kind as a user would. Its operator copies each note's text to its status.
func withNotes() []sim.System {
	return append(systems.All(), sim.System{
		Name:  "notes",
		Kinds: noteKinds(),
		Operator: func(p seam.Process, _ sim.World) {
			var notes seam.Cache
			queue := p.Queue("notes", func(name string) (err error) {
				if o := notes.Get(name); seam.Spec[noteSpec](o).Text != seam.Status[noteStatus](o).Text {
					_, err = p.Client().Update(seam.WithStatus(o, noteStatus{seam.Spec[noteSpec](o).Text}))
				}
				return err
			})
			notes = p.Client().Watch("note", func(e seam.Event) { queue.Add(e.Latest().Name) })
		},
	})
}

func TestEveryKindHasAGrowthCase(t *testing.T) {
	// Each Service brings its EndpointSlice.
	covered := map[string]bool{"endpointslice": true}
	for _, c := range growthCases() {
		covered[c.kind] = true
	}
	assert.Equal(t, slices.Sorted(maps.Keys(enginetest.Registry(t, withNotes()).All.Kinds)), slices.Sorted(maps.Keys(covered)))
}

// cpuSeconds is the time that the process has spent on a processor, in the kernel or not.
func cpuSeconds() float64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		panic(err)
	}
	return time.Duration(now.Nano()).Seconds()
}

// BenchmarkGrowth gives the CPU time of ten times as many objects, as a multiple. The smaller
// count is played several times, so that one collection of garbage does not decide its time.
func BenchmarkGrowth(b *testing.B) {
	const rounds = 4
	for _, c := range growthCases() {
		b.Run(c.String(), func(b *testing.B) {
			var few, many stageCosts
			for b.Loop() {
				for range rounds {
					for i, cost := range c.play(b, withNotes(), c.count, cpuSeconds) {
						few[i] += cost / rounds
					}
				}
				for i, cost := range c.play(b, withNotes(), 10*c.count, cpuSeconds) {
					many[i] += cost
				}
			}
			for i, stage := range stages {
				b.ReportMetric(many[i]/few[i], "x-"+stage)
			}
			b.ReportMetric(many.total()/few.total(), "x-all")
			b.ReportMetric(many.total()/float64(b.N), "cpu-s")
		})
	}
}
