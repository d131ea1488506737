package ipsec

import (
	"fmt"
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
		steps = append(steps, step("advance: %dm", int(ipsec.KeyGrace.Minutes()))...)
	}
	return steps
}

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
	id, spi, number := 1+g.Rand.IntN(4), 1+g.Rand.IntN(3), 1+g.Rand.IntN(5)
	address := func(k datapath.AddrKey) string { return fmt.Sprintf("ip: %q", k.IP) }
	stray := fmt.Sprintf("id: %d, spi: %d", id, spi)
	switch g.Rand.IntN(5) {
	case 0:
		return tamperWith(g, node, datapath.Endpoints, address, "ip: 10.0.0.99", fmt.Sprintf("node: 198.18.0.%d", number))
	case 1:
		return tamperWith(g, node, datapath.NodeIDs, address, fmt.Sprintf("ip: 198.18.0.%d", number), fmt.Sprintf("id: %d", id))
	case 2:
		columns := func(k datapath.NodeIDKey) string { return "id: " + k.String() }
		return tamperWith(g, node, datapath.EncryptKeys, columns, fmt.Sprintf("id: %d", id), fmt.Sprintf("key: %d", spi))
	case 3:
		columns := func(k xfrm.PolicyKey) string { return fmt.Sprintf("id: %d, spi: %d", k.ID, k.SPI) }
		return tamperWith(g, node, xfrm.Policies, columns, stray, "action: block")
	default:
		columns := func(k xfrm.StateKey) string { return fmt.Sprintf("id: %d, spi: %d, dir: %s", k.ID, k.SPI, k.Dir) }
		value := fmt.Sprintf("src: 198.18.0.1, dst: 198.18.0.%d, key: %s", number, strings.Repeat("ab", 20))
		return tamperWith(g, node, xfrm.States, columns, stray+", dir: out", value)
	}
}

// tamperWith clears a table, deletes a row, or puts the value in a row or under the stray key.
func tamperWith[K seam.Key[K], V any](g sim.Gen, node sim.Node, table seam.TableName[K, V], columns func(K) string, stray, value string) []string {
	rows, err := table.On(node).List()
	if err != nil || len(rows) == 0 {
		return nil
	}
	key := columns(sim.Pick(g, rows...).Key)
	change := sim.Pick(g, "clear: true", "delete: {"+key+"}", "put: {"+key+", "+value+"}", "put: {"+stray+", "+value+"}")
	return step("tamper: node/%s, table: %s, %s", node.Name(), table, change)
}
