package ipsec

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/controlplane/ipsec"
	"github.com/netchurn/netchurn/internal/datapath"
	"github.com/netchurn/netchurn/internal/datapath/xfrm"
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

// Nodes come, go and change their addresses by the explorer's own moves.
func moves() []sim.Move {
	return []sim.Move{
		{Name: "rotate the key", Weight: 8, Make: rotateKey},
		{Name: "rotate the key, with a process held up part way", Weight: 6, Make: interruptRotation},
		{Name: "delete or create the key", Weight: 1, Make: replaceKey},
		{Name: "tamper with node IDs or XFRM", Weight: 3, Make: tamper},
		{Name: "send between cluster pods", Weight: 1, Make: send},
		{Name: "inject what no peer sealed", Weight: 1, Make: inject},
	}
}

func step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func keyFields(g sim.Gen) string {
	return fmt.Sprintf("spi: %d%s", sim.Pick(g, 1, 2, 2, 3, 3, 4, 15, 15, 16), sim.Pick(g, "", "", "", ", secret: one", ", secret: two"))
}

// rotateKey sometimes waits for the old generation to go.
func rotateKey(g sim.Gen) []string {
	if g.World.Get(ipsec.KindKey, ipsec.KeyName) == nil {
		return replaceKey(g)
	}
	steps := step("update: key/ipsec, %s", keyFields(g))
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
	return slices.Concat([]string{probe}, steps, sim.Pick(g, step("%s: %s", verbs[1], process), nil))
}

func outwait() string { return fmt.Sprintf("advance: %dm", int(ipsec.KeyGrace.Minutes())) }

func replaceKey(g sim.Gen) []string {
	create := step("create: key/ipsec, %s", keyFields(g))
	switch {
	case !encrypted(g.World.Settings()):
		return nil
	case g.World.Get(ipsec.KindKey, ipsec.KeyName) == nil:
		return create
	}
	return append(step("delete: key/ipsec"), sim.Pick(g, create, create, nil)...)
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
	return step("send: pod/%s, to: pod/%s, family: %d, protocol: %s, reply: true", from.Name, to.Name, family, sim.Pick(g, "udp", "tcp", "icmp"))
}

func inject(g sim.Gen) []string {
	from, to := twoPods(g)
	family := sim.Pick(g, 4, 6)
	if to == nil || !from.Addr(family).IsValid() || !to.Addr(family).IsValid() {
		return nil
	}
	outer := sim.Pick(g, "", fmt.Sprintf("{ipv4: {src: node/%s, dst: node/%s}}, {esp: {spi: %d, seq: 1000}}, ", from.Node, to.Node, sim.Pick(g, 1, 2)))
	return step("inject: node/%s, packet: [%s{ipv%d: {src: pod/%s, dst: pod/%s}}, {udp: {}}]", to.Node, outer, family, from.Name, to.Name)
}

func tamper(g sim.Gen) []string {
	node := g.World.Node(g.Node())
	if node == nil {
		return nil
	}
	id, spi, number := sim.Pick[uint16](g, 1, 2, 3, 4), sim.Pick[uint8](g, 1, 2, 3), sim.Pick[byte](g, 1, 2, 3, 4, 5)
	other := netip.AddrFrom4([4]byte{198, 18, 0, number})
	switch g.Rand.IntN(5) {
	case 0:
		stray := datapath.AddrKey{IP: netip.AddrFrom4([4]byte{10, 0, 0, 99})}
		return tamperWith(g, node, datapath.Endpoints, stray, func(k datapath.AddrKey) (key, value string) {
			if k.IP.Is6() {
				return fmt.Sprintf("ip: %q", k.IP), fmt.Sprintf(`node: "2001:db8::%d"`, number)
			}
			return "ip: " + k.String(), "node: " + other.String()
		})
	case 1:
		return tamperWith(g, node, datapath.NodeIDs, datapath.AddrKey{IP: other}, func(k datapath.AddrKey) (key, value string) {
			return fmt.Sprintf("ip: %q", k.IP), fmt.Sprintf("id: %d", id)
		})
	case 2:
		return tamperWith(g, node, datapath.EncryptKeys, datapath.NodeIDKey{ID: id}, func(k datapath.NodeIDKey) (key, value string) {
			return "id: " + k.String(), fmt.Sprintf("key: %d", spi)
		})
	case 3:
		return tamperWith(g, node, xfrm.Policies, xfrm.PolicyKey{ID: id, SPI: spi}, func(k xfrm.PolicyKey) (key, value string) {
			return fmt.Sprintf("id: %d, spi: %d", k.ID, k.SPI), "action: block"
		})
	default:
		stray := xfrm.StateKey{ID: id, SPI: spi, Dir: sim.Pick(g, xfrm.In, xfrm.Out)}
		return tamperWith(g, node, xfrm.States, stray, func(k xfrm.StateKey) (key, value string) {
			return fmt.Sprintf("id: %d, spi: %d, dir: %s", k.ID, k.SPI, k.Dir), fmt.Sprintf("src: 198.18.0.1, dst: %s, key: %s", other, strings.Repeat("ab", 20))
		})
	}
}

// tamperWith clears a table, deletes a row, spoils one, or plants one under the
// stray key. columns gives a key's columns, and wrong ones for its value.
func tamperWith[K seam.Key[K], V any](g sim.Gen, node sim.Node, table seam.TableName[K, V], stray K, columns func(K) (key, value string)) []string {
	rows, err := table.On(node).List()
	if err != nil || len(rows) == 0 {
		return nil
	}
	key, value := columns(sim.Pick(g, rows...).Key)
	strayKey, strayValue := columns(stray)
	change := sim.Pick(g, "clear: true", "delete: {"+key+"}", "put: {"+key+", "+value+"}", "put: {"+strayKey+", "+strayValue+"}")
	return step("tamper: node/%s, table: %s, %s", node.Name(), table, change)
}
