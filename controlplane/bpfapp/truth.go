package bpfapp

import (
	"cmp"
	"sort"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// machine is what a node's kernel holds.
type machine struct {
	sim.Node
	kernel      *apps.Node
	history     *nodeHistory
	attachments []attachmentRow
}

type (
	loadRow       = seam.Row[apps.LoadKey, apps.Load]
	attachmentRow = seam.Row[apps.AttachmentKey, apps.Attachment]
)

// readMachines returns none in a run that has had no application. Their loads are read apart.
func readMachines(w sim.World) (machines []machine, err error) {
	h := sim.State[history](w)
	if len(h.apps) == 0 {
		return nil, nil
	}
	for _, node := range w.Nodes() {
		m := machine{Node: node, history: h.nodes[node]}
		if m.kernel, err = kernel.Load(node.Machine(), apps.Open); err != nil {
			return nil, err
		}
		if m.attachments, err = m.kernel.Attachments().List(); err != nil {
			return nil, err
		}
		machines = append(machines, m)
	}
	return machines, nil
}

// attachmentsOf returns the rows of one application.
func attachmentsOf(all []attachmentRow, app string) []attachmentRow {
	first := sort.Search(len(all), func(i int) bool { return all[i].Key.App >= app })
	end := sort.Search(len(all), func(i int) bool { return all[i].Key.App > app })
	return all[first:end]
}

func (m machine) atLoad(key apps.LoadKey, problem string) *sim.Involving {
	return m.atRow(key.App, string(apps.Programs), key.String(), problem)
}

func (m machine) atAttachment(key apps.AttachmentKey, problem string) *sim.Involving {
	return m.atRow(key.App, string(apps.Attachments), key.String(), problem)
}

// atRow also names the application, and the state object in which the agent remembers it.
func (m machine) atRow(app, table, key, problem string) *sim.Involving {
	return &sim.Involving{
		Err:     &sim.AtRow{Node: m.Name(), Table: table, Key: key, Problem: problem},
		Objects: append(statesOf(m.history.world, app, m.Name()), &seam.Object{Kind: bpfapp.KindApp, Name: app}),
	}
}

// statesOf returns an application's state object on a node or, with no node, all that it has.
func statesOf(w sim.World, app, node string) (states []*seam.Object) {
	for _, state := range w.List(bpfapp.KindState) {
		if owner := seam.Spec[bpfapp.StateSpec](state); owner.App == app && (node == "" || owner.Node == node) {
			states = append(states, state)
		}
	}
	return states
}

// runs reports whether the machine should have the application.
func (m machine) runs(app *seam.Object) bool {
	spec := seam.Spec[bpfapp.Spec](app)
	return app != nil && !app.Terminating && m.Object() != nil && m.Object().Matches(spec.NodeSelector) && spec.Check() == nil
}

// wanted works out an application's attachments from the pods that really run.
// valid is false if it has a link that can be attached nowhere.
func (m machine) wanted(w sim.World, app *seam.Object) (wanted map[apps.AttachmentKey]apps.Attachment, valid bool) {
	spec := seam.Spec[bpfapp.Spec](app)
	wanted, valid = map[apps.AttachmentKey]apps.Attachment{}, true
	for _, program := range spec.Programs {
		for _, link := range program.Links {
			if spec.CheckLink(program.Type, link) != nil {
				valid = false
				continue
			}
			value := apps.Attachment{ProceedOn: link.ProceedOn}
			if program.Type.Network() {
				value.Priority = *cmp.Or(link.Priority, new(bpfapp.LastPriority))
			}
			for _, point := range m.points(w, spec.Namespace, link) {
				key := apps.AttachmentKey{App: app.Name, Program: program.Name, Point: point}
				if first, ok := wanted[key]; !ok || value.Priority < first.Priority {
					wanted[key] = value
				}
			}
		}
	}
	return wanted, valid
}

func (m machine) points(w sim.World, namespace string, link bpfapp.Link) (points []apps.Point) {
	add := func(sandbox string) {
		point := apps.Point{Sandbox: sandbox, Direction: link.Direction, Tracepoint: link.Tracepoint, Target: link.Target, Function: link.Function, Offset: link.Offset}
		if len(link.Interfaces) == 0 {
			points = append(points, point)
		}
		for _, point.Interface = range link.Interfaces {
			points = append(points, point)
		}
	}
	if link.Pods == nil {
		add("")
		return points
	}
	for _, pod := range w.Pods() {
		_, linked := m.Machine().Interface(pod.Sandbox)
		inScope := namespace == "" || namespace == seam.Spec[seam.PodSpec](pod.Object).Namespace
		if pod.Running && linked && inScope && pod.Object.Matches(link.Pods) {
			add(pod.Sandbox)
		}
	}
	return points
}
