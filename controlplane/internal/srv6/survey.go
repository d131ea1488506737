package srv6

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// survey is what a node should have. It is taken under the lock, so no row is
// newer than it, and it is read live, so it is whole even if the caches are not.
type survey struct {
	node *seam.Object
	ads  map[string]*seam.Object
	// attached are in the order of their pods' names.
	attached  []attachment
	bySandbox map[string]attachment
	// live holds the sandboxes, of any network, that belong to a pod.
	live      map[string]bool
	instances listing
}

// errNodeGone says that pods outlive the node's object. The operator collects
// what the agent would write for them, so they keep the rows that they have.
var errNodeGone = errors.New("the node is gone")

func (a *agent) survey() (s *survey, err error) {
	s = &survey{ads: map[string]*seam.Object{}, bySandbox: map[string]attachment{}, live: map[string]bool{}}
	if s.node, err = notfound.AsNil(a.client.Get(seam.KindNode, a.node)); err != nil {
		return nil, err
	}
	ads, err := a.client.List(api.KindAdvertisement, onNode(a.node))
	if err != nil {
		return nil, fmt.Errorf("list advertisements: %w", err)
	}
	for _, ad := range ads {
		s.ads[ad.Name] = ad
	}
	if err := a.findAttached(s); err != nil {
		return nil, err
	}
	if err := a.findTags(s); err != nil {
		return nil, err
	}
	if s.node == nil && len(s.attached) > 0 {
		return nil, errNodeGone
	}
	if s.instances, err = a.settleInstances(s.attached); err != nil {
		return nil, err
	}
	for i := range s.attached {
		t := &s.attached[i]
		t.numbers = numbersOf(s.instances.byName[api.InstanceName(a.node, vpcOf(t.pod))])
		if err := sid.CheckArgument(t.argument); err != nil {
			return nil, fmt.Errorf("register vpc/%s: %w", vpcOf(t.pod), err)
		}
		s.bySandbox[t.link().Name] = *t
	}
	return s, nil
}

// findAttached finds the VPC pods that have a link, or run and so should.
func (a *agent) findAttached(s *survey) error {
	links, err := kernel.Links.On(a.tables).List()
	if err != nil {
		return fmt.Errorf("list links: %w", err)
	}
	names, linked := map[string]bool{}, map[string]bool{}
	for _, link := range links {
		sandbox := link.Key.Name
		if cached := a.pods.Get(api.PodOf(sandbox)); sandboxOf(cached) == sandbox && !api.InVPC(cached) {
			s.live[sandbox] = true
			continue
		}
		names[api.PodOf(sandbox)], linked[sandbox] = true, true
	}
	for sandbox := range s.ads {
		names[api.PodOf(sandbox)] = true
	}
	for name := range a.local {
		names[name] = true
	}
	for _, name := range sortedKeys(names) {
		pod, err := notfound.AsNil(a.client.Get(seam.KindPod, name))
		if err != nil {
			return err
		}
		s.live[sandboxOf(pod)] = true
		t := attachment{pod: pod, nodeID: a.nodeID(s.node)}
		if a.isLocal(pod) && len(t.addresses()) > 0 && (linked[sandboxOf(pod)] || running(pod)) {
			s.attached = append(s.attached, t)
		}
	}
	return nil
}

// findTags gives each attachment its VPC's tag. The pods of a VPC that is gone
// keep the latest that any of them has. One whose ADD never got as far as a tag
// is left out.
func (a *agent) findTags(s *survey) error {
	tags := map[string]uint64{}
	for _, t := range s.attached {
		name := vpcOf(t.pod)
		if _, seen := tags[name]; !seen {
			vpc, err := notfound.AsNil(a.client.Get(api.KindVPC, name))
			if err != nil {
				return err
			}
			tags[name] = seam.Status[api.VPCStatus](vpc).Tag
		}
		tags[name] = max(tags[name], seam.Status[api.PodStatus](t.pod).Tag)
	}
	tagged := s.attached[:0]
	for _, t := range s.attached {
		if t.tag = tags[vpcOf(t.pod)]; t.tag != 0 {
			tagged = append(tagged, t)
		}
	}
	s.attached = tagged
	return nil
}

// settleInstances returns a listing in which every attachment's instance has
// numbers of its own. Pods that are attached keep theirs where they can, and are
// not held to the limit on arguments.
func (a *agent) settleInstances(attached []attachment) (listing, error) {
	for range len(attached) + spareRounds {
		l, err := a.listInstances()
		if err != nil {
			return l, err
		}
		var name string
		var prefer numbers
		for _, t := range attached {
			if n := api.InstanceName(a.node, vpcOf(t.pod)); n == cmp.Or(name, n) && !a.settled(l, l.byName[n]) {
				status := seam.Status[api.PodStatus](t.pod)
				name, prefer = n, cmp.Or(prefer, numbers{status.Argument, status.Table})
			}
		}
		if name == "" {
			return l, nil
		}
		instance, err := a.number(l, name, prefer, sid.MaxArgument)
		if err == nil {
			a.log.Infof("renumbered %s to argument %d", instance.Ref(), numbersOf(instance).argument)
		} else if !overtaken(err) {
			return l, fmt.Errorf("number vrfinstance/%s: %w", name, err)
		}
	}
	return listing{}, errUnsettled
}
