package bpfapp

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func checkLoadedOnce(w sim.World) error {
	machines, err := readMachines(w)
	if len(machines) == 0 {
		return err
	}
	h := sim.State[history](w)
	for _, m := range machines {
		if m.Tampered() {
			m.history.changes++
			h.forgiveUncounted(w)
		}
	}
	return h.check(w, machines)
}

// check looks at the applications for which anything has changed since they last passed.
func (h *history) check(w sim.World, machines []machine) error {
	if err := h.checked.follow(w, machines); err != nil {
		return err
	}
	for _, m := range machines {
		if m.Tampered() {
			continue
		}
		seen := &m.history.seen
		loads := seen.uncheckedLoads()
		if err := cmp.Or(m.noCopies(loads), m.noReloads(loads, h)); err != nil {
			return err
		}
		seen.unchecked = nil
	}
	if !w.Calm() {
		return nil
	}
	var postponed map[string]bool
	for _, name := range slices.Sorted(maps.Keys(h.checked.doubted)) {
		if slices.ContainsFunc(machines, func(m machine) bool { return m.history.awaitsSweep(name) }) {
			postponed = lazymap.Put(postponed, name, true)
		} else if app := w.Get(bpfapp.KindApp, name); app != nil {
			if err := checkApp(w, machines, app, h.app(app.UID)); err != nil {
				return err
			}
		}
	}
	h.checked.doubted = postponed
	return nil
}

func (m machine) noCopies(loads []loadRow) error {
	for i, row := range loads {
		if i > 0 && loads[i-1].Key.App == row.Key.App {
			err := m.atLoad(row.Key, "is a second copy of the application")
			err.Rows = []sim.Row{{Node: m.Name(), Table: string(apps.Programs), Key: loads[i-1].Key.String()}}
			return err
		}
	}
	for i, row := range m.attachments {
		if before := m.attachments[max(0, i-1)].Key; i > 0 && before.App == row.Key.App && before.Program == row.Key.Program && before.Point == row.Key.Point {
			err := m.atAttachment(row.Key, "is a second attachment of the link")
			err.Rows = []sim.Row{{Node: m.Name(), Table: string(apps.Attachments), Key: before.String()}}
			return err
		}
	}
	if key, err := m.kernel.Audit(); err != nil {
		return m.atAttachment(key, "is not as the table says: "+err.Error())
	}
	return nil
}

// noReloads allows one load for each boot, and one more for each change that may call for it.
func (m machine) noReloads(rows []loadRow, h *history) error {
	for _, row := range rows {
		uid := row.Value.UID
		if loads, allowed := m.history.loads[uid], 1+m.history.changes+h.app(uid).changes; loads > allowed {
			return m.atLoad(row.Key, fmt.Sprintf("was loaded %d times, where %d would do", loads, allowed))
		}
	}
	return nil
}

// checkApp holds the kernels to the spec, and the status to the kernels.
func checkApp(w sim.World, machines []machine, app *seam.Object, h *appHistory) error {
	condition, links := bpfapp.Success, 0
	for _, m := range machines {
		links += len(attachmentsOf(m.attachments, app.Name))
		if !m.runs(app) {
			continue
		}
		complete, err := m.holds(w, app)
		if err != nil {
			return err
		}
		if !complete {
			condition = bpfapp.Error
		}
	}
	switch {
	case app.Terminating:
		condition = bpfapp.Deleting
	case seam.Spec[bpfapp.Spec](app).Check() != nil:
		condition = bpfapp.Error
	}
	if err := checkStatus(app, h, condition, links); err != nil {
		// The operator adds the status up from these.
		return &sim.Involving{Err: err, Objects: statesOf(w, app.Name, "")}
	}
	return nil
}

func checkStatus(app *seam.Object, h *appHistory, condition bpfapp.Condition, links int) error {
	switch status := seam.Status[bpfapp.Status](app); {
	case status.Links != links:
		return kit.Errorf("%s says links: %d, and the kernel has %d", kit.Ref(app), status.Links, links)
	case status.Loads > h.loads || status.Loads < h.loads-h.lost:
		return kit.Errorf("%s says loads: %d, and the kernel has had %d", kit.Ref(app), status.Loads, h.loads)
	case status.Condition != condition || status.Generation != app.Generation:
		return kit.Errorf("%s says %s of generation %d (%s), and by the kernel it is %s of generation %d",
			kit.Ref(app), status.Condition, status.Generation, cmp.Or(status.Reason, "no reason"), condition, app.Generation)
	}
	return nil
}

// holds fails unless the machine has all of the application that is valid and
// that its kernel did not refuse. complete means that this is the whole of it.
func (m machine) holds(w sim.World, app *seam.Object) (complete bool, _ error) {
	code := seam.Spec[bpfapp.Spec](app).Code()
	if !slices.ContainsFunc(m.history.seen.loads[app.Name], func(row loadRow) bool {
		return row.Value.UID == app.UID && row.Value.Equal(code)
	}) {
		if m.history.refusedCode[app.UID].Equal(code) {
			return false, nil
		}
		return false, m.atLoad(apps.LoadKey{App: app.Name}, "is missing, or is not the application's present code")
	}
	wanted, complete := m.wanted(w, app)
	for _, key := range slices.SortedFunc(maps.Keys(wanted), apps.AttachmentKey.Compare) {
		switch got, err := m.kernel.Attachments().Get(key); {
		case err == nil && got.Equal(wanted[key]):
		case m.history.refused[key]:
			complete = false
		case err != nil:
			return false, m.atAttachment(key, "is missing")
		default:
			return false, m.atAttachment(key, fmt.Sprintf("has priority %d and proceeds on %v, unlike its link", got.Priority, got.ProceedOn))
		}
	}
	return complete, nil
}
