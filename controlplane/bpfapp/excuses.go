package bpfapp

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// droppedByApplication accepts the drop of an application that has a link at that place.
// It also accepts one of an application whose removal is still on its way there.
func droppedByApplication(w sim.World, p *sim.Probe) bool {
	name, ok := strings.CutPrefix(p.Fate.Reason, apps.ReasonPrefix)
	if !ok {
		return false
	}
	at, sandbox := ref.Parse(p.Fate.Place), ""
	node := w.Node(at.Name)
	if pod := w.Pod(at.Name); at.Kind == ref.KindPod && pod != nil {
		node, sandbox = w.Node(pod.Node), pod.Sandbox
	}
	if node == nil {
		return false
	}
	m, app := machine{Node: node}, w.Get(bpfapp.KindApp, name)
	if m.runs(app) {
		wanted, _ := m.wanted(w, app)
		for key := range wanted {
			if key.Sandbox == sandbox {
				return true
			}
		}
	}
	agent := ref.Agent(node.Name()).String()
	return !p.Calm && (node.Tampered() || !w.CaughtUp(agent) || !w.CaughtUp(ref.Operator.String()))
}

// droppingApplication names the load of the application that dropped a packet, after the table that says where it runs.
func droppingApplication(fate *kernel.Fate) []kernel.RowRef {
	name, ok := strings.CutPrefix(fate.Reason, apps.ReasonPrefix)
	if !ok {
		return nil
	}
	return []kernel.RowRef{{Table: string(apps.Attachments)}, {Table: string(apps.Programs), Key: apps.LoadKey{App: name}.String()}}
}

// neverLoaded names the applications that no node's kernel has ever had.
func neverLoaded(w sim.World) (warnings []string) {
	for _, h := range sim.State[history](w).apps {
		if h.loads == 0 && h.latest != nil {
			reason := seam.Status[bpfapp.Status](h.latest).Reason
			warnings = append(warnings, fmt.Sprintf("%s never loaded (%s)", h.latest.Ref(), cmp.Or(reason, "no node took it")))
		}
	}
	slices.Sort(warnings)
	return warnings
}
