package runner_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"testing"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
	"github.com/netchurn/netchurn/sim/internal/scenario"
)

// toy is a kernel-routed network on one node, in which a pod names its own
// address. Its bugs are there to make the engine's invariants fire.
type toy struct {
	p seam.Process
}

type toyPod struct {
	IP      netip.Addr `yaml:"ip"`
	Network string     `yaml:"network"`
}

func parse(t *testing.T, steps string) *scenario.Scenario {
	return enginetest.Parse(t, []sim.System{toySystem()}, `
cluster: {nodes: [a]}
steps:
- {create: pod/one, node: a, ip: 10.0.0.1}
- {create: pod/two, node: a, ip: 10.0.0.2}
`+steps)
}

func toySystem() sim.System {
	return sim.System{
		Name:  "toy",
		Kinds: []sim.Kind{{Name: seam.KindPod, Spec: reflect.TypeFor[toyPod]()}, {Name: "note"}},
		Agent: func(p seam.Process, _ sim.World) { toy{p}.start() },
		Traffic: sim.Traffic{
			Network: func(_ sim.World, pod *sim.Pod) string { return seam.Spec[toyPod](pod.Object).Network },
		},
	}
}

func (t toy) start() {
	p := t.p
	p.ServeCNI(t)
	var spin seam.Queue
	spin = p.Queue("spin", func(key string) error { spin.Add(key); return nil })
	notes := p.Queue("note", func(name string) error {
		_, err := seam.Mutate(p.Client(), "note", name, func(o *seam.Object) *seam.Object { return o })
		return err
	})
	p.Client().Watch("note", func(e seam.Event) {
		p.Log().WithField("old", e.Old != nil).WithField("new", e.New != nil).Info("saw " + e.Latest().Name)
		switch e.Latest().Name {
		case "spin":
			spin.Add("")
		case "panic":
			panic("a note")
		case "touch":
			notes.Add("touch")
		}
	})
	p.Sweep("toy", t.sweep)
}

func (t toy) sweep() error {
	routes := kernel.Routes.On(t.p)
	rows, err := routes.List()
	if err != nil || len(rows) == 0 {
		return err
	}
	switch {
	case t.p.Bugs().On("rewrites"):
		return routes.Put(rows[0].Key, rows[0].Value)
	case t.p.Bugs().On("prunes"):
		return routes.Delete(rows[0].Key)
	}
	return nil
}

func (t toy) Add(call seam.Call) error {
	ip := seam.Spec[toyPod](call.Pod).IP
	if !ip.IsValid() {
		return &seam.WaitError{Reason: "NoAddress"}
	}
	t.p.Lock().Lock()
	defer t.p.Lock().Unlock()
	if err := kernel.Links.On(t.p).Put(kernel.LinkKey{Name: call.Sandbox}, kernel.Link{IP: ip}); err != nil {
		return err
	}
	return kernel.Routes.On(t.p).Put(kernel.RouteKey{To: netip.PrefixFrom(ip, 32)}, kernel.Route{Link: call.Sandbox})
}

func (t toy) Del(call seam.Call) error {
	if t.p.Bugs().On("stuck") {
		return fmt.Errorf("cannot let go of %s", call.Sandbox)
	}
	return kernel.Links.On(t.p).Delete(kernel.LinkKey{Name: call.Sandbox})
}

func (t toy) Check(call seam.Call) error {
	if t.p.Bugs().On("fussy") {
		return fmt.Errorf("%s will not do", call.Sandbox)
	}
	_, err := kernel.Links.On(t.p).Get(kernel.LinkKey{Name: call.Sandbox})
	return err
}
