package ipsec

import (
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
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
		{Name: "rotate the key, with a process held up part way", Weight: 6, Make: interruptRotation},
		{Name: "delete or create the key", Weight: 1, Make: replaceKey},
		{Name: "hand a node's addresses over, unheard", Weight: 4, Make: handOver},
		{Name: "tamper with node IDs or XFRM", Weight: 3, Make: tamper},
		{Name: "send between cluster pods", Weight: 1, Make: send},
		{Name: "inject what no peer sealed", Weight: 1, Make: inject},
	}
}

func keyFields(g sim.Gen) string {
	return fmt.Sprintf("spi: %d%s", sim.Pick(g, 1, 2, 2, 3, 3, 4, 15, 15, 16), sim.Pick(g, "", "", "", ", secret: one", ", secret: two"))
}

// rotateKey sometimes waits for the old generation to go.
func rotateKey(g sim.Gen) []string {
	if g.World.Get(ipsec.KindKey, ipsec.KeyName) == nil {
		return replaceKey(g)
	}
	steps := kit.Step("update: key/ipsec, %s", keyFields(g))
	if g.Rand.IntN(4) == 0 {
		steps = append(steps, outwait())
	}
	return steps
}

// interruptRotation looks for a moment of a rotation, from the new generation's
// first state to the old one's last, at which a packet would be lost.
func interruptRotation(g sim.Gen) []string {
	key := g.World.Get(ipsec.KindKey, ipsec.KeyName)
	from, to := twoPods(g)
	if key == nil || to == nil {
		return nil
	}
	process := sim.Pick(g, "agent/"+from.Node, "agent/"+from.Node, "agent/"+from.Node, "operator")
	verbs := sim.Pick(g, [2]string{"pause", "resume"}, [2]string{"crash", "start"})
	arm := fmt.Sprintf("%s: %s, write: any, nth: %d", verbs[0], process, 1+g.Rand.IntN(1+g.Rand.IntN(8)))
	rotate := fmt.Sprintf("update: key/ipsec, spi: %d", seam.Spec[ipsec.KeySpec](key).SPI%datapath.MaxKey+1)
	const probe = "probe: cluster"
	steps := sim.Pick(g, []string{arm, rotate, probe}, []string{arm, rotate, probe, outwait(), probe}, []string{rotate, arm, outwait(), probe})
	return slices.Concat([]string{probe}, steps, sim.Pick(g, kit.Step("%s: %s", verbs[1], process), nil))
}

func outwait() string { return fmt.Sprintf("advance: %dm", int(ipsec.KeyGrace.Minutes())) }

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

// handOver passes a node's addresses to a new node while a third is not listening,
// and lets that one catch up in some order. The first may go, or live on elsewhere.
func handOver(g sim.Gen) []string {
	listener, old, pod := g.Node(), g.World.Node(g.Node()), g.FreePod()
	heir := sim.Pick(g, slices.DeleteFunc([]string{"a", "b", "c", "d"}, func(name string) bool { return g.World.Node(name) != nil })...)
	if old == nil || old.Name() == listener || len(old.Object().Finalizers) > 0 || heir == "" || pod == "" {
		return nil
	}
	had := old.Machine().Addresses()
	leave := "delete: node/" + old.Name()
	if g.Rand.IntN(3) == 0 {
		// The version makes addresses that no node has had.
		n := g.World.Version(seam.KindNode)
		leave = fmt.Sprintf(`update: node/%s, ip: 198.18.%[2]d.%[3]d, ipv6: "2001:db8::%[2]d:%[3]d", routerIP: 198.19.%[2]d.%[3]d`, old.Name(), 200+n/250%50, 1+n%250)
	}
	inherited := sim.Pick(g, "ip: "+had.IP.String(), "routerIP: "+had.RouterIP.String(), fmt.Sprintf("ip: %s, ipv6: %q, routerIP: %s", had.IP, had.IPv6, had.RouterIP))
	agent := "agent/" + listener
	release := "release: " + agent
	away := sim.Pick(g,
		[]string{"stop: " + agent, "start: " + agent},
		[]string{"hold: " + agent, release + ", as: relist"},
		[]string{"hold: " + agent, release + ", only: [node/" + heir + "]", release},
		[]string{"hold: " + agent + ", kinds: [" + sim.Pick(g, seam.KindNode, seam.KindPod) + "]", release})
	return slices.Concat(away[:1], []string{leave, "create: node/" + heir + ", " + inherited, "create: pod/" + pod + ", node: " + heir}, away[1:])
}
