package gateway

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// ReasonNoGatewayMap keeps a pod pending until the operator has answered its
// claims, so that its first packet leaves with the right address.
const ReasonNoGatewayMap = "NoGatewayMap"

// portFor describes the port of a pod's current sandbox.
func portFor(pod *seam.Object) port {
	return port{
		sandbox: seam.Status[seam.PodStatus](pod).Sandbox,
		vpc:     seam.Spec[srv6.PodSpec](pod).VPC,
	}
}

func (a *agent) Add(call seam.Call) error   { return a.serve(call, a.addPort) }
func (a *agent) Del(call seam.Call) error   { return a.serve(call, a.delPort) }
func (a *agent) Check(call seam.Call) error { return a.serve(call, a.checkPort) }

// serve handles a call under the lock, if its pod is in a VPC.
func (a *agent) serve(call seam.Call, handle func(name, sandbox string) error) error {
	if !srv6.InVPC(call.Pod) {
		return nil
	}
	a.p.Lock().Lock()
	defer a.p.Lock().Unlock()
	return handle(call.Pod.Name, call.Sandbox)
}

// addPort creates the pod's port with all its rules, since no later update is owed.
func (a *agent) addPort(name, sandbox string) error {
	pod, err := a.get(seam.KindPod, name)
	if err != nil {
		return err
	}
	p := portFor(pod)
	if p.sandbox != sandbox {
		return fmt.Errorf("create port %s: sandbox %s is no longer the pod's", name, sandbox)
	}
	row, hasRow, err := a.portRow(name)
	if err != nil {
		return err
	}
	e, answered, err := a.fetchEntry(pod)
	if err != nil {
		return err
	}
	if !answered {
		return &seam.WaitError{Reason: ReasonNoGatewayMap}
	}
	if old, known := a.ports[name]; hasRow && row.Link != p.sandbox || known && old != p {
		if err := a.remove(name, hasRow); err != nil {
			return err
		}
	}
	_, routesCached := a.routes[p.vpc]
	set, err := a.fetchRoutes(p.vpc)
	if err != nil {
		return err
	}
	a.remember(name, p, set, e)

	r := a.rulesAtCreation(name, routesCached)
	if err := a.router.sync(name, r.router); err != nil {
		return err
	}
	if err := a.nat.sync(name, r.nat); err != nil {
		return err
	}
	return a.putRow(name, row)
}

func (a *agent) rulesAtCreation(name string, routesCached bool) rules {
	r := a.rules(name)
	if routesCached && a.p.Bugs().On(BugRouterUntagged) {
		for i := range r.router {
			r.router[i].Value.Gateway = ""
		}
	}
	if a.p.Bugs().On(BugNATUntagged) {
		untagged := a.entryOf(name)
		untagged.Role = api.Service
		r.nat = derive(name, nil, untagged).nat
	}
	return r
}

// delPort removes the port, unless it belongs to another sandbox by now.
func (a *agent) delPort(name, sandbox string) error {
	row, hasRow, err := a.portRow(name)
	if err != nil {
		return err
	}
	if p, known := a.ports[name]; known && p.sandbox != sandbox || hasRow && row.Link != sandbox {
		return nil
	}
	return a.remove(name, hasRow)
}

// checkPort verifies the port's row, and its rules once the agent knows what they should be.
func (a *agent) checkPort(name, sandbox string) error {
	row, _, err := a.portRow(name)
	if err != nil {
		return err
	}
	if row.Link != sandbox {
		return fmt.Errorf("check port %s: sandbox %s has no row in ports", name, sandbox)
	}
	if _, known := a.ports[name]; !known {
		return nil
	}
	want := a.rules(name)
	if err := a.router.check(name, want.router); err != nil {
		return err
	}
	return a.nat.check(name, want.nat)
}

func (l *layer[K, V]) check(port string, want []seam.Row[K, V]) error {
	have, err := l.read()
	if err != nil {
		return err
	}
	same := func(h, w seam.Row[K, V]) bool { return h.Key == w.Key && h.Value.Written() == w.Value }
	if !slices.EqualFunc(have[port], want, same) {
		return fmt.Errorf("check port %s: its rules in %s are not what they should be", port, l.name)
	}
	return nil
}
