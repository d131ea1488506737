package gateway

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/gateway/api"
	"github.com/netchurn/netchurn/controlplane/internal/lazymap"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/seam"
)

type (
	routerRow = seam.Row[datapath.RouterKey, datapath.RouterRule]
	natRow    = seam.Row[datapath.NATKey, datapath.NATRule]
)

// rules are the two layers of one port, each in key order.
type rules struct {
	router []routerRow
	nat    []natRow
}

// derive is the one source of a port's rules, for creating, updating and repairing.
func derive(port string, routes []api.Route, entry api.Port) rules {
	var r rules
	for _, route := range routes {
		rule := datapath.RouterRule{Action: route.Target.Action, Via: route.Target.Address}
		if entry.Role.Tagged() {
			rule.Gateway = route.Target.Gateway
		}
		r.router = append(r.router, routerRow{Key: datapath.RouterKey{Port: port, To: route.To, Custom: route.Custom}, Value: rule})
	}

	add := func(key datapath.NATKey, rule datapath.NATRule) {
		key.Port = port
		r.nat = append(r.nat, natRow{Key: key, Value: rule})
	}
	add(datapath.NATKey{Direction: datapath.Outbound}, datapath.NATRule{Action: datapath.NATDrop})
	for _, e := range entry.External {
		if e.Refused != "" {
			continue
		}
		rule := datapath.NATRule{Action: e.Kind, Ports: e.Ports}
		add(datapath.NATKey{Direction: datapath.Inbound, Address: e.IP}, rule)
		tags := e.Gateways
		if len(tags) == 0 || !entry.Role.Tagged() {
			tags = []string{""}
		}
		for _, tag := range tags {
			add(datapath.NATKey{Direction: datapath.Outbound, Address: e.IP, Gateway: tag}, rule)
		}
	}
	seam.SortRows(r.router)
	seam.SortRows(r.nat)
	return r
}

// rule is the value of a row in either layer.
type rule[V any] interface {
	comparable
	Written() V
}

// manyPorts is the number of ports above which it is cheaper to read one port's rules
// by their keys than to list the table.
const manyPorts = 16

// layer is the router or the NAT of all ports.
type layer[K seam.Key[K], V rule[V]] struct {
	name   seam.TableName[K, V]
	table  seam.Table[K, V]
	portOf func(K) string
	// keys has, by port, those of the last listing and those put since, less those deleted.
	keys lazymap.Sets[string, K]
}

// read returns the kernel's rules by port.
func (l *layer[K, V]) read() (map[string][]seam.Row[K, V], error) {
	rows, err := l.table.List()
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", l.name, err)
	}
	l.keys = nil
	byPort := map[string][]seam.Row[K, V]{}
	for _, row := range rows {
		port := l.portOf(row.Key)
		byPort[port] = append(byPort[port], row)
		l.keys.Add(port, row.Key)
	}
	return byPort, nil
}

// readPort returns the kernel's rules of one port. Among many ports, it leaves a rule
// that a stranger has added for the next sweep to find.
func (l *layer[K, V]) readPort(port string) (rows []seam.Row[K, V], _ error) {
	if len(l.keys) <= manyPorts {
		byPort, err := l.read()
		return byPort[port], err
	}
	for _, key := range slices.SortedFunc(maps.Keys(l.keys[port]), K.Compare) {
		switch value, err := l.table.Get(key); {
		case err == nil:
			rows = append(rows, seam.Row[K, V]{Key: key, Value: value})
		case errors.Is(err, seam.ErrNotFound):
			l.keys.Remove(port, key)
		default:
			return nil, fmt.Errorf("read %s[%s]: %w", l.name, key, err)
		}
	}
	return rows, nil
}

// sync makes a port's rules those wanted.
func (l *layer[K, V]) sync(port string, want []seam.Row[K, V]) error {
	have, err := l.readPort(port)
	if err != nil {
		return err
	}
	return l.apply(have, want)
}

// apply writes the difference. It adds in key order and then deletes in the
// reverse, so that a wide route never stands without the narrower ones that make
// exceptions to it, and no address is sent from before its replies are let in.
func (l *layer[K, V]) apply(have, want []seam.Row[K, V]) error {
	extra := make(map[K]V, len(have))
	for _, row := range have {
		extra[row.Key] = row.Value.Written()
	}
	for _, row := range want {
		if old, ok := extra[row.Key]; !ok || old != row.Value {
			// A put that reports failure may have happened.
			l.keys.Add(l.portOf(row.Key), row.Key)
			if err := l.table.Put(row.Key, row.Value); err != nil {
				return fmt.Errorf("put %s[%s]: %w", l.name, row.Key, err)
			}
		}
		delete(extra, row.Key)
	}
	for i := len(have) - 1; i >= 0; i-- {
		key := have[i].Key
		if _, ok := extra[key]; ok {
			if err := l.table.Delete(key); err != nil {
				return fmt.Errorf("delete %s[%s]: %w", l.name, key, err)
			}
			l.keys.Remove(l.portOf(key), key)
		}
	}
	return nil
}
