package ipam

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/internal/controlplane/ipam"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func moves() []sim.Move {
	return []sim.Move{
		{Name: "create-pool", Weight: 8, Make: createPool},
		{Name: "edit-pool", Weight: 4, Make: editPool},
		{Name: "delete-pool", Weight: 3, Make: deletePool},
		{Name: "create-pool-pod", Weight: 10, Make: createPod},
	}
}

func poolNames() []string { return []string{"blue", "green"} }

// family is a few tiny CIDRs, so that pools often collide and run out. The last
// overlaps the first two.
type family struct {
	field     string
	cidrs     []string
	maskSizes []int
}

func families() [2]family {
	return [2]family{
		{"ipv4", []string{"10.100.0.0/29", "10.100.0.8/29", "10.100.0.16/30", "10.100.0.0/28"}, []int{30, 30, 30, 32}},
		{"ipv6", []string{"fd00:100::/125", "fd00:100::8/125", "fd00:100::10/126", "fd00:100::/124"}, []int{126, 126, 126, 128}},
	}
}

// list draws a list of CIDRs, which is seldom one that overlaps itself.
func (f family) list(g sim.Gen) string {
	var chosen []string
	for i, cidr := range f.cidrs {
		if odds := [4]int{75, 50, 50, 5}[i]; g.Rand.IntN(100) < odds {
			chosen = append(chosen, fmt.Sprintf("%q", cidr))
		}
	}
	return "cidrs: [" + strings.Join(chosen, ", ") + "]"
}

func (f family) spec(g sim.Gen) string {
	return fmt.Sprintf("%s: {%s, maskSize: %d}", f.field, f.list(g), sim.Pick(g, f.maskSizes...))
}

// pickPool returns a name that a pool has, or one that none has; or else "".
func pickPool(g sim.Gen, exists bool) string {
	return sim.Pick(g, slices.DeleteFunc(poolNames(), func(name string) bool {
		return (g.World.Get(ipam.KindPool, name) != nil) != exists
	})...)
}

func createPool(g sim.Gen) []string {
	name := pickPool(g, false)
	if name == "" {
		return nil
	}
	step := "create: pool/" + name
	for _, f := range sim.Pick(g, []int{0}, []int{0}, []int{0, 1}, []int{0, 1}, []int{1}) {
		step += ", " + families()[f].spec(g)
	}
	return []string{step}
}

// editPool grows or shrinks one family, and now and then adds one or changes a mask size.
func editPool(g sim.Gen) []string {
	name := pickPool(g, true)
	if name == "" {
		return nil
	}
	i := sim.Pick(g, 0, 0, 0, 1)
	f, now := families()[i], seam.Spec[ipam.PoolSpec](g.World.Get(ipam.KindPool, name)).Ranges()[i]
	if now.MaskSize == 0 || g.Rand.IntN(8) == 0 {
		return []string{fmt.Sprintf("update: pool/%s, %s", name, f.spec(g))}
	}
	return []string{fmt.Sprintf("update: pool/%s, %s: {%s}", name, f.field, f.list(g))}
}

func deletePool(g sim.Gen) []string {
	name := pickPool(g, true)
	if name == "" {
		return nil
	}
	return []string{"delete: pool/" + name}
}

// createPod mostly names a pool that exists.
func createPod(g sim.Gen) []string {
	pod, node, pool := g.FreePod(), g.Node(), pickPool(g, g.Rand.IntN(8) != 0)
	if pod == "" || node == "" || pool == "" {
		return nil
	}
	return []string{fmt.Sprintf("create: pod/%s, node: %s, pool: %s", pod, node, pool)}
}
