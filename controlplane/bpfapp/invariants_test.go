package bpfapp_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/cilium/ebpf/link"
	"github.com/stretchr/testify/require"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// broken returns the systems, with a change to this one.
func broken(change func(*sim.System)) []sim.System {
	all := enginetest.Systems()
	change(&all[slices.IndexFunc(all, func(s sim.System) bool { return s.Name == "bpfapp" })])
	return all
}

// deaf is a process whose watch of one kind calls no handler after its listing.
type deaf struct {
	seam.Process
	kind string
}

type deafClient struct {
	seam.Client
	kind string
}

func (d deaf) Client() seam.Client      { return deafClient{d.Process.Client(), d.kind} }
func (deaf) Sweep(string, func() error) {}

func (c deafClient) Watch(kind string, handle func(seam.Event)) seam.Cache {
	return c.Client.Watch(kind, func(e seam.Event) {
		if kind != c.kind || e.Old == nil {
			handle(e)
		}
	})
}

func deafAgent(kind string) func(*sim.System) {
	return func(s *sim.System) { s.Agent = func(p seam.Process, _ sim.World) { bpfapp.StartAgent(deaf{p, kind}) } }
}

func deafOperator(kind string) func(*sim.System) {
	return func(s *sim.System) {
		s.Operator = func(p seam.Process, _ sim.World) { bpfapp.StartOperator(deaf{p, kind}) }
	}
}

// wipesAtStart is an agent that does not adopt.
func wipesAtStart(s *sim.System) {
	s.Agent = func(p seam.Process, _ sim.World) {
		_ = apps.Programs.On(p).Delete(apps.LoadKey{App: "f"})
		bpfapp.StartAgent(p)
	}
}

func rewritesAtSweep(s *sim.System) {
	s.Agent = func(p seam.Process, _ sim.World) {
		bpfapp.StartAgent(p)
		p.Sweep("rewrite", func() error {
			rows, _ := apps.Attachments.On(p).List()
			return apps.Attachments.On(p).Put(rows[0].Key, rows[0].Value)
		})
	}
}

func TestInvariantsFire(t *testing.T) {
	for _, c := range []struct {
		name             string
		change           func(*sim.System)
		allow, steps     string
		symptom, problem string
	}{
		{"reload", wipesAtStart, "", "restart: agent/a", "loaded-once", "was loaded 2 times"},
		{"no link", deafAgent(seam.KindPod), "", "create: pod/w2, node: a, labels: {app: web}", "loaded-once", "w2.1 eth0 ingress] is missing"},
		{"old link", deafAgent(bpfapp.KindApp), "", "update: bpfapp/f, " + onWeb(apps.TC, 2), "loaded-once", "has priority 1"},
		{"old code", deafAgent(bpfapp.KindApp), "", "update: bpfapp/f, globals: null", "loaded-once", "present code"},
		{"links", deafAgent(seam.KindPod), "", "delete: pod/web", "loaded-once", "says links: 1, and the kernel has 0"},
		{"loads", deafOperator(bpfapp.KindState), "", "reboot: node/a", "loaded-once", "says loads: 1, and the kernel has had 2"},
		{"condition", deafAgent(bpfapp.KindApp), "", "update: bpfapp/f, namespace: default", "loaded-once", "says Pending"},
		{"load", deafAgent(bpfapp.KindApp), "loaded-once", "delete: bpfapp/f", "no-leaks", "programs[f] belongs to no application"},
		{"finalizer", func(s *sim.System) { s.Operator = nil }, "loaded-once", "update: bpfapp/f, finalizers: [bpfapp/unload]; delete: bpfapp/f", "no-leaks", "still has the finalizer"},
		{"drop", deafAgent(bpfapp.KindApp), "loaded-once", createFilter("g", 7777, onWeb(apps.TC, 1)) + "; delete: bpfapp/g", "reachable", "pod/client -> pod/web"},
		{"sweep", rewritesAtSweep, "", "probe: cluster", "quiet", "attachments"},
		{"attachment", deafAgent(seam.KindPod), "", "update: pod/web, labels: {app: db}", "no-leaks", "belongs to no link"},
		{"state", deafOperator(seam.KindNode), "loaded-once", "delete: node/a", "no-leaks", "bpfappstate/a.f outlives its node"},
	} {
		t.Run(c.name, func(t *testing.T) {
			text := "allow: [" + c.allow + "]" + twoPods
			for _, step := range append([]string{createFilter("f", 53, onWeb(apps.TC, 1))}, strings.Split(c.steps, "; ")...) {
				text += "  - {" + step + "}\n"
			}
			require.Contains(t, enginetest.Fails(t, enginetest.Parse(t, broken(c.change), text), c.symptom).Problem, c.problem)
		})
	}
}

func TestTheKernelIsAsked(t *testing.T) {
	for name, c := range map[string]struct {
		kind             apps.Type
		meddle           func(t *testing.T, pins string)
		symptom, problem string
	}{
		"detached from TCX": {apps.TCX, detachLink, "loaded-once", "the kernel runs 0 programs there, not 1"},
		"detached from XDP": {apps.XDP, detachLink, "loaded-once", "the kernel runs 0 programs there, not 1"},
		"a stray pin": {apps.TC, func(t *testing.T, pins string) {
			require.NoError(t, os.Mkdir(filepath.Join(pins, "stray"), 0o700))
		}, "no-leaks", "the pin stray belongs to no row"},
		"a lost pin": {apps.TC, func(t *testing.T, pins string) {
			require.NoError(t, os.Remove(filepath.Join(pins, "load-1", "map-counts")))
		}, "no-leaks", "the pin load-1/map-counts is gone"},
	} {
		t.Run(name, func(t *testing.T) {
			l := start(t)
			l.Do(createFilter("f", 53, onWeb(c.kind, 1)))
			c.meddle(t, filepath.Join(l.Node("a").Machine().PinDir(), apps.PinFolder))
			require.False(t, l.Converge())
			require.Equal(t, c.symptom, l.Result().Failure.Symptom)
			require.Contains(t, l.Result().Failure.Problem, c.problem)
		})
	}
}

// detachLink detaches the newest link.
func detachLink(t *testing.T, pins string) {
	paths, err := filepath.Glob(filepath.Join(pins, "link-*", "link"))
	require.NoError(t, err)
	pinned, err := link.LoadPinnedLink(paths[len(paths)-1], nil)
	require.NoError(t, err)
	defer pinned.Close()
	require.NoError(t, pinned.Detach())
}
