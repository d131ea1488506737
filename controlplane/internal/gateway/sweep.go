package gateway

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	srv6 "github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// treatment is what a resync does to the rules of a live port.
type treatment int

const (
	repair treatment = iota
	leaveAlone
	rewrite
)

func (a *agent) sweep() error {
	how := repair
	switch bugs := a.p.Bugs(); {
	case bugs.On(BugBlindResync):
		how = rewrite
	case bugs.On(BugRouterUntagged), bugs.On(BugNATUntagged):
		how = leaveAlone
	}
	return errors.Join(a.resync(how), a.expireFlows())
}

// snapshot is the kernel's ports and rules, by port.
type snapshot struct {
	rows   map[string]datapath.Port
	router map[string][]routerRow
	nat    map[string][]natRow
}

func (a *agent) snapshot() (s snapshot, err error) {
	rows, err := a.portTable.List()
	if err != nil {
		return s, fmt.Errorf("list ports: %w", err)
	}
	s.rows = make(map[string]datapath.Port, len(rows))
	for _, row := range rows {
		s.rows[row.Key.Port] = row.Value
	}
	if s.router, err = a.router.read(); err != nil {
		return s, err
	}
	s.nat, err = a.nat.read()
	return s, err
}

// resync adopts the ports of an earlier life, collects those with no pod, and
// compares the kernel's rules with what they should be.
func (a *agent) resync(how treatment) error {
	if !a.synced() {
		return nil
	}
	a.p.Lock().Lock()
	defer a.p.Lock().Unlock()

	s, err := a.snapshot()
	if err != nil {
		return err
	}
	names := slices.AppendSeq(a.portNames(), maps.Keys(s.rows))
	names = slices.AppendSeq(slices.AppendSeq(names, maps.Keys(s.router)), maps.Keys(s.nat))
	for _, pod := range a.pods.List() {
		if a.isLocal(pod) && isRunning(pod) {
			names = append(names, pod.Name)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		err = errors.Join(err, a.resyncPort(name, s, how))
	}
	return err
}

func (a *agent) isLocal(pod *seam.Object) bool { return nodeOf(pod) == a.p.Node() && srv6.InVPC(pod) }

func isRunning(pod *seam.Object) bool { return seam.Status[seam.PodStatus](pod).Phase == seam.Running }

func (a *agent) resyncPort(name string, s snapshot, how treatment) error {
	row, hasRow := s.rows[name]
	p, live, err := a.owner(name, row)
	if err != nil {
		return err
	}
	if !live {
		return a.remove(name, hasRow)
	}
	if a.ports[name] != p {
		a.forget(name)
		if err := a.adopt(name, p); err != nil {
			return err
		}
	}
	if a.routeSets.Get(p.vpc) == nil {
		a.vpcQueue.Add(p.vpc)
	}
	if how != leaveAlone {
		if how == rewrite {
			s.router[name], s.nat[name] = blank(s.router[name]), blank(s.nat[name])
		}
		want := a.rules(name)
		if err := errors.Join(a.router.apply(s.router[name], want.router), a.nat.apply(s.nat[name], want.nat)); err != nil {
			return err
		}
	}
	return a.putRow(name, row)
}

// blank keeps the keys of rows, as a sweep does that never reads their values.
func blank[K seam.Key[K], V any](rows []seam.Row[K, V]) []seam.Row[K, V] {
	keys := make([]seam.Row[K, V], len(rows))
	for i, row := range rows {
		keys[i].Key = row.Key
	}
	return keys
}

// owner decides what port, if any, the name should have. The cached pod is
// trusted only where it agrees with the kernel's row.
func (a *agent) owner(name string, row datapath.Port) (p port, live bool, err error) {
	pod := a.pods.Get(name)
	if p = portFor(pod); p.sandbox != row.Link || !a.isLocal(pod) {
		if pod, err = a.get(seam.KindPod, name); err != nil {
			return p, false, err
		}
		p = portFor(pod)
	}
	if !a.isLocal(pod) || p.sandbox != row.Link && !isRunning(pod) {
		return p, false, nil
	}
	_, err = a.links.Get(kernel.LinkKey{Name: p.sandbox})
	if notfound.Ignore(err) != nil {
		return p, false, fmt.Errorf("read link %s: %w", p.sandbox, err)
	}
	// A running pod that has lost its link gets it back from another sweep.
	return p, err == nil || isRunning(pod) && !pod.Terminating, nil
}

func (a *agent) adopt(name string, p port) error {
	set, err := a.fetchRoutes(p.vpc)
	if err != nil {
		return err
	}
	// The pod's status stands in for the gateway map, should that be missing.
	a.remember(name, p, set, entry{Port: seam.Status[api.PodStatus](a.pods.Get(name)).Port})
	return nil
}

// expireFlows frees the rows of flows that the datapath no longer heeds.
func (a *agent) expireFlows() error {
	now := a.p.Clock().Now()
	rows, err := a.flows.List()
	if err != nil {
		return fmt.Errorf("list flows: %w", err)
	}
	for _, row := range rows {
		if now-row.Value.LastSeen < datapath.FlowIdle {
			continue
		}
		// A new flow may have taken the key since the listing.
		flow, err := a.flows.Get(row.Key)
		if err == nil && flow.LastSeen == row.Value.LastSeen {
			err = a.flows.Delete(row.Key)
		}
		if notfound.Ignore(err) != nil {
			return fmt.Errorf("expire flow %s: %w", row.Key, err)
		}
	}
	return nil
}
