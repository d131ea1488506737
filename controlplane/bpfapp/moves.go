package bpfapp

import (
	"fmt"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/bpfapp"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath/apps"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Every move is slow, since applications are really loaded and detached.
func moves() []sim.Move {
	return []sim.Move{
		{Name: "create an application", Weight: 10, Slow: true, Make: createApp},
		{Name: "edit an application's links", Weight: 10, Slow: true, Make: editLinks},
		{Name: "change an application", Weight: 5, Slow: true, Make: changeApp},
		{Name: "delete an application", Weight: 4, Slow: true, Make: deleteApp},
		{Name: "create a pod for an application", Weight: 6, Slow: true, Make: createPod},
		{Name: "relabel a pod or a node", Weight: 6, Slow: true, Make: relabel},
		{Name: "tamper with an application", Weight: 2, Slow: true, Make: tamper},
	}
}

func pickApp(g sim.Gen) *seam.Object { return sim.Pick(g, g.World.List(bpfapp.KindApp)...) }

func createApp(g sim.Gen) []string {
	name := sim.Pick(g, "f1", "f2", "f3")
	if g.World.Get(bpfapp.KindApp, name) != nil {
		return nil
	}
	options := sim.Pick(g, "", "", "", ", nodeSelector: {role: edge}", ", namespace: team-a", ", globals: {blocked_port: 53}", ", globals: {blocked_port: 7777}")
	return kit.Step("create: bpfapp/%s, bytecode: \"builtin:portfilter\"%s, programs: %s", name, options, programs(g, someTypes(g)))
}

func someTypes(g sim.Gen) []apps.Type {
	return sim.Pick(g, [][]apps.Type{{apps.TC}, {apps.TC}, {apps.TCX}, {apps.XDP}, {apps.TC, apps.TCX}, {apps.XDP, apps.TC}}...)
}

func programs(g sim.Gen, types []apps.Type) string {
	list := make([]string, len(types))
	for i, t := range types {
		links := make([]string, sim.Pick(g, 0, 1, 1, 1, 2))
		for j := range links {
			links[j] = link(g, t)
		}
		list[i] = fmt.Sprintf("{name: filter_%s, type: %s, links: [%s]}", t, t, strings.Join(links, ", "))
	}
	return "[" + strings.Join(list, ", ") + "]"
}

func link(g sim.Gen, t apps.Type) string {
	const uplink, web = "interfaces: [uplink]", "pods: {app: web}, interfaces: [eth0]"
	text := sim.Pick(g, uplink, uplink, uplink, web, web, web, "pods: {}, interfaces: [eth0]", "interfaces: [uplink, eth9]")
	if t != apps.XDP {
		text += ", direction: " + sim.Pick(g, "ingress", "ingress", "egress")
	}
	if t != apps.TCX && g.Rand.IntN(6) == 0 {
		text += ", proceedOn: " + sim.Pick(g, "[pass, drop]", "[drop]")
	}
	return "{" + text + sim.Pick(g, "", "", ", priority: 10", ", priority: 20") + "}"
}

func editLinks(g sim.Gen) []string {
	app := pickApp(g)
	if app == nil {
		return nil
	}
	var types []apps.Type
	for _, p := range seam.Spec[bpfapp.Spec](app).Programs {
		types = append(types, p.Type)
	}
	return kit.Step("update: %s, programs: %s", app.Ref(), programs(g, types))
}

func changeApp(g sim.Gen) []string {
	app := pickApp(g)
	if app == nil {
		return nil
	}
	return kit.Step("update: %s, %s", app.Ref(), sim.Pick(g,
		"globals: {blocked_port: 53}", "globals: {blocked_port: 7777}", "globals: {blocked_port: 70000}", "globals: null",
		"nodeSelector: {role: edge}", "nodeSelector: null", "namespace: team-a", "namespace: null",
		"programs: "+programs(g, someTypes(g))))
}

func deleteApp(g sim.Gen) []string {
	app := pickApp(g)
	if app == nil || app.Terminating {
		return nil
	}
	return kit.Step("delete: %s", app.Ref())
}

func createPod(g sim.Gen) []string {
	pod, node := g.FreePod(), g.Node()
	if pod == "" || node == "" || pickApp(g) == nil {
		return nil
	}
	return kit.Step("create: pod/%s, node: %s, labels: {app: web}%s", pod, node, sim.Pick(g, "", ", namespace: team-a"))
}

func relabel(g sim.Gen) []string {
	if pickApp(g) == nil {
		return nil
	}
	if pod := sim.Pick(g, g.World.Pods()...); pod != nil && g.Rand.IntN(2) == 0 {
		return kit.Step("update: pod/%s, labels: {app: %s}", pod.Name, sim.Pick(g, "web", "web", "db"))
	}
	if node := g.Node(); node != "" {
		return kit.Step("update: node/%s, labels: {role: %s}", node, sim.Pick(g, "edge", "edge", "core"))
	}
	return nil
}

func tamper(g sim.Gen) []string {
	state := sim.Pick(g, g.World.List(bpfapp.KindState)...)
	owner := seam.Spec[bpfapp.StateSpec](state)
	if g.World.Get(seam.KindNode, owner.Node) == nil {
		return nil
	}
	return kit.Step("tamper: node/%s, table: %s, clear: true", owner.Node, sim.Pick(g, string(apps.Programs), string(apps.Attachments)))
}
