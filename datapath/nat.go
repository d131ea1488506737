package datapath

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// The array's length is set in C.
var _ [MaxNATRules]bpf.DatapathNatRule = bpf.DatapathNatSet{}.Rules

var natActions = map[NATAction]bpf.DatapathNatAction{
	Floating:  bpf.DatapathNatActionNAT_FLOATING,
	Ephemeral: bpf.DatapathNatActionNAT_EPHEMERAL,
	SNAT:      bpf.DatapathNatActionNAT_SNAT,
	NATDrop:   bpf.DatapathNatActionNAT_DROP,
}

// keyOf reverses a map whose values all differ.
func keyOf[K, V comparable](m map[K]V, value V) (key K) {
	for k, v := range m {
		if v == value {
			return k
		}
	}
	return key
}

// natTable keeps together the rules that a packet chooses among, so that the
// programs need one lookup, and see each change whole.
type natTable struct {
	*gatewayTables
	sets kernel.Map[bpf.DatapathNatKey, bpf.DatapathNatSet]
}

func (t *natTable) setKey(k NATKey) bpf.DatapathNatKey {
	if k.Direction == Inbound {
		return bpf.DatapathNatKey{Address: toAddr(k.Address)}
	}
	key := bpf.DatapathNatKey{Port: t.names.ids[k.Port], Gateway: t.names.ids[k.Gateway]}
	if k.Address.Is4() {
		key.Family = 4
	} else if k.Address.Is6() {
		key.Family = 6
	}
	return key
}

func (t *natTable) fromRule(set *bpf.DatapathNatKey, e *bpf.DatapathNatRule) seam.Row[NATKey, NATRule] {
	key := NATKey{Port: t.names.byID[e.Port], Direction: Outbound, Address: fromAddr(&e.Address), Gateway: t.names.byID[set.Gateway]}
	if set.Port == 0 {
		key.Direction = Inbound
	}
	rule := NATRule{Priority: int(e.Action), Action: keyOf(natActions, e.Action), Hits: e.Hits}
	if rule.Action == SNAT {
		rule.Ports = PortRange{e.First, e.Last}
	}
	return seam.Row[NATKey, NATRule]{Key: key, Value: rule}
}

// split reads the set that k belongs to: the rule of k, if any, and the others.
func (t *natTable) split(k NATKey) (own *NATRule, others []bpf.DatapathNatRule, err error) {
	key := t.setKey(k)
	set, err := t.sets.Get(key)
	if err != nil && !errors.Is(err, seam.ErrNotFound) {
		return nil, nil, err
	}
	for _, e := range set.Rules[:set.Count] {
		if row := t.fromRule(&key, &e); row.Key == k {
			own = &row.Value
		} else {
			others = append(others, e)
		}
	}
	return own, others, nil
}

func (t *natTable) store(k NATKey, rules []bpf.DatapathNatRule) error {
	var err error
	switch {
	case len(rules) > MaxNATRules:
		return fmt.Errorf("%w: a packet chooses among %d rules at most", seam.ErrFull, MaxNATRules)
	case len(rules) == 0:
		err = t.sets.Delete(t.setKey(k))
	default:
		err = t.sets.Put(t.setKey(k), toSet(rules))
	}
	if err != nil {
		return err
	}
	return t.ports.raiseEpoch(t.names.ids[k.Port])
}

// toSet orders by address too, so that a flow's hash picks the same one whatever
// the order of the writes. Of two ports that claim one address, the later wins.
func toSet(rules []bpf.DatapathNatRule) bpf.DatapathNatSet {
	slices.SortStableFunc(rules, func(a, b bpf.DatapathNatRule) int {
		return cmp.Or(cmp.Compare(a.Action, b.Action), slices.Compare(a.Address.Bytes[:], b.Address.Bytes[:]))
	})
	set := bpf.DatapathNatSet{Count: uint32(len(rules))}
	for i, rule := range rules {
		set.Rules[i] = rule
		set.Best += flag(rule.Action == rules[0].Action)
	}
	return set
}

func (t *natTable) Get(k NATKey) (NATRule, error) {
	own, _, err := t.split(k)
	if own == nil {
		return NATRule{}, cmp.Or(err, seam.ErrNotFound)
	}
	return *own, nil
}

func (t *natTable) List() (rows []seam.Row[NATKey, NATRule], err error) {
	err = t.sets.Each(func(key *bpf.DatapathNatKey, set *bpf.DatapathNatSet) {
		for i := range set.Count {
			rows = append(rows, t.fromRule(key, &set.Rules[i]))
		}
	})
	return rows, err
}

func checkNATRule(k NATKey, rule NATRule) error {
	switch {
	case k.Direction != Inbound && k.Direction != Outbound:
		return fmt.Errorf("direction %q is not in or out", k.Direction)
	case natActions[rule.Action] == 0:
		return fmt.Errorf("action %q is not floating, ephemeral, snat or drop", rule.Action)
	case k.Direction == Inbound && k.Gateway != "":
		return errors.New("an inbound rule takes no gateway")
	case rule.Action != SNAT && rule.Ports != PortRange{}:
		return fmt.Errorf("action %s takes no ports", rule.Action)
	case rule.Action == NATDrop && k != NATKey{Port: k.Port, Direction: Outbound}:
		return errors.New("action drop is only for the outbound rule with no address and no gateway")
	case rule.Action == NATDrop:
		return nil
	case rule.Action == SNAT && (rule.Ports.First == 0 || rule.Ports.First > rule.Ports.Last):
		return errors.New("action snat needs a range of ports")
	case rule.Action == SNAT:
		return checkFamily("address", k.Address, false)
	}
	return checkAddr("address", k.Address)
}

func (t *natTable) Put(k NATKey, rule NATRule) error {
	if err := checkNATRule(k, rule); err != nil {
		return err
	}
	if err := t.names.enter(k.Port, k.Gateway); err != nil {
		return err
	}
	_, others, err := t.split(k)
	if err != nil {
		return err
	}
	ports := cmp.Or(rule.Ports, PortRange{0, math.MaxUint16})
	return t.store(k, slices.Insert(others, 0, bpf.DatapathNatRule{
		Address: toAddr(k.Address), Port: t.names.ids[k.Port], First: ports.First, Last: ports.Last, Action: natActions[rule.Action],
	}))
}

func (t *natTable) Delete(k NATKey) error {
	own, others, err := t.split(k)
	if own == nil {
		return err
	}
	return t.store(k, others)
}
