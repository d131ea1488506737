package srv6

import (
	"errors"
	"fmt"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// repair makes the node's rows, statuses and advertisements what they should
// be, adding before it deletes. A sweep also collects idle instances, and looks
// where only a stranger would have written. The caller holds the lock.
func (a *agent) repair(sweep bool) error {
	s, err := a.survey()
	if errors.Is(err, errNodeGone) {
		return nil
	} else if err != nil {
		return err
	}
	stages := []func(*survey) error{a.addLocator, a.yieldNumbers, a.attachAll, a.withdrawStale}
	if sweep || len(s.attached) > 0 {
		stages = append(stages, a.pruneRoutes)
	}
	stages = append(stages, a.pruneLinks, a.pruneVRFs, a.pruneLocators, a.reportNode)
	if sweep {
		stages = append(stages, a.collectInstances, func(*survey) error { return a.removeSeg6Routes() })
	}
	for _, stage := range stages {
		if err := stage(s); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) addLocator(s *survey) error { return ensure(a.nodeRows(a.nodeID(s.node))...) }

// yieldNumbers clears the numbers that are about to change from the status of
// pods, so that two VPCs never show the same one, wherever the repair stops.
func (a *agent) yieldNumbers(s *survey) error {
	for _, t := range s.attached {
		old := seam.Status[api.PodStatus](t.pod)
		if old.Argument == 0 || (numbers{old.Argument, old.Table}) == t.numbers {
			continue
		}
		if err := a.report(t.pod.Name, t.link().Name, api.PodStatus{Tag: old.Tag}); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) attachAll(s *survey) error {
	for _, t := range s.attached {
		err := ensure(append(a.linkRows(t), a.vrfRow(t))...)
		if errors.Is(err, seam.ErrNotFound) {
			continue // The sandbox has gone since the survey.
		}
		if err == nil && seam.Status[api.PodStatus](t.pod) != a.status(t) {
			err = a.report(t.pod.Name, t.link().Name, a.status(t))
		}
		if err == nil {
			err = a.advertise(t, s.ads[t.link().Name])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) withdrawStale(s *survey) error {
	for _, sandbox := range sortedKeys(s.ads) {
		if _, ok := s.bySandbox[sandbox]; ok {
			continue
		}
		if err := remove(a.client, s.ads[sandbox]); err != nil {
			return fmt.Errorf("withdraw %s: %w", sandbox, err)
		}
	}
	return nil
}

// pruneRoutes looks at the routes in tenants' tables, and the neighbours on their links.
func (a *agent) pruneRoutes(s *survey) error {
	err := prune(a, kernel.Routes, func(key kernel.RouteKey, route kernel.Route) bool {
		t, ok := s.bySandbox[route.Link]
		return key.Table < FirstTable || ok && key == t.route(key.To.Addr()) && slices.Contains(t.addresses(), key.To.Addr())
	})
	if err != nil || len(s.attached) == 0 {
		return err
	}
	return prune(a, kernel.Neighbors, func(key kernel.NeighborKey, _ kernel.Neighbor) bool {
		t, ok := s.bySandbox[key.Link]
		return !ok || slices.Contains(t.addresses(), key.IP)
	})
}

func (a *agent) pruneLinks(s *survey) error {
	members := datapath.VRFLinks.On(a.tables)
	rows, err := members.List()
	if err != nil {
		return fmt.Errorf("list %s: %w", datapath.VRFLinks, err)
	}
	for _, r := range rows {
		if _, ok := s.bySandbox[r.Key.Name]; ok {
			continue
		}
		if s.live[r.Key.Name] && !api.InVPC(a.pods.Get(api.PodOf(r.Key.Name))) {
			err = members.Delete(r.Key) // The link is not ours to take.
		} else {
			err = a.unlink(r.Key)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) pruneVRFs(s *survey) error {
	wanted := map[datapath.VRFKey]bool{}
	for _, t := range s.attached {
		wanted[a.vrfKey(t.argument)] = true
	}
	return prune(a, datapath.VRFs, func(key datapath.VRFKey, _ datapath.VRF) bool { return wanted[key] })
}

func (a *agent) pruneLocators(s *survey) error {
	if a.bugs.On(BugLocatorNeverCollected) {
		return nil
	}
	id := a.nodeID(s.node)
	err := prune(a, datapath.Locators, func(key datapath.LocatorKey, _ datapath.Locator) bool {
		return id != 0 && key == a.locatorKey(id)
	})
	if err != nil {
		return err
	}
	return prune(a, datapath.Functions, func(key datapath.FunctionKey, _ datapath.Function) bool {
		return id != 0 && key == a.functionKey()
	})
}

func (a *agent) reportNode(s *survey) error {
	if s.node == nil || seam.Status[api.NodeStatus](s.node).Reason == a.nodeReason(s.node) {
		return nil
	}
	_, err := seam.Mutate(a.client, seam.KindNode, a.node, func(node *seam.Object) *seam.Object {
		return seam.WithStatus(node, api.NodeStatus{Reason: a.nodeReason(node)})
	})
	if notfound.Ignore(err) != nil {
		return fmt.Errorf("write status of node/%s: %w", a.node, err)
	}
	return nil
}

// collectInstances frees those of VPCs with no pod here. If the cache has not
// heard of a pod whose ADD is under way, that ADD notices and claims again.
func (a *agent) collectInstances(s *survey) error {
	if !a.pods.Synced() {
		return nil
	}
	used := map[string]bool{}
	for _, pod := range a.local {
		used[api.InstanceName(a.node, vpcOf(pod))] = true
	}
	for _, t := range s.attached {
		used[api.InstanceName(a.node, vpcOf(t.pod))] = true
	}
	for _, instance := range s.instances.all {
		if used[instance.Name] {
			continue
		}
		if err := remove(a.client, instance); err != nil {
			return fmt.Errorf("collect %s: %w", instance.Ref(), err)
		}
	}
	return nil
}

// removeSeg6Routes removes the kernel's own decapsulation routes in our block,
// which would deliver packets that the tables do not allow.
func (a *agent) removeSeg6Routes() error {
	if a.bugs.On(BugStaleSeg6Route) {
		return nil
	}
	return prune(a, datapath.Seg6Routes, func(key datapath.Seg6Key, _ datapath.Seg6Route) bool {
		return !a.config.Block.Contains(key.SID)
	})
}
