package ipam

import (
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	vpcapi "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// tables is what the kernel holds: the links of both networks, and where each address is delivered.
type tables struct {
	links      map[string]kernel.Link
	deliveries map[netip.Addr]string
}

func (a *agent) readTables() (tables, error) {
	t := tables{links: map[string]kernel.Link{}, deliveries: map[netip.Addr]string{}}
	links, err := a.links.List()
	if err != nil {
		return t, fmt.Errorf("list links: %w", err)
	}
	for _, row := range links {
		t.links[row.Key.Name] = row.Value
	}
	rows, err := a.localPods.List()
	if err != nil {
		return t, fmt.Errorf("list local pods: %w", err)
	}
	for _, row := range rows {
		t.deliveries[row.Key.IP] = row.Value.Link
	}
	return t, nil
}

// restore rebuilds the leases from the kernel. Where the two tables agree they
// are believed. Otherwise the pod decides: the link may be a VPC's, or half made.
func (a *agent) restore() error {
	t, err := a.readTables()
	if err != nil {
		return err
	}
	sandboxes := slices.AppendSeq(slices.Collect(maps.Keys(t.links)), maps.Values(t.deliveries))
	slices.Sort(sandboxes)
	leases := map[string]kernel.Link{}
	for _, sandbox := range slices.Compact(sandboxes) {
		link, linked := t.links[sandbox]
		if linked && (t.deliveries[link.IP] == sandbox || t.deliveries[link.IPv6] == sandbox) {
			leases[sandbox] = link
			continue
		}
		pod, err := a.owner(sandbox)
		if err != nil {
			return err
		}
		if status := seam.Status[seam.PodStatus](pod); !linked {
			link = kernel.Link{Type: seam.Spec[vpcapi.PodSpec](pod).Interface, IP: status.IP, IPv6: status.IPv6}
		}
		if pod != nil && len(addresses(link)) > 0 {
			leases[sandbox] = link
		}
	}
	a.leases, a.adjusted = leases, nil
	for _, lease := range leases {
		a.used.add(lease, 1)
	}
	return nil
}

// restorePending recalls the pods that were waiting when the agent last ran, so
// that a block granted meanwhile is kept for them.
func (a *agent) restorePending() {
	for _, pod := range a.pods.List() {
		status := seam.Status[seam.PodStatus](pod)
		if seam.Spec[seam.PodSpec](pod).Node == a.Node() && !vpcapi.InVPC(pod) && status.Phase != seam.Running && status.Sandbox != "" {
			a.pending[status.Sandbox] = PoolOf(pod)
		}
	}
	a.review()
}

// podChanged ends the wait of a sandbox that is gone. Its DEL may have come before the listing that showed it.
func (a *agent) podChanged(e seam.Event) {
	sandbox := seam.Status[seam.PodStatus](e.Old).Sandbox
	if _, waiting := a.pending[sandbox]; waiting && sandbox != seam.Status[seam.PodStatus](e.New).Sandbox {
		delete(a.pending, sandbox)
		a.review()
	}
}

func (a *agent) watchHalfAdded() {
	queue := a.Queue("ipam-half-added", func(string) error { return a.locked(a.releaseHalfAdded) })
	a.Client().Watch(seam.KindPod, func(e seam.Event) {
		if len(a.halfAdded) > 0 && seam.Status[seam.PodStatus](e.Old).Sandbox != seam.Status[seam.PodStatus](e.New).Sandbox {
			queue.Add(a.Node())
		}
	})
}

// releaseHalfAdded frees the addresses of the sandboxes that have gone after a failed ADD and a failed DEL.
func (a *agent) releaseHalfAdded() error {
	for _, sandbox := range slices.Sorted(maps.Keys(a.halfAdded)) {
		pod, err := a.owner(sandbox)
		if err == nil && pod == nil {
			// One that still has its link is owed a DEL.
			if _, err = a.links.Get(kernel.LinkKey{Name: sandbox}); errors.Is(err, seam.ErrNotFound) {
				err = a.release(sandbox)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// owner reads the cluster-network pod whose sandbox this is, or returns nil. A
// pod names its sandbox before the first ADD and no name is used twice, so a
// sandbox that has no owner never gains one.
func (a *agent) owner(sandbox string) (*seam.Object, error) {
	pod, err := notfound.AsNil(a.Client().Get(seam.KindPod, vpcapi.PodOf(sandbox)))
	switch {
	case err != nil:
		return nil, fmt.Errorf("read the pod of %s: %w", sandbox, err)
	case pod == nil || vpcapi.InVPC(pod) || seam.Status[seam.PodStatus](pod).Sandbox != sandbox || seam.Spec[seam.PodSpec](pod).Node != a.Node():
		return nil, nil
	}
	return pod, nil
}

// sweep collects what a missed DEL left, and repairs the tables. It lists the
// sandboxes before it reads their pods, so one that starts meanwhile is safe.
func (a *agent) sweep() error {
	var sandboxes, dead []string
	if err := a.locked(func() error {
		sandboxes = slices.AppendSeq(slices.Collect(maps.Keys(a.leases)), maps.Keys(a.pending))
		return nil
	}); err != nil {
		return err
	}
	slices.Sort(sandboxes)
	for _, sandbox := range slices.Compact(sandboxes) {
		pod, err := a.owner(sandbox)
		if err != nil {
			return err
		}
		if pod == nil {
			dead = append(dead, sandbox)
		}
	}
	return a.locked(func() error {
		for _, sandbox := range dead {
			if err := a.release(sandbox); err != nil {
				return err
			}
		}
		return a.repair()
	})
}

// repair makes the tables say what the leases do.
func (a *agent) repair() error {
	t, err := a.readTables()
	if err != nil {
		return err
	}
	want := map[netip.Addr]string{}
	for _, sandbox := range slices.Sorted(maps.Keys(a.leases)) {
		lease := a.leases[sandbox]
		for _, addr := range addresses(lease) {
			want[addr] = sandbox
		}
		if sameAddresses(t.links[sandbox], lease) {
			continue
		}
		if err := a.links.Put(kernel.LinkKey{Name: sandbox}, lease); err != nil {
			return fmt.Errorf("repair link %s: %w", sandbox, err)
		}
	}
	addrs := slices.AppendSeq(slices.Collect(maps.Keys(want)), maps.Keys(t.deliveries))
	slices.SortFunc(addrs, netip.Addr.Compare)
	for _, addr := range slices.Compact(addrs) {
		if sandbox, leased := want[addr]; !leased {
			err = a.localPods.Delete(datapath.AddrKey{IP: addr})
		} else if t.deliveries[addr] != sandbox {
			err = a.localPods.Put(datapath.AddrKey{IP: addr}, datapath.LocalPod{Link: sandbox})
		}
		if err != nil {
			return fmt.Errorf("repair delivery of %s: %w", addr, err)
		}
	}
	return nil
}
