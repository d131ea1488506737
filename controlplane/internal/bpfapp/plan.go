package bpfapp

import (
	"fmt"

	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
)

type attachments = map[apps.AttachmentKey]apps.Attachment

// plan is what an application's links come to on one node.
type plan struct {
	wanted  attachments
	invalid []LinkState
}

func (a *agent) plan(app *seam.Object) plan {
	spec := seam.Spec[Spec](app)
	p := plan{wanted: attachments{}}
	for _, program := range spec.Programs {
		for i, link := range program.Links {
			if err := spec.CheckLink(program.Type, link); err != nil {
				text := fmt.Sprintf("program %s, link %d: %v", program.Name, i+1, err)
				p.invalid = append(p.invalid, LinkState{Program: program.Name, Status: LinkError, Error: text})
				continue
			}
			for _, sandbox := range a.sandboxes(spec.Namespace, link.Pods) {
				p.add(app.Name, program, link, sandbox)
			}
		}
	}
	return p
}

// add attaches a program once where several of its links meet, at the lowest of their priorities.
func (p plan) add(app string, program Program, link Link, sandbox string) {
	value, interfaces := apps.Attachment{ProceedOn: link.ProceedOn}, link.Interfaces
	switch {
	case !program.Type.Network():
		interfaces = []string{""}
	case link.Priority == nil:
		value.Priority = LastPriority
	default:
		value.Priority = *link.Priority
	}
	for _, name := range interfaces {
		key := apps.AttachmentKey{App: app, Program: program.Name, Point: apps.Point{
			Sandbox: sandbox, Interface: name, Direction: link.Direction,
			Tracepoint: link.Tracepoint, Target: link.Target, Function: link.Function, Offset: link.Offset,
		}}
		if earlier, ok := p.wanted[key]; !ok || value.Priority < earlier.Priority {
			p.wanted[key] = value
		}
	}
}

// sandboxes are those of the node's running pods. With no selector there is one, the node itself.
func (a *agent) sandboxes(namespace string, selector map[string]string) (ids []string) {
	if selector == nil {
		return []string{""}
	}
	for _, pod := range a.pods.List() {
		spec, status := seam.Spec[seam.PodSpec](pod), seam.Status[seam.PodStatus](pod)
		if spec.Node == a.Node() && status.Phase == seam.Running && pod.Matches(selector) && (namespace == "" || spec.Namespace == namespace) {
			ids = append(ids, status.Sandbox)
		}
	}
	return ids
}
