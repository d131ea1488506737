package srv6

import (
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// StartOperator starts the operator's part.
func StartOperator(p seam.Process) {
	startAssigner(p)
	startCollector(p)
}

// admitVPC gives a VPC its tag and its reason. It returns nil if there is no such VPC.
func admitVPC(c seam.Client, name string) (*seam.Object, error) {
	vpc, err := seam.Mutate(c, api.KindVPC, name, func(vpc *seam.Object) *seam.Object {
		old := seam.Status[api.VPCStatus](vpc)
		status := api.VPCStatus{Tag: old.Tag}
		if status.Tag == 0 {
			// No two objects ever have one resource version, so this needs no
			// counter that could be lost.
			status.Tag = uint64(vpc.ResourceVersion)
		}
		if !seam.Spec[api.VPCSpec](vpc).Valid() {
			status.Reason = api.InvalidSubnets
		}
		if status == old {
			return nil
		}
		return seam.WithStatus(vpc, status)
	})
	return vpc, notfound.Ignore(err)
}

// startCollector removes the instances and advertisements of nodes that are
// gone, which have no agent to do it.
func startCollector(p seam.Process) {
	c := p.Client()
	queue := p.Queue("srv6-nodes", func(node string) error { return collectNode(c, node) })
	owned := map[string]int{}
	nodes := c.Watch(seam.KindNode, func(e seam.Event) {
		if e.New == nil && owned[e.Old.Name] > 0 {
			queue.Add(e.Old.Name)
		}
	})
	count := func(e seam.Event) {
		if e.Old != nil {
			node := e.Old.Labels[api.LabelNode]
			if owned[node]--; owned[node] == 0 {
				delete(owned, node)
			}
		}
		if e.New != nil {
			node := e.New.Labels[api.LabelNode]
			owned[node]++
			if nodes.Get(node) == nil {
				queue.Add(node)
			}
		}
	}
	c.Watch(api.KindVRFInstance, count)
	c.Watch(api.KindAdvertisement, count)
	// A node that comes and goes between two listings leaves no event.
	p.Sweep("srv6-nodes", func() error {
		for _, node := range sortedKeys(owned) {
			if nodes.Get(node) == nil {
				queue.Add(node)
			}
		}
		return nil
	})
}

func collectNode(c seam.Client, name string) error {
	// Listing first spares whatever a new node of this name writes.
	var left []*seam.Object
	for _, kind := range []string{api.KindAdvertisement, api.KindVRFInstance} {
		objects, err := c.List(kind, onNode(name))
		if err != nil {
			return fmt.Errorf("list %s of node %s: %w", kind, name, err)
		}
		left = append(left, objects...)
	}
	if node, err := notfound.AsNil(c.Get(seam.KindNode, name)); node != nil || err != nil {
		return err
	}
	for _, o := range left {
		if err := remove(c, o); err != nil {
			return fmt.Errorf("collect %s: %w", o.Ref(), err)
		}
	}
	return nil
}
