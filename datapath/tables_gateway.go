package datapath

import (
	"errors"
	"fmt"

	bpf "github.com/netchurn/netchurn/bpf/datapath"
	"github.com/netchurn/netchurn/seam"
)

type gatewayTables struct {
	names  *nameTable
	ports  *portTable
	router *routerTable
	nat    *natTable
	flows  *flowTable
}

func (t *gatewayTables) Ports() seam.Table[PortKey, Port] { return guard(Ports, t.ports, t.names) }
func (t *gatewayTables) Router() seam.Table[RouterKey, RouterRule] {
	return guard(Router, t.router, t.names)
}
func (t *gatewayTables) NAT() seam.Table[NATKey, NATRule] { return guard(NAT, t.nat, t.names) }
func (t *gatewayTables) Flows() seam.Table[FlowKey, Flow] { return guard(Flows, t.flows, t.names) }

func (n *Node) openGatewayTables() {
	t, objects := &n.gatewayTables, &n.objects
	*t = gatewayTables{
		names: &nameTable{byID: map[uint32]string{}, ids: map[string]uint32{}, inUse: t.namesInUse},
		ports: &portTable{
			node: n, onLink: map[string]uint32{}, attached: map[uint32]attachedPort{},
			diversions: map[uint32]map[bpf.DatapathRouteKey]bool{},
		},
		router: &routerTable{gatewayTables: t},
		nat:    &natTable{gatewayTables: t},
		flows:  &flowTable{gatewayTables: t},
	}
	soleWriter(&t.names.entries, objects.PortNames)
	soleWriter(&t.router.entries, objects.Router)
	soleWriter(&t.nat.sets, objects.NatRules)
	soleWriter(&t.ports.entries, objects.Ports)
	soleWriter(&t.ports.byLink, objects.LinkPorts)
	soleWriter(&t.ports.byTenant, objects.TenantPorts)
	t.flows.entries.BPF, t.flows.bindings.BPF = objects.Flows, objects.Bindings

	n.resets = append(n.resets, func() error {
		if t.names.unused() {
			return nil
		}
		return errors.Join(t.ports.clear(), t.router.entries.Clear(), t.nat.sets.Clear(),
			t.flows.entries.Clear(), t.flows.bindings.Clear(), t.names.clear())
	})
}

// adoptPorts takes over what was found in pinned maps. Rows whose names were
// lost with a change of layout cannot be read, and are dropped.
func (t *gatewayTables) adoptPorts() error {
	if err := t.names.adopt(); err != nil {
		return err
	}
	if t.names.unused() {
		return errors.Join(t.ports.clear(), t.router.entries.Clear(), t.nat.sets.Clear(), t.flows.entries.Clear())
	}
	return errors.Join(t.router.adopt(), t.ports.adopt())
}

func (t *gatewayTables) namesInUse() (map[string]bool, error) {
	used := map[string]bool{}
	ports, errPorts := t.ports.List()
	for _, row := range ports {
		used[row.Key.Port] = true
	}
	routes, errRoutes := t.router.List()
	for _, row := range routes {
		used[row.Key.Port], used[row.Value.Gateway] = true, true
	}
	rules, errRules := t.nat.List()
	for _, row := range rules {
		used[row.Key.Port], used[row.Key.Gateway] = true, true
	}
	flows, errFlows := t.flows.List()
	for _, row := range flows {
		used[row.Key.Port] = true
	}
	return used, errors.Join(errPorts, errRoutes, errRules, errFlows)
}

// guarded names the row in errors and sorts listings. On a node that never had
// a port it makes no system calls.
type guarded[K seam.Key[K], V any] struct {
	name  seam.TableName[K, V]
	table seam.Table[K, V]
	names *nameTable
}

func guard[K seam.Key[K], V any](name seam.TableName[K, V], table seam.Table[K, V], names *nameTable) seam.Table[K, V] {
	return guarded[K, V]{name, table, names}
}

func (g guarded[K, V]) Get(key K) (V, error) {
	value, err := g.table.Get(key)
	return value, rowError("get", g.name, key, err)
}

func (g guarded[K, V]) Put(key K, value V) error {
	return rowError("put", g.name, key, g.table.Put(key, value))
}

func (g guarded[K, V]) Delete(key K) error {
	if err := g.table.Delete(key); !errors.Is(err, seam.ErrNotFound) {
		return rowError("delete", g.name, key, err)
	}
	return nil
}

func (g guarded[K, V]) List() ([]seam.Row[K, V], error) {
	if g.names.unused() {
		return nil, nil
	}
	rows, err := g.table.List()
	if err != nil {
		return nil, fmt.Errorf("list %s: %w", string(g.name), err)
	}
	seam.SortRows(rows)
	return rows, nil
}
