package ipam_test

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"

	control "github.com/netchurn/netchurn/controlplane/internal/ipam"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/enginetest"
)

// faulty is a process with some of its seams bent.
type faulty struct {
	seam.Process
	noSweeps, hideOrphans bool
	// rewrite sees each update before it is stored.
	rewrite func(stored, next *seam.Object) *seam.Object
}

func (f faulty) Sweep(name string, sweep func() error) {
	if !f.noSweeps {
		f.Process.Sweep(name, sweep)
	}
}

func (f faulty) Client() seam.Client {
	if f.hideOrphans {
		return orphanBlind{f.Process.Client()}
	}
	if f.rewrite == nil {
		return f.Process.Client()
	}
	return rewriter{f.Process.Client(), f.rewrite}
}

type orphanBlind struct{ seam.Client }

func (c orphanBlind) Get(kind, name string) (*seam.Object, error) {
	o, err := c.Client.Get(kind, name)
	if err != nil || kind != seam.KindNode {
		return o, err
	}
	status := seam.Status[control.NodeStatus](o)
	status.Orphans = nil
	return seam.WithStatus(o, status), nil
}

type rewriter struct {
	seam.Client
	rewrite func(stored, next *seam.Object) *seam.Object
}

func (r rewriter) Update(o *seam.Object) (*seam.Object, error) {
	stored, err := r.Get(o.Kind, o.Name)
	if err != nil {
		return nil, err
	}
	return r.Client.Update(r.rewrite(stored, o))
}

func agent(f faulty) func(*sim.System) {
	return func(s *sim.System) {
		s.Agent = func(p seam.Process, _ sim.World) {
			f.Process = p
			control.StartAgent(f, control.Config{})
		}
	}
}

// meddler adds a part to every agent, which acts at each sweep.
func meddler(sweep func(p seam.Process) error) func(*sim.System) {
	return func(s *sim.System) {
		s.Agent = func(p seam.Process, _ sim.World) {
			control.StartAgent(p, control.Config{})
			p.Sweep("meddler", func() error { return sweep(p) })
		}
	}
}

// setBlocks has one node's agent overwrite its blocks.
func setBlocks(node, pool, block string) func(*sim.System) {
	return meddler(func(p seam.Process) error {
		_, err := seam.Mutate(p.Client(), seam.KindNode, node, func(o *seam.Object) *seam.Object {
			return seam.WithStatus(o, control.NodeStatus{Blocks: control.ByPool{pool: {netip.MustParsePrefix(block)}}})
		})
		return err
	})
}

func keepBlocks(stored, next *seam.Object) *seam.Object {
	before, status := seam.Status[control.NodeStatus](stored), seam.Status[control.NodeStatus](next)
	status.Blocks, status.Orphans = before.Blocks, before.Orphans
	return seam.WithStatus(next, status)
}

func dropRequests(stored, next *seam.Object) *seam.Object {
	if _, asks := seam.Status[control.NodeStatus](next).Requested["blue"]; asks {
		return stored
	}
	return next
}

func refuseBlue(s *sim.System) {
	s.Operator = func(p seam.Process, _ sim.World) {
		control.StartOperator(faulty{Process: p, rewrite: func(_, next *seam.Object) *seam.Object {
			if next.Ref() == "pool/blue" {
				return seam.WithStatus(next, control.PoolStatus{Reason: control.Overlap})
			}
			return next
		}}, control.Config{})
	}
}

func rewriteRow(p seam.Process) error {
	if p.Node() != "a" {
		return nil
	}
	return datapath.LocalPods.On(p).Put(datapath.AddrKey{IP: netip.MustParseAddr("10.100.0.1")}, datapath.LocalPod{Link: "web.1"})
}

const prelude = `
cluster: {nodes: [a, b]}
steps:
- {create: pool/blue, ipv4: {cidrs: [10.100.0.0/29], maskSize: 30}}
- {create: pod/web, node: a, pool: blue}
`

