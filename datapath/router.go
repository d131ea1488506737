package datapath

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// routeKeyBits is the length of what precedes the address in a key of the trie.
const routeKeyBits = 96

var routerActions = []RouterAction{
	bpf.DatapathRouteActionROUTE_SUBNET:  ToSubnet,
	bpf.DatapathRouteActionROUTE_ADDRESS: ToAddress,
	bpf.DatapathRouteActionROUTE_GATEWAY: ToGateway,
	bpf.DatapathRouteActionROUTE_DROP:    ToDrop,
}

// routerTable is one longest-prefix trie for all ports.
type routerTable struct {
	*gatewayTables
	entries kernel.Map[bpf.DatapathRouteKey, bpf.DatapathRoute]
}

func flag(set bool) uint32 {
	if set {
		return 1
	}
	return 0
}

// A mapped IPv4 address puts these bits before its own.
func mappedBits(addr netip.Addr) int { return 128 - addr.BitLen() }

func (t *routerTable) toKey(k RouterKey) bpf.DatapathRouteKey {
	addr := k.To.Addr()
	return bpf.DatapathRouteKey{
		Bits: uint32(routeKeyBits + mappedBits(addr) + k.To.Bits()),
		Port: t.names.ids[k.Port], Ipv6: flag(addr.Is6()), Custom: flag(k.Custom), To: toAddr(addr),
	}
}

func (t *routerTable) fromKey(k *bpf.DatapathRouteKey) RouterKey {
	addr := netip.AddrFrom16(k.To.Bytes)
	if k.Ipv6 == 0 {
		addr = addr.Unmap()
	}
	to := netip.PrefixFrom(addr, int(k.Bits)-routeKeyBits-mappedBits(addr))
	return RouterKey{Port: t.names.byID[k.Port], To: to, Custom: k.Custom != 0}
}

func (t *routerTable) fromRoute(k RouterKey, e *bpf.DatapathRoute) RouterRule {
	return RouterRule{
		Priority: k.Priority(), Action: routerActions[e.Action], Via: fromAddr(&e.Via), Gateway: t.names.byID[e.Gateway], Hits: e.Hits,
	}
}

func (t *routerTable) Get(k RouterKey) (RouterRule, error) {
	if !k.To.IsValid() || k.To != k.To.Masked() {
		return RouterRule{}, seam.ErrNotFound
	}
	key := t.toKey(k)
	entry, err := t.entries.Get(key)
	if err != nil {
		return RouterRule{}, err
	}
	// The trie answers with the longest match, which may be a shorter prefix.
	if entry.Bits != key.Bits {
		return RouterRule{}, seam.ErrNotFound
	}
	return t.fromRoute(k, &entry), nil
}

func (t *routerTable) List() (rows []seam.Row[RouterKey, RouterRule], err error) {
	err = t.entries.Each(func(k *bpf.DatapathRouteKey, e *bpf.DatapathRoute) {
		key := t.fromKey(k)
		rows = append(rows, seam.Row[RouterKey, RouterRule]{Key: key, Value: t.fromRoute(key, e)})
	})
	return rows, err
}

func checkRoute(k RouterKey, rule RouterRule) error {
	switch {
	case !k.To.IsValid():
		return errors.New("to is not set")
	case k.To != k.To.Masked():
		return fmt.Errorf("to %s has bits set beyond its length", k.To)
	case slices.Index(routerActions, rule.Action) < 1:
		return fmt.Errorf("action %q is not subnet, address, gateway or drop", rule.Action)
	case rule.Gateway != "" && rule.Action != ToGateway:
		return fmt.Errorf("action %s takes no gateway", rule.Action)
	case rule.Action == ToAddress:
		return checkFamily("via", rule.Via, k.To.Addr().Is6())
	case rule.Via.IsValid():
		return fmt.Errorf("action %s takes no via", rule.Action)
	}
	return nil
}

func (t *routerTable) Put(k RouterKey, rule RouterRule) error {
	if err := checkRoute(k, rule); err != nil {
		return err
	}
	if err := t.names.enter(k.Port, rule.Gateway); err != nil {
		return err
	}
	key := t.toKey(k)
	err := t.entries.Put(key, bpf.DatapathRoute{
		Via: toAddr(rule.Via), Bits: key.Bits, Gateway: t.names.ids[rule.Gateway],
		Action: bpf.DatapathRouteAction(slices.Index(routerActions, rule.Action)),
	})
	if err != nil {
		return err
	}
	return errors.Join(t.ports.noteRoute(key, rule.Action == ToAddress), t.ports.raiseEpoch(key.Port))
}

func (t *routerTable) Delete(k RouterKey) error {
	if _, err := t.Get(k); err != nil {
		return err
	}
	key := t.toKey(k)
	return errors.Join(t.entries.Delete(key), t.ports.noteRoute(key, false), t.ports.raiseEpoch(key.Port))
}

func (t *routerTable) adopt() (err error) {
	listed := t.entries.Each(func(key *bpf.DatapathRouteKey, route *bpf.DatapathRoute) {
		err = errors.Join(err, t.ports.noteRoute(*key, route.Action == bpf.DatapathRouteActionROUTE_ADDRESS))
	})
	return errors.Join(listed, err)
}
