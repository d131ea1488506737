package simtest_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/cilium/ebpf"

	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// The tests of this package import nothing internal. Their system copies each
// object quota/N, once the operator has approved it, into a BPF map on every node.

const quotas seam.TableName[quotaKey, quota] = "quotas"

type quotaKey struct {
	ID uint32 `yaml:"id"`
}

func (k quotaKey) Compare(o quotaKey) int { return int(k.ID) - int(o.ID) }
func (k quotaKey) String() string         { return fmt.Sprint(k.ID) }

type quota struct {
	Limit uint32 `yaml:"limit"`
}

type approval struct {
	Approved uint32 `yaml:"approved"`
}

type quotaSettings struct {
	Most uint32 `yaml:"most"`
}

func (s *quotaSettings) Validate(sim.Settings) error {
	if s.Most == 13 {
		return errors.New("most must not be 13")
	}
	return nil
}

type quotaMap struct{ m *ebpf.Map }

func openQuotas(m kernel.Machine) (seam.Table[quotaKey, quota], error) {
	return kernel.Load(m, func(kernel.Machine) (quotaMap, error) {
		m, err := ebpf.NewMap(&ebpf.MapSpec{Type: ebpf.Hash, KeySize: 4, ValueSize: 4, MaxEntries: 16})
		return quotaMap{m}, err
	})
}

func (q quotaMap) Get(k quotaKey) (v quota, err error) {
	if err = q.m.Lookup(k, &v); errors.Is(err, ebpf.ErrKeyNotExist) {
		err = seam.ErrNotFound
	}
	return v, err
}

func (q quotaMap) Put(k quotaKey, v quota) error { return q.m.Put(k, v) }

func (q quotaMap) Delete(k quotaKey) error {
	if err := q.m.Delete(k); !errors.Is(err, ebpf.ErrKeyNotExist) {
		return err
	}
	return nil
}

func (q quotaMap) List() (rows []seam.Row[quotaKey, quota], _ error) {
	var row seam.Row[quotaKey, quota]
	entries := q.m.Iterate()
	for entries.Next(&row.Key, &row.Value) {
		rows = append(rows, row)
	}
	seam.SortRows(rows)
	return rows, entries.Err()
}

func (q quotaMap) Reset() error {
	rows, err := q.List()
	for _, row := range rows {
		err = errors.Join(err, q.Delete(row.Key))
	}
	return err
}

func (q quotaMap) Close() error { return q.m.Close() }

func quotaSystem() sim.System {
	return sim.System{
		Name:     "quota",
		Settings: reflect.TypeFor[quotaSettings](),
		Kinds:    []sim.Kind{{Name: "quota", Spec: reflect.TypeFor[quota](), Status: reflect.TypeFor[approval]()}},
		Tables:   []sim.Table{sim.NewTable(quotas, openQuotas)},
		Bugs:     []sim.Bug{{Name: "no-prune"}, {Name: "harmless"}},
		Operator: func(p seam.Process, w sim.World) { approve(p, sim.Setting[quotaSettings](w.Settings()).Most) },
		Agent:    func(p seam.Process, _ sim.World) { enforce(p) },
		Verbs:    []sim.Verb{sim.NewVerb("total", "Checks the sum of a node's limits.", []string{seam.KindNode}, total)},
		Invariants: []sim.Invariant{{Name: "no-stale-quota", When: sim.Converged, Check: func(w sim.World) error {
			for _, node := range w.Nodes() {
				rows, err := quotas.On(node).List()
				if err != nil || len(rows) > len(w.List("quota")) {
					return errors.Join(err, fmt.Errorf("node/%s has a quota that is gone", node.Name()))
				}
			}
			return nil
		}}},
		Moves: []sim.Move{{Name: "toggle a quota", Weight: 5, Make: func(g sim.Gen) []string {
			if name := sim.Pick(g, "1", "2"); g.World.Get("quota", name) == nil {
				return []string{"create: quota/" + name + ", limit: 5"}
			}
			return []string{"delete: " + g.World.List("quota")[0].Ref()}
		}}},
	}
}

func approve(p seam.Process, most uint32) {
	queue := p.Queue("approve", func(name string) error {
		_, err := seam.Mutate(p.Client(), "quota", name, func(o *seam.Object) *seam.Object {
			limit := seam.Spec[quota](o).Limit
			if most != 0 {
				limit = min(limit, most)
			}
			if seam.Status[approval](o).Approved == limit {
				return nil
			}
			return seam.WithStatus(o, approval{limit})
		})
		if errors.Is(err, seam.ErrNotFound) {
			return nil
		}
		return err
	})
	p.Client().Watch("quota", func(e seam.Event) { queue.Add(e.Latest().Name) })
}

func enforce(p seam.Process) {
	var cache seam.Cache
	table := quotas.On(p)
	queue := p.Queue("enforce", func(name string) error {
		var key quotaKey
		if _, err := fmt.Sscan(name, &key.ID); err != nil {
			return err
		}
		if o := cache.Get(name); o != nil {
			return table.Put(key, quota{seam.Status[approval](o).Approved})
		}
		return table.Delete(key)
	})
	cache = p.Client().Watch("quota", func(e seam.Event) { queue.Add(e.Latest().Name) })
	cache.OnSynced(func() {
		if rows, _ := table.List(); !p.Bugs().On("no-prune") {
			for _, row := range rows {
				queue.Add(row.Key.String())
			}
		}
	})
}

type totalOptions struct {
	Is uint32 `yaml:"is"`
}

func total(w sim.World, subject string, o totalOptions) error {
	rows, err := quotas.On(w.Node(strings.TrimPrefix(subject, "node/"))).List()
	var sum uint32
	for _, row := range rows {
		sum += row.Value.Limit
	}
	if err == nil && sum != o.Is {
		return &sim.Mismatch{Want: fmt.Sprint(o.Is), Got: fmt.Sprint(sum)}
	}
	return err
}
