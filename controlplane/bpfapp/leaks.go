package bpfapp

import (
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func checkNoLeaks(w sim.World) error {
	machines, err := readMachines(w)
	if err != nil {
		return err
	}
	for _, m := range machines {
		if err := m.noLeaks(w); err != nil {
			return err
		}
	}
	for _, app := range w.List(bpfapp.KindApp) {
		if app.Terminating && slices.Contains(app.Finalizers, bpfapp.Finalizer) {
			err := kit.Errorf("%s is deleted, and still has the finalizer %s", kit.Ref(app), bpfapp.Finalizer)
			return &sim.Involving{Err: err, Objects: statesOf(w, app.Name, "")}
		}
	}
	for _, state := range w.List(bpfapp.KindState) {
		owner := seam.Spec[bpfapp.StateSpec](state)
		if app := w.Get(bpfapp.KindApp, owner.App); app == nil || app.UID != owner.AppUID {
			return &sim.Involving{Err: kit.Errorf("%s outlives its application", kit.Ref(state)), Objects: []*seam.Object{{Kind: bpfapp.KindApp, Name: owner.App}}}
		}
		if node := w.Get(seam.KindNode, owner.Node); node == nil || node.UID != owner.NodeUID {
			return &sim.Involving{Err: kit.Errorf("%s outlives its node", kit.Ref(state)), Objects: []*seam.Object{{Kind: seam.KindNode, Name: owner.Node}}}
		}
	}
	return nil
}

func (m machine) noLeaks(w sim.World) error {
	loads, err := m.kernel.Programs().List()
	if err != nil {
		return err
	}
	for _, row := range loads {
		app := w.Get(bpfapp.KindApp, row.Key.App)
		if !m.runs(app) || app.UID != row.Value.UID || !row.Value.Equal(seam.Spec[bpfapp.Spec](app).Code()) {
			return m.atLoad(row.Key, "belongs to no application of this node")
		}
	}
	for _, row := range m.attachments {
		wanted, _ := m.wanted(w, w.Get(bpfapp.KindApp, row.Key.App))
		if _, ok := wanted[row.Key]; !ok {
			return m.atAttachment(row.Key, "belongs to no link")
		}
	}
	if err := m.kernel.AuditPins(); err != nil {
		// A stray pin has no row, but a write to one of these tables left it.
		return &sim.Involving{
			Err:  kit.Errorf("%s: %v", ref.Node(m.Name()), err),
			Rows: []sim.Row{{Node: m.Name(), Table: string(apps.Programs)}, {Node: m.Name(), Table: string(apps.Attachments)}},
		}
	}
	return nil
}
