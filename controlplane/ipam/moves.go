package ipam

import (
	"fmt"
	"slices"
	"strings"

	"github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/internal/blocks"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

func moves() []sim.Move {
	return []sim.Move{
		{Name: "create-pool", Weight: 8, Make: createPool},
		{Name: "edit-pool", Weight: 4, Make: editPool},
		{Name: "delete-pool", Weight: 3, Make: deletePool},
		{Name: "create-pool-pod", Weight: 10, Make: createPod},
		{Name: "spread-pool-pods", Weight: 5, Make: spreadPods},
		{Name: "drain-pool", Weight: 3, Make: drainPool},
		{Name: "rename-pool", Weight: 2, Make: renamePool},
		{Name: "create-exacting-pod", Weight: 1, Make: createExactingPod},
		{Name: "replace-default-pool", Weight: 1, Make: replaceDefaultPool},
		{Name: "tamper-local-pods", Weight: 1, Make: tamper},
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

// list draws a list of CIDRs, which is seldom malformed or overlaps itself.
func (f family) list(g sim.Gen) string {
	var chosen []string
	for i, cidr := range f.cidrs {
		if odds := [4]int{75, 50, 50, 5}[i]; g.Rand.IntN(100) < odds {
			chosen = append(chosen, fmt.Sprintf("%q", cidr))
		}
	}
	// A pool of one block makes nodes compete, and hands a freed block on at once.
	if g.Rand.IntN(3) == 0 {
		chosen = []string{fmt.Sprintf("%q", f.cidrs[2])}
	}
	if g.Rand.IntN(32) == 0 {
		chosen = append(chosen, sim.Pick(g, "10.100.0.1/29", "10.100.0.0"))
	}
	g.Rand.Shuffle(len(chosen), func(i, j int) { chosen[i], chosen[j] = chosen[j], chosen[i] })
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
	return []string{poolStep(g, name)}
}

func poolStep(g sim.Gen, name string) string {
	step := "create: pool/" + name
	for _, f := range sim.Pick(g, []int{0}, []int{0}, []int{0, 1}, []int{0, 1}, []int{1}) {
		step += ", " + families()[f].spec(g)
	}
	return step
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

// createPod mostly names a pool that exists, and makes one if none does.
func createPod(g sim.Gen) []string {
	pod, node, pool := g.FreePod(), g.Node(), pickPool(g, g.Rand.IntN(8) != 0)
	if pod == "" || node == "" {
		return nil
	}
	var steps []string
	if pool == "" {
		if pool = pickPool(g, false); pool == "" {
			return nil
		}
		steps = append(steps, poolStep(g, pool))
	}
	return append(steps, fmt.Sprintf("create: pod/%s, node: %s, pool: %s", pod, node, pool))
}

// spreadPods has every node ask one pool for a block.
func spreadPods(g sim.Gen) (steps []string) {
	// A probe's cost grows with the square of the number of pods.
	const crowd = 5
	if len(g.World.Pods()) >= crowd {
		return nil
	}
	pool := pickPool(g, true)
	var pods []string
	for _, node := range g.World.List(seam.KindNode) {
		pod := g.FreePod()
		if pool != "" && pod != "" && !node.Terminating && !slices.Contains(pods, pod) {
			pods = append(pods, pod)
			steps = append(steps, fmt.Sprintf("create: pod/%s, node: %s, pool: %s", pod, node.Name, pool))
		}
	}
	return steps
}

// drainPool deletes a node's pods of one pool, so that its blocks go back.
func drainPool(g sim.Gen) (steps []string) {
	chosen := sim.Pick(g, g.World.Pods()...)
	if chosen == nil {
		return nil
	}
	for _, pod := range clusterPods(g.World)[chosen.Node] {
		if ipam.PoolOf(pod.Object) == ipam.PoolOf(chosen.Object) && len(pod.Object.Finalizers) == 0 {
			steps = append(steps, "delete: pod/"+pod.Name)
		}
	}
	return steps
}

// renamePool moves a pool's CIDRs to another name, in either order.
func renamePool(g sim.Gen) []string {
	from, to := pickPool(g, true), pickPool(g, false)
	if from == "" || to == "" {
		return nil
	}
	create := "create: pool/" + to
	for f, r := range seam.Spec[ipam.PoolSpec](g.World.Get(ipam.KindPool, from)).Ranges() {
		if r.MaskSize != 0 {
			create += fmt.Sprintf(", %s: {cidrs: [%s], maskSize: %d}", families()[f].field, strings.Join(r.CIDRs, ", "), r.MaskSize)
		}
	}
	return sim.Pick(g, []string{"delete: pool/" + from, create}, []string{create, "delete: pool/" + from})
}

// createExactingPod wants a tap, or the addresses that some pod has.
func createExactingPod(g sim.Gen) []string {
	pod, model := g.FreePod(), sim.Pick(g, g.World.Pods()...)
	if pod == "" || model == nil || model.Network != "" {
		return nil
	}
	if node := g.World.Get(seam.KindNode, model.Node); node == nil || node.Terminating {
		return nil
	}
	wish := "interface: tap"
	if addr := sim.Pick(g, model.IP, model.IP.Next(), model.IPv6); addr.IsValid() && g.Rand.IntN(4) != 0 {
		wish = fmt.Sprintf("%s: %q", [2]string{"ip", "ipv6"}[blocks.FamilyOf(addr)], addr)
	}
	return []string{fmt.Sprintf("create: pod/%s, node: %s, pool: %s, %s", pod, model.Node, ipam.PoolOf(model.Object), wish)}
}

// replaceDefaultPool brings the pool back with blocks so small that the buffer takes
// several. It keeps the CIDRs, since the plain pods of every other move need them.
func replaceDefaultPool(g sim.Gen) []string {
	const ref = "pool/" + ipam.DefaultPool
	const create = "create: " + ref + ", ipv4: {cidrs: [10.0.0.0/12], maskSize: 29}, ipv6: {cidrs: [fd00::/104], maskSize: 125}"
	if g.World.Get(ipam.KindPool, ipam.DefaultPool) == nil {
		return []string{create}
	}
	return []string{"delete: " + ref, create}
}

// tamper loses a node's deliveries, or adds one that no pod owns.
func tamper(g sim.Gen) []string {
	pod := sim.Pick(g, g.World.Pods()...)
	if pod == nil || pod.Network != "" || !pod.IP.IsValid() {
		return nil
	}
	change := sim.Pick(g, "clear: true", fmt.Sprintf("delete: {ip: %s}", pod.IP), fmt.Sprintf("put: {ip: 10.99.0.1, link: %s}", pod.Sandbox))
	return []string{fmt.Sprintf("tamper: node/%s, table: %s, %s", pod.Node, datapath.LocalPods, change)}
}
