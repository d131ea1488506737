package bpfapp

import (
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
)

// agent remembers nothing of what is loaded or attached: it asks the kernel.
type agent struct {
	seam.Process
	programs          seam.Table[apps.LoadKey, apps.Load]
	attachments       seam.Table[apps.AttachmentKey, apps.Attachment]
	apps, nodes, pods seam.Cache
	queue             seam.Queue

	// noCopies means that no application had a second copy when programs was last listed,
	// and that the agent has loaded none since. An application then has at most one row.
	noCopies bool
	// rejected holds the code that would not load, by application, until the next sweep.
	rejected map[string]rejection
	// crowded are the applications with a refused link, for which a detach may make room.
	crowded map[string]bool
}

type rejection struct {
	code apps.Code
	err  error
}

// survey is the key that stands for every application, and for all that is loaded.
const survey = ""

// StartAgent starts the agent's part.
func StartAgent(p seam.Process) {
	a := &agent{Process: p, programs: apps.Programs.On(p), attachments: apps.Attachments.On(p)}
	a.queue = p.Queue("bpfapp", func(name string) error {
		if name == survey {
			return a.sweep()
		}
		return a.reconcile(name)
	})
	client := p.Client()
	a.apps = client.Watch(KindApp, func(e seam.Event) {
		if replaced(e) || e.Old.Generation != e.New.Generation || e.Old.Terminating != e.New.Terminating {
			a.queue.Add(e.Latest().Name)
		}
	})
	a.nodes = client.Watch(seam.KindNode, func(e seam.Event) {
		if e.Latest().Name == p.Node() && relabelled(e) {
			a.review()
		}
	})
	a.pods = client.Watch(seam.KindPod, func(e seam.Event) {
		if a.hosts(e.Old) || a.hosts(e.New) {
			a.review()
		}
	})
	client.Watch(KindState, func(e seam.Event) {
		if spec := seam.Spec[StateSpec](e.Old); e.New == nil && spec.Node == p.Node() {
			a.queue.Add(spec.App)
		}
	})
	whenSynced(func() { a.queue.Add(survey) }, a.apps, a.nodes, a.pods)
	p.Sweep("bpfapp", a.sweep)
}

// replaced reports whether the object came or went.
func replaced(e seam.Event) bool { return e.Old == nil || e.New == nil || e.Old.UID != e.New.UID }

func relabelled(e seam.Event) bool { return replaced(e) || !maps.Equal(e.Old.Labels, e.New.Labels) }

func synced(caches ...seam.Cache) bool {
	return !slices.ContainsFunc(caches, func(c seam.Cache) bool { return !c.Synced() })
}

func whenSynced(f func(), caches ...seam.Cache) {
	for _, c := range caches {
		c.OnSynced(func() {
			if synced(caches...) {
				f()
			}
		})
	}
}

func (a *agent) hosts(pod *seam.Object) bool {
	return len(a.apps.List()) > 0 && seam.Spec[seam.PodSpec](pod).Node == a.Node() && seam.Status[seam.PodStatus](pod).Phase == seam.Running
}

func (a *agent) review() {
	for _, app := range a.apps.List() {
		a.queue.Add(app.Name)
	}
}

func (a *agent) listPrograms() ([]loadRow, error) {
	rows, err := a.programs.List()
	if err != nil {
		return nil, fmt.Errorf("list programs: %w", err)
	}
	a.noCopies = !slices.ContainsFunc(rows, func(row loadRow) bool { return row.Key.Copy != 0 })
	return rows, nil
}

func (a *agent) sweep() error {
	loaded, err := a.listPrograms()
	if err != nil {
		return err
	}
	for _, row := range loaded {
		a.queue.Add(row.Key.App)
	}
	a.rejected = nil
	a.review()
	return nil
}

// madeRoom follows a detach.
func (a *agent) madeRoom() {
	for _, name := range slices.Sorted(maps.Keys(a.crowded)) {
		a.queue.Add(name)
	}
	a.crowded = nil
}
