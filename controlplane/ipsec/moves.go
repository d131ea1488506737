package ipsec

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/sim"
)

func generate(g sim.Gen) string {
	settings := "ipsec: " + sim.Pick(g, "true", "true", "true", "false")
	if limit := sim.Pick(g, 0, 0, 0, 0, 1, 2, 3, 4); limit != 0 {
		settings += fmt.Sprintf(", limits: {nodeIDs: %d}", limit)
	}
	return settings
}

func moves() []sim.Move {
	return []sim.Move{
		{Name: "rotate the key", Weight: 8, Make: rotateKey},
		{Name: "delete or create the key", Weight: 1, Make: replaceKey},
		{Name: "tamper with node IDs or XFRM", Weight: 3, Make: tamper},
		{Name: "send between cluster pods", Weight: 1, Make: send},
		{Name: "inject what no peer sealed", Weight: 1, Make: inject},
	}
}

func keyFields(g sim.Gen) string {
	return fmt.Sprintf("spi: %d%s", sim.Pick(g, 1, 2, 2, 3, 3, 4, 15, 15), sim.Pick(g, "", "", "", ", secret: one", ", secret: two"))
}

// rotateKey sometimes waits for the old generation to go.
func rotateKey(g sim.Gen) []string {
	if g.World.Get(ipsec.KindKey, ipsec.KeyName) == nil {
		return replaceKey(g)
	}
	steps := kit.Step("update: key/ipsec, %s", keyFields(g))
	if g.Rand.IntN(4) == 0 {
		steps = append(steps, fmt.Sprintf("advance: %dm", int(ipsec.KeyGrace.Minutes())))
	}
	return steps
}

func replaceKey(g sim.Gen) []string {
	create := kit.Step("create: key/ipsec, %s", keyFields(g))
	switch {
	case !Encrypted(g.World.Settings()):
		return nil
	case g.World.Get(ipsec.KindKey, ipsec.KeyName) == nil:
		return create
	}
	return append(kit.Step("delete: key/ipsec"), sim.Pick(g, create, create, nil)...)
}

// twoPods returns running pods of the cluster network on two nodes. to may be nil.
func twoPods(g sim.Gen) (from, to *sim.Pod) {
	pods := slices.DeleteFunc(slices.Clone(g.World.Pods()), func(p *sim.Pod) bool { return !p.Running || p.Network != "" })
	from = sim.Pick(g, pods...)
	return from, sim.Pick(g, slices.DeleteFunc(pods, func(p *sim.Pod) bool { return p.Node == from.Node })...)
}

func send(g sim.Gen) []string {
	from, to := twoPods(g)
	family := sim.Pick(g, 4, 6)
	if to == nil || !from.Addr(family).IsValid() || !to.Addr(family).IsValid() {
		return nil
	}
	return kit.Step("send: pod/%s, to: pod/%s, family: %d, protocol: %s, reply: true", from.Name, to.Name, family, sim.Pick(g, "udp", "tcp", "icmp"))
}

func inject(g sim.Gen) []string {
	from, to := twoPods(g)
	family := sim.Pick(g, 4, 6)
	if to == nil || !from.Addr(family).IsValid() || !to.Addr(family).IsValid() {
		return nil
	}
	outer := sim.Pick(g, "", fmt.Sprintf("{ipv4: {src: node/%s, dst: node/%s}}, {esp: {spi: %d, seq: 1000}}, ", from.Node, to.Node, sim.Pick(g, 1, 2)))
	return kit.Step("inject: node/%s, packet: [%s{ipv%d: {src: pod/%s, dst: pod/%s}}, {udp: {}}]", to.Node, outer, family, from.Name, to.Name)
}
