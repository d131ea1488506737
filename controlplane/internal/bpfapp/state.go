package bpfapp

import (
	"fmt"
	"reflect"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/seam"
)

// findState returns nil if there is none. It deletes one that an earlier
// application or node of the same name left.
func (a *agent) findState(owner StateSpec) (*seam.Object, error) {
	state, err := notfound.AsNil(a.Client().Get(KindState, stateName(owner.Node, owner.App)))
	switch found := seam.Spec[StateSpec](state); {
	case state == nil, found == owner:
		return state, err
	case found.Node != "" && found.Node != owner.Node:
		return nil, fmt.Errorf("%s belongs to bpfapp/%s on node/%s", state.Ref(), found.App, found.Node)
	}
	return nil, notfound.Ignore(a.Client().Delete(state))
}

func (a *agent) createState(owner StateSpec, state State) (*seam.Object, error) {
	o := &seam.Object{Kind: KindState, Name: stateName(owner.Node, owner.App), Labels: map[string]string{appLabel: owner.App}}
	return a.Client().Create(seam.WithStatus(seam.WithSpec(o, owner), state))
}

// alive makes sure, by live reads, that the application is not being deleted and
// that the node exists. If not, an event is on its way.
func (a *agent) alive(owner StateSpec) (bool, error) {
	app, err := notfound.AsNil(a.Client().Get(KindApp, owner.App))
	if app == nil || app.UID != owner.AppUID || app.Terminating {
		return false, err
	}
	node, err := notfound.AsNil(a.Client().Get(seam.KindNode, owner.Node))
	return node != nil && node.UID == owner.NodeUID, err
}

// record writes the state, unless it says so already.
func (p *pass) record(next State) error {
	if reflect.DeepEqual(next, p.recorded()) {
		return nil
	}
	stored, err := p.Client().Update(seam.WithStatus(p.state, next))
	if err != nil {
		return fmt.Errorf("record the state: %w", err)
	}
	p.state = stored
	return nil
}

func (p *pass) recorded() State { return seam.Status[State](p.state) }
