package srv6

import (
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/datapath/sid"
	"github.com/netchurn/netchurn/seam"
)

// numbers are the two that a VPC has on a node.
type numbers struct {
	argument int
	table    uint32
}

func numbersOf(instance *seam.Object) numbers {
	return numbers{seam.Spec[api.VRFInstanceSpec](instance).Argument, seam.Status[api.VRFInstanceStatus](instance).Table}
}

// argumentVersion is the resource version at which the argument was written.
func argumentVersion(instance *seam.Object) int64 {
	if s := seam.Status[api.VRFInstanceStatus](instance); s.ArgumentVersion != 0 && s.ArgumentGeneration == instance.Generation {
		return s.ArgumentVersion
	}
	return instance.ResourceVersion
}

// listing is a node's instances at one moment.
type listing struct {
	all []*seam.Object
	// The maps give the instance that wrote each number first.
	arguments map[int]*seam.Object
	tables    map[uint32]*seam.Object
	byName    map[string]*seam.Object
}

func (a *agent) listInstances() (listing, error) {
	all, err := a.client.List(api.KindVRFInstance, onNode(a.node))
	if err != nil {
		return listing{}, fmt.Errorf("list instances: %w", err)
	}
	l := listing{all, map[int]*seam.Object{}, map[uint32]*seam.Object{}, map[string]*seam.Object{}}
	for _, o := range all {
		l.byName[o.Name] = o
		n := numbersOf(o)
		if first := l.arguments[n.argument]; first == nil || argumentVersion(o) < argumentVersion(first) {
			l.arguments[n.argument] = o
		}
		if first := l.tables[n.table]; first == nil || o.ResourceVersion < first.ResourceVersion {
			l.tables[n.table] = o
		}
	}
	return l, nil
}

// keeps reports which of its numbers an instance, which may be nil, can keep.
func (a *agent) keeps(l listing, instance *seam.Object) (argument, table bool) {
	if instance == nil {
		return false, false
	}
	n := numbersOf(instance)
	argument = sid.CheckArgument(n.argument) == nil || a.bugs.On(BugLegacyArgument)
	table = n.table >= FirstTable
	if a.bugs.On(BugCollisionUnchecked) {
		return argument, table
	}
	return argument && l.arguments[n.argument] == instance, table && l.tables[n.table] == instance
}

func (a *agent) settled(l listing, instance *seam.Object) bool {
	argument, table := a.keeps(l, instance)
	return argument && table
}

// number writes an instance with free numbers in place of those that it cannot
// keep: the preferred ones if they are free, and otherwise the lowest.
func (a *agent) number(l listing, name string, prefer numbers, limit int) (*seam.Object, error) {
	old := l.byName[name]
	spec, status := seam.Spec[api.VRFInstanceSpec](old), seam.Status[api.VRFInstanceStatus](old)
	keepArgument, keepTable := a.keeps(l, old)
	if keepArgument {
		status.ArgumentVersion, status.ArgumentGeneration = argumentVersion(old), old.Generation
	} else if spec.Argument = lowestFree(l.arguments, 1, prefer.argument); spec.Argument > limit {
		return nil, &seam.WaitError{Reason: api.NoFreeArgument}
	}
	if !keepTable {
		status.Table = lowestFree(l.tables, FirstTable, prefer.table)
	}
	if old == nil {
		fresh := &seam.Object{Kind: api.KindVRFInstance, Name: name, Labels: onNode(a.node)}
		return a.client.Create(seam.WithStatus(seam.WithSpec(fresh, spec), status))
	}
	return a.client.Update(seam.WithStatus(seam.WithSpec(old, spec), status))
}

func lowestFree[N int | uint32](used map[N]*seam.Object, first, prefer N) N {
	if prefer >= first && used[prefer] == nil {
		return prefer
	}
	for used[first] != nil {
		first++
	}
	return first
}

// overtaken reports whether a write failed because another came first.
func overtaken(err error) bool {
	return errors.Is(err, seam.ErrExists) || errors.Is(err, seam.ErrConflict) || errors.Is(err, seam.ErrNotFound)
}

// spareRounds is how many more times than it has rivals a loop may start again.
// Each round is lost to another writer's progress, so only a fault uses them up.
const spareRounds = 16

var errUnsettled = errors.New("the node's instances keep changing")

// claim is steps 1 and 2 of ADD. It returns an instance whose numbers no other
// wrote earlier. created reports whether it may have made one, even on failure.
func (a *agent) claim(vpc string) (instance *seam.Object, created bool, err error) {
	name := api.InstanceName(a.node, vpc)
	for round, rivals := 0, 0; round < rivals+spareRounds; round++ {
		l, err := a.listInstances()
		if err != nil {
			return nil, created, err
		}
		checking := instance != nil
		instance, rivals = l.byName[name], len(l.all)
		if a.settled(l, instance) {
			if checking {
				return instance, created, nil
			}
		} else {
			if checking && instance != nil && a.bugs.On(BugCollisionFatal) {
				return nil, created, fmt.Errorf("argument %d collides with another instance's", numbersOf(instance).argument)
			}
			absent := instance == nil
			instance, err = a.number(l, name, numbers{}, a.config.Arguments)
			created = created || absent && (err == nil || errors.Is(err, seam.ErrTimeout))
			if err != nil && !overtaken(err) {
				return nil, created, fmt.Errorf("number vrfinstance/%s: %w", name, err)
			}
		}
		if instance != nil && a.bugs.On(BugCollisionUnchecked) {
			return instance, created, nil
		}
	}
	return nil, created, errUnsettled
}
