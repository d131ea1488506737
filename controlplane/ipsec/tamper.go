package ipsec

import (
	"fmt"
	"net/netip"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/kit"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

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
	return kit.Step("tamper: node/%s, table: %s, %s", node.Name(), table, change)
}
