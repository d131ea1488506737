package service

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/internal/ref"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Moves are the explorer's for Services. The one of most weight builds what the others change.
func Moves() []sim.Move {
	return []sim.Move{
		{Name: "create a Service", Weight: 8, Make: create},
		{Name: "delete a Service", Weight: 4, Make: onSome(func(_ sim.Gen, o *seam.Object) []string { return []string{"delete: " + o.Ref()} })},
		{Name: "change a Service", Weight: 4, Make: onSome(change)},
		{Name: "add a backend", Weight: 3, Make: onSome(func(g sim.Gen, o *seam.Object) []string { return backend(g, seam.Spec[Spec](o).Selector[label]) })},
		{Name: "change a pod's labels or readiness", Weight: 6, Make: changePod},
		{Name: "use a Service", Weight: 2, Make: onSome(func(g sim.Gen, o *seam.Object) []string { return use(g, o.Name) })},
	}
}

const label = "app"

func drawLabel(g sim.Gen) string { return sim.Pick(g, "x", "x", "y") }

func drawPorts(g sim.Gen) string {
	return fmt.Sprintf("[{port: %d, protocol: %s%s}]", sim.Pick(g, 53, 53, 80), sim.Pick(g, "udp", "udp", "udp", "tcp"), sim.Pick(g, "", "", ", targetPort: 8053"))
}

func onSome(steps func(sim.Gen, *seam.Object) []string) func(sim.Gen) []string {
	return func(g sim.Gen) []string {
		if o := sim.Pick(g, g.World.List(ref.KindService)...); o != nil {
			return steps(g, o)
		}
		return nil
	}
}

// create mostly gives the Service a backend before, and a client after.
func create(g sim.Gen) (steps []string) {
	name := sim.Pick(g, slices.DeleteFunc([]string{"s1", "s2"}, func(name string) bool { return g.World.Get(ref.KindService, name) != nil })...)
	if name == "" {
		return nil
	}
	value := drawLabel(g)
	if pod := sim.Pick(g, g.World.Pods()...); pod != nil && pod.Object.Labels[label] != "" {
		value = pod.Object.Labels[label]
	} else if pod != nil && g.Rand.IntN(5) > 0 {
		steps = []string{fmt.Sprintf("update: pod/%s, labels: {%s: %s}", pod.Name, label, value)}
	}
	steps = append(steps, fmt.Sprintf("create: service/%s, selector: {%s: %s}, ports: %s", name, label, value, drawPorts(g)))
	if g.Rand.IntN(10) > 0 {
		steps = append(steps, use(g, name)...)
	}
	return steps
}

func change(g sim.Gen, o *seam.Object) []string {
	return []string{fmt.Sprintf("update: %s, %s", o.Ref(), sim.Pick(g, "ports: "+drawPorts(g), "ports: "+drawPorts(g), "selector: {"+label+": "+drawLabel(g)+"}"))}
}

func backend(g sim.Gen, value string) []string {
	pod, node := g.FreePod(), g.Node()
	if pod == "" || node == "" || value == "" {
		return nil
	}
	return []string{fmt.Sprintf("create: pod/%s, node: %s, labels: {%s: %s}", pod, node, label, value)}
}

func changePod(g sim.Gen) []string {
	pod := sim.Pick(g, g.World.Pods()...)
	if pod != nil && pod.Object.Labels[label] == "" {
		// A pod with a label is likelier to be a backend.
		pod = sim.Pick(g, g.World.Pods()...)
	}
	if pod == nil {
		return nil
	}
	other := "x"
	if pod.Object.Labels[label] == other {
		other = "y"
	}
	field := sim.Pick(g, "labels: {"+label+": "+other+"}", fmt.Sprint("ready: ", !Serving(pod.Object)))
	return []string{fmt.Sprintf("update: pod/%s, %s", pod.Name, field)}
}

// use has a pod of each node open a flow that stays open, or go on with the one that it has to
// that Service. So whichever node's agent errs, a flow goes through it.
func use(g sim.Gen, name string) (steps []string) {
	for _, node := range g.World.Nodes() {
		clients := slices.DeleteFunc(slices.Clone(g.World.Pods()), func(p *sim.Pod) bool { return !p.Running || p.Node != node.Name() })
		if pod := sim.Pick(g, clients...); pod != nil {
			steps = append(steps, fmt.Sprintf("send: pod/%s, to: service/%s, flow: %[1]s-%[2]s", pod.Name, name))
		}
	}
	return steps
}
