package bpfapp

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/seam"
)

type operator struct {
	seam.Process
	apps, nodes, states seam.Cache
	queue               seam.Queue
	// statesOf holds the names of the cached states, by the application that they name.
	statesOf lazymap.Sets[string, string]
}

// StartOperator starts the operator's part.
func StartOperator(p seam.Process) {
	o := &operator{Process: p}
	o.queue = p.Queue("bpfapp", o.reconcile)
	o.apps = p.Client().Watch(KindApp, func(e seam.Event) { o.queue.Add(e.Latest().Name) })
	o.states = p.Client().Watch(KindState, o.stateChanged)
	o.nodes = p.Client().Watch(seam.KindNode, func(e seam.Event) {
		if relabelled(e) {
			o.review()
		}
	})
	whenSynced(o.review, o.apps, o.nodes, o.states)
}

func (o *operator) stateChanged(e seam.Event) {
	if app := seam.Spec[StateSpec](e.Old).App; e.Old != nil {
		o.statesOf.Remove(app, e.Old.Name)
		o.queue.Add(app)
	}
	if app := seam.Spec[StateSpec](e.New).App; e.New != nil {
		o.statesOf.Add(app, e.New.Name)
		o.queue.Add(app)
	}
}

func (o *operator) review() {
	for _, app := range o.apps.List() {
		o.queue.Add(app.Name)
	}
	for _, state := range o.states.List() {
		o.queue.Add(seam.Spec[StateSpec](state).App)
	}
}

func (o *operator) reconcile(name string) error {
	if !synced(o.apps, o.nodes, o.states) {
		return nil
	}
	var states []*seam.Object
	for _, state := range slices.Sorted(maps.Keys(o.statesOf[name])) {
		states = append(states, o.states.Get(state))
	}
	app, err := seam.Mutate(o.Client(), KindApp, name, func(app *seam.Object) *seam.Object { return o.refresh(app, states) })
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("write the status: %w", err)
	}
	if app != nil && app.Terminating && slices.Contains(app.Finalizers, Finalizer) {
		if app, err = o.finalize(app); err != nil {
			return err
		}
	}
	return o.collect(app, states)
}

// refresh returns the application with its finalizer and status, or nil if it has them.
func (o *operator) refresh(app *seam.Object, states []*seam.Object) *seam.Object {
	next := seam.WithStatus(app, rollUp(app, o.nodes.List(), states))
	if !app.Terminating && !slices.Contains(app.Finalizers, Finalizer) {
		next.Finalizers = append(slices.Clip(app.Finalizers), Finalizer)
	} else if reflect.DeepEqual(seam.Status[Status](next), seam.Status[Status](app)) {
		return nil
	}
	return next
}

// finalize drops the finalizer once every node that still exists has cleaned up.
// It returns nil if the application is then gone.
func (o *operator) finalize(app *seam.Object) (*seam.Object, error) {
	states, err := o.Client().List(KindState, map[string]string{appLabel: app.Name})
	if err != nil {
		return nil, err
	}
	for _, state := range states {
		if seam.Status[State](state).Load.clean() {
			continue
		}
		if orphan, err := o.orphan(app, state); err != nil || !orphan {
			return app, err
		}
	}
	next := *app
	next.Finalizers = slices.DeleteFunc(slices.Clone(app.Finalizers), func(f string) bool { return f == Finalizer })
	if app, err = o.Client().Update(&next); notfound.Ignore(err) != nil {
		return nil, fmt.Errorf("drop the finalizer: %w", err)
	}
	if len(next.Finalizers) == 0 {
		return nil, nil
	}
	return app, nil
}

// orphan reports whether the state's application or node is gone. app is a live
// read. The cache may not know a new node yet, so it is only believed to say no.
func (o *operator) orphan(app, state *seam.Object) (bool, error) {
	owner := seam.Spec[StateSpec](state)
	if app == nil || app.UID != owner.AppUID {
		return true, nil
	}
	if node := o.nodes.Get(owner.Node); node != nil && node.UID == owner.NodeUID {
		return false, nil
	}
	node, err := notfound.AsNil(o.Client().Get(seam.KindNode, owner.Node))
	return err == nil && (node == nil || node.UID != owner.NodeUID), err
}

// collect deletes orphaned states, whose loads the status has counted by now.
func (o *operator) collect(app *seam.Object, states []*seam.Object) (failure error) {
	for _, state := range states {
		orphan, err := o.orphan(app, state)
		if orphan {
			err = notfound.Ignore(o.Client().Delete(&seam.Object{Kind: KindState, Name: state.Name, UID: state.UID}))
		}
		failure = cmp.Or(failure, err)
	}
	return failure
}
