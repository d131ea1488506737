package ipsec

import (
	"fmt"
	"net/netip"

	"github.com/netchurn/netchurn/internal/controlplane/ipsec"
	"github.com/netchurn/netchurn/internal/datapath"
	"github.com/netchurn/netchurn/internal/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func generate(g sim.Gen) string {
	settings := "ipsec: " + sim.Pick(g, "true", "true", "true", "false")
	if limit := sim.Pick(g, 0, 0, 0, 2, 3, 4); limit != 0 {
		settings += fmt.Sprintf(", limits: {nodeIDs: %d}", limit)
	}
	return settings
}

func moves() []sim.Move {
	return []sim.Move{
		{Name: "rotate the key", Weight: 4, Make: rotateKey},
		{Name: "change a node's address", Weight: 4, Make: changeAddress},
		{Name: "tamper with node IDs or XFRM", Weight: 2, Make: tamper},
	}
}

func step(format string, args ...any) []string { return []string{fmt.Sprintf(format, args...)} }

func rotateKey(g sim.Gen) []string {
	if g.World.Get(ipsec.KindKey, ipsec.KeyName) == nil {
		return nil
	}
	return step("update: key/ipsec, spi: %d%s", sim.Pick(g, 1, 2, 3, 15), sim.Pick(g, "", "", ", secret: one", ", secret: two"))
}

// changeAddress gives a node a free address: one that an earlier node had by
// default, or one of two spares, which no later node gets by default.
func changeAddress(g sim.Gen) []string {
	name := g.Node()
	if name == "" {
		return nil
	}
	field := sim.Pick(g, [2]string{"ip", "198.18.0.%d"}, [2]string{"ipv6", "2001:db8::%x"}, [2]string{"routerIP", "198.19.0.%d"})
	numbers, highest := []int{201, 202}, 0
	taken := holders(g.World)
	for _, node := range g.World.Nodes() {
		highest = max(highest, node.Number())
		machine := node.Machine().Addresses()
		for _, addr := range []netip.Addr{machine.IP, machine.IPv6, machine.RouterIP} {
			taken[addr] = append(taken[addr], node.Name())
		}
	}
	for n := 1; n <= min(highest, 200); n++ {
		numbers = append(numbers, n)
	}
	var free []netip.Addr
	for _, n := range numbers {
		if addr := netip.MustParseAddr(fmt.Sprintf(field[1], n)); taken[addr] == nil {
			free = append(free, addr)
		}
	}
	if len(free) == 0 {
		return nil
	}
	return step("update: node/%s, %s: %q", name, field[0], sim.Pick(g, free...))
}

func tamper(g sim.Gen) []string {
	node := g.World.Node(g.Node())
	if node == nil {
		return nil
	}
	address := func(k datapath.AddrKey) string { return fmt.Sprintf("ip: %q", k.IP) }
	id := 1 + g.Rand.IntN(4)
	switch g.Rand.IntN(5) {
	case 0:
		return tamperWith(g, node, datapath.Endpoints, address, "")
	case 1:
		return tamperWith(g, node, datapath.NodeIDs, address, fmt.Sprintf("id: %d", id))
	case 2:
		return tamperWith(g, node, datapath.EncryptKeys, func(k datapath.NodeIDKey) string { return "id: " + k.String() }, fmt.Sprintf("key: %d", id))
	case 3:
		return tamperWith(g, node, xfrm.Policies, func(k xfrm.PolicyKey) string { return fmt.Sprintf("id: %d, spi: %d", k.ID, k.SPI) }, "action: block")
	default:
		return tamperWith(g, node, xfrm.States, func(k xfrm.StateKey) string { return fmt.Sprintf("id: %d, spi: %d, dir: %s", k.ID, k.SPI, k.Dir) }, "")
	}
}

// tamperWith clears a table, deletes a row, or gives a row the value, if there is one.
func tamperWith[K seam.Key[K], V any](g sim.Gen, node sim.Node, table seam.TableName[K, V], columns func(K) string, value string) []string {
	rows, err := table.On(node).List()
	if err != nil || len(rows) == 0 {
		return nil
	}
	key := columns(sim.Pick(g, rows...).Key)
	changes := []string{"clear: true", "delete: {" + key + "}"}
	if value != "" {
		changes = append(changes, "put: {"+key+", "+value+"}")
	}
	return step("tamper: node/%s, table: %s, %s", node.Name(), table, sim.Pick(g, changes...))
}
