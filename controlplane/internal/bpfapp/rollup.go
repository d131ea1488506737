package bpfapp

import (
	"cmp"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/seam"
)

// rollUp makes an application's status of the states that bear its name.
func rollUp(app *seam.Object, nodes, states []*seam.Object) Status {
	before := seam.Status[Status](app)
	status := Status{Generation: app.Generation, Loads: before.Loads}
	byNode := map[string]State{}
	for _, o := range states {
		if owner, state := seam.Spec[StateSpec](o), seam.Status[State](o); owner.AppUID == app.UID {
			byNode[owner.NodeUID] = state
			if counted := max(state.Loads, before.Counted[o.UID]); counted > 0 {
				status.Loads += counted - before.Counted[o.UID]
				status.Counted = lazymap.Put(status.Counted, o.UID, counted)
			}
		}
	}

	var failure, waiting string
	if err := seam.Spec[Spec](app).Check(); err != nil {
		failure = err.Error()
	}
	for _, node := range nodes {
		state, known := byNode[node.UID]
		status.Links += state.attached()
		switch current := state.Generation == app.Generation; {
		case app.Terminating || !selects(app, node):
			if !known || state.Load.clean() {
				continue
			}
		case current && state.firstError() != "":
			failure = cmp.Or(failure, node.Ref()+": "+state.firstError())
		case current && state.Load == Loaded:
			continue
		}
		waiting = cmp.Or(waiting, "waiting for "+node.Ref())
	}
	switch {
	case app.Terminating:
		status.Condition, status.Reason = Deleting, waiting
	case failure != "":
		status.Condition, status.Reason = Error, failure
	case waiting != "":
		status.Condition, status.Reason = Pending, waiting
	default:
		status.Condition = Success
	}
	return status
}