func TestInvariantsFire(t *testing.T) {
	for name, c := range map[string]struct {
		fault            func(*sim.System)
		steps            string
		symptom, problem string
	}{
		"a block on two nodes": {
			setBlocks("b", "blue", "10.100.0.0/30"), "- advance: 5m",
			"unique-address", "node/b was granted 10.100.0.0/30 of pool/blue, while node/a holds 10.100.0.0/30",
		},
		"a block around another": {
			setBlocks("b", "blue", "10.100.0.0/29"), "- advance: 5m",
			"unique-address", "while node/a holds 10.100.0.0/30",
		},
		"a block outside its pool": {
			setBlocks("b", "blue", "10.100.0.8/30"), "- advance: 5m",
			"granted-in-pool", "node/b was granted 10.100.0.8/30, which pool/blue does not cover",
		},
		"a block given back while in use": {
			setBlocks("a", "blue", "10.100.0.4/30"), "- advance: 5m",
			"address-in-block", "pod/web has 10.100.0.1",
		},
		"an address from an orphan": {
			agent(faulty{hideOrphans: true}), "- {update: pool/blue, ipv4: {cidrs: []}}\n- {create: pod/db, node: a, pool: blue}",
			"address-in-block", "pod/db was given an address of 10.100.0.0/30, which was an orphan already",
		},
		"a row that no sweep collects": {
			agent(faulty{noSweeps: true}), "- {tamper: node/a, table: local_pods, put: {ip: 10.100.0.2, link: web.1}}",
			"no-leaks", "local_pods[10.100.0.2] belongs to no running pod",
		},
		"an empty block that is kept": {
			agent(faulty{rewrite: keepBlocks}), "- delete: pod/web",
			"no-leaks", "node/a keeps 10.100.0.0/30 of pool/blue",
		},
		"an empty orphan that is kept": {
			agent(faulty{rewrite: keepBlocks}), "- delete: pool/blue\n- delete: pod/web",
			"no-leaks", "node/a keeps 10.100.0.0/30 of pool/blue",
		},
		"a pod that waits while its pool has room": {
			agent(faulty{rewrite: dropRequests}), "",
			"reachable", "with no excuse",
		},
		"a pool that is refused without cause": {
			refuseBlue, "",
			"rightly-refused", `pool/blue is not ready (reason "Overlap")`,
		},
		"a pod whose pool is refused without cause": {
			refuseBlue, "allow: [rightly-refused]",
			"reachable", "with no excuse",
		},
		"a delivery that no sweep repairs": {
			agent(faulty{noSweeps: true}), "- {create: pod/db, node: b}\n- {tamper: node/a, table: local_pods, clear: true}",
			"reachable", "pod/db -> pod/web",
		},
		"a sweep that rewrites a row": {
			meddler(rewriteRow), "",
			"quiet", "local_pods[10.100.0.1]",
		},
	} {
		t.Run(name, func(t *testing.T) {
			all := enginetest.Systems()
			enginetest.Passes(t, enginetest.Parse(t, all, prelude+c.steps))
			for i := range all {
				if all[i].Name == "ipam" {
					c.fault(&all[i])
				}
			}
			assert.Contains(t, enginetest.Fails(t, enginetest.Parse(t, all, prelude+c.steps), c.symptom).Problem, c.problem)
		})
	}
}

func TestAnOperatorThatHasNotHeardMayGrantFromTheOldCIDRs(t *testing.T) {
	enginetest.Passes(t, enginetest.Parse(t, enginetest.Systems(), prelude+`
- {hold: operator, kinds: [pool]}
- {update: pool/blue, ipv4: {cidrs: [10.101.0.0/29]}}
- {create: pod/db, node: b, pool: blue}
- {check: pod/db, status: {ip: 10.100.0.5}}
`))
}

func TestForgottenOrphanMisdeliversAPacket(t *testing.T) {
	failure := enginetest.Fails(t, enginetest.Parse(t, enginetest.Systems(), "allow: [unique-address]"+prelude+`
- {create: pod/client, node: b}
- delete: pool/blue
- {create: pool/blue, ipv4: {cidrs: [10.100.0.0/29], maskSize: 30}}
- {create: pod/twin, node: b, pool: blue}
- {check: pod/web, status: {phase: Running, ip: 10.100.0.1}}
- {check: pod/twin, status: {phase: Running, ip: 10.100.0.1}}
- {send: pod/client, to: pod/web}
`), "expect", control.BugForgetsOrphans)
	assert.Contains(t, failure.Got, "delivered to pod/twin")
}
