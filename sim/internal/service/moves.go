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
		{Name: "delete a Service", Weight: 3, Make: onSome(func(_ sim.Gen, o *seam.Object) []string { return []string{"delete: " + o.Ref()} })},
		{Name: "change a Service", Weight: 4, Make: onSome(change)},
		{Name: "add a backend", Weight: 3, Make: onSome(func(g sim.Gen, o *seam.Object) []string { return backend(g, seam.Spec[Spec](o).Selector[label]) })},
		{Name: "change a pod's labels or readiness", Weight: 4, Make: changePod},
		{Name: "use a Service", Weight: 4, Make: onSome(func(g sim.Gen, o *seam.Object) []string { return use(g, o.Name) })},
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
	if g.Rand.IntN(5) > 0 {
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
	if pod == nil {
		return nil
	}
	field := sim.Pick(g, "labels: {"+label+": x}", "labels: {"+label+": y}", fmt.Sprint("ready: ", !Serving(pod.Object)))
	return []string{fmt.Sprintf("update: pod/%s, %s", pod.Name, field)}
}

// use opens a flow that stays open, or goes on with the one that the pod has to that Service.
func use(g sim.Gen, name string) []string {
	pod := sim.Pick(g, g.World.Pods()...)
	if pod == nil || !pod.Running {
		return nil
	}
	return []string{fmt.Sprintf("send: pod/%s, to: service/%s, flow: %[1]s-%[2]s", pod.Name, name)}
}
