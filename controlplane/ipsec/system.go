// Package ipsec plugs node IDs and IPsec into the engine.
package ipsec

import (
	"fmt"
	"reflect"

	"github.com/netchurn/netchurn/controlplane/internal/ipsec"
	"github.com/netchurn/netchurn/datapath"
	"github.com/netchurn/netchurn/datapath/xfrm"
	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
	"github.com/netchurn/netchurn/sim"
)

// Options choose the ESP engine.
type Options struct {
	// Engine is kernel, software, or empty for the kernel's if it has ESP.
	Engine xfrm.Engine
	// Nodes overrides Engine for the nodes that it names.
	Nodes map[string]xfrm.Engine
}

// Resolve returns the engine that runs. It fails for an unknown engine, and for
// the kernel's where that lacks ESP.
func (o Options) Resolve() (xfrm.Engine, error) {
	switch o.Engine {
	case xfrm.Software:
		return xfrm.Software, nil
	case xfrm.Kernel:
		return xfrm.Kernel, features.Check("esp")
	case xfrm.None:
		if features.Check("esp") != nil {
			return xfrm.Software, nil
		}
		return xfrm.Kernel, nil
	default:
		return xfrm.None, fmt.Errorf("unknown ESP engine %q: want %s or %s", o.Engine, xfrm.Kernel, xfrm.Software)
	}
}

// Settings are this system's fields of a scenario's cluster.
type Settings struct {
	IPsec bool `yaml:"ipsec" help:"Encrypt the cluster network between nodes."`
}

// Limits are this system's fields of a scenario's limits.
type Limits struct {
	NodeIDs uint16 `yaml:"nodeIDs" help:"How many node IDs each agent has; 65535 if not given."`
}

func encrypted(s sim.Settings) bool { return sim.Setting[Settings](s).IPsec }

const defaultSecret = "netchurn test secret"

// System describes node IDs and IPsec.
func System(options Options) sim.System {
	return sim.System{
		Name: "ipsec",
		Bugs: []sim.Bug{
			{Name: ipsec.BugIDFromPodEvents, Description: "A pod event allocates an ID for its node's address and copies it into endpoints"},
			{Name: ipsec.BugLeakOnAddressChange, Description: "A node's old address stays mapped, and a new node adopts the ID of any mapped address"},
			{Name: ipsec.BugMissedDelete, Description: "Nothing is pruned after a restart, so a node deleted meanwhile keeps its ID and states"},
			{Name: ipsec.BugKeyAnnouncedEarly, Description: "A new SPI is announced before its inbound states exist"},
		},
		Settings: reflect.TypeFor[Settings](),
		Limits:   reflect.TypeFor[Limits](),
		Kinds: []sim.Kind{
			{Name: seam.KindNode, Status: reflect.TypeFor[ipsec.NodeStatus]()},
			{
				Name: ipsec.KindKey, Only: ipsec.KeyName, Admit: admitKey, Disturbs: isNewKey,
				Spec: reflect.TypeFor[ipsec.KeySpec](), Status: reflect.TypeFor[ipsec.KeyStatus](),
			},
		},
		Objects: func(s sim.Settings) []*seam.Object {
			if !encrypted(s) {
				return nil
			}
			return []*seam.Object{admitKey(nil, &seam.Object{Kind: ipsec.KindKey, Name: ipsec.KeyName})}
		},
		Tables: []sim.Table{
			table(datapath.Endpoints, datapath.Load, (*datapath.Node).Endpoints),
			table(datapath.NodeIDs, datapath.Load, (*datapath.Node).NodeIDs),
			table(datapath.EncryptKeys, datapath.Load, (*datapath.Node).EncryptKeys),
			table(xfrm.States, xfrm.Load, (*xfrm.Node).States),
			table(xfrm.Policies, xfrm.Load, (*xfrm.Node).Policies),
		},
		Layers:     []sim.Layer{espLayer()},
		Invariants: invariants(),
		Reasons:    append(xfrm.Reasons(), datapath.Reasons()...),
		Moves:      moves(),
		Generate:   generate,
		Boot:       options.boot,
		Operator: func(p seam.Process, w sim.World) {
			if encrypted(w.Settings()) {
				ipsec.StartOperator(p)
			}
		},
		Agent: func(p seam.Process, w sim.World) {
			ipsec.StartAgent(newWitness(p, w), ipsec.Config{Encrypt: encrypted(w.Settings()), NodeIDs: sim.Setting[Limits](w.Settings()).NodeIDs})
		},
		Grace:   ipsec.KeyGrace,
		Observe: observe,
		Traffic: sim.Traffic{Via: via, Ways: []string{wayESP}, ExcuseDrop: excuseDrop},
	}
}

func table[R kernel.Resident, K seam.Key[K], V any](name seam.TableName[K, V], load func(kernel.Machine) (R, error), open func(R) seam.Table[K, V]) sim.Table {
	return sim.NewTable(name, func(m kernel.Machine) (seam.Table[K, V], error) {
		resident, err := kernel.Load(m, load)
		if err != nil {
			return nil, err
		}
		return open(resident), nil
	})
}

func admitKey(_ sim.World, key *seam.Object) *seam.Object {
	spec := seam.Spec[ipsec.KeySpec](key)
	if spec.SPI == 0 {
		spec.SPI = 1
	}
	if spec.Secret == "" {
		spec.Secret = defaultSecret
	}
	return seam.WithSpec(key, spec)
}

// isNewKey is true of a key with no generation yet. It shares none with the key
// that it replaces, so unlike a rotation it breaks tunnels until all have heard.
func isNewKey(key *seam.Object, pod *sim.Pod) bool {
	return pod.Network == "" && len(seam.Status[ipsec.KeyStatus](key).Generations) == 0
}

func (o Options) boot(w sim.World, m kernel.Machine) (err error) {
	engine := xfrm.None
	if encrypted(w.Settings()) {
		if override, ok := o.Nodes[m.Name()]; ok {
			o.Engine = override
		}
		if engine, err = o.Resolve(); err != nil {
			return err
		}
	}
	node, err := kernel.Load(m, datapath.Load)
	if err != nil {
		return err
	}
	if err := node.SetIPsec(engine != xfrm.None); err != nil {
		return err
	}
	tables, err := kernel.Load(m, xfrm.Load)
	if err != nil {
		return err
	}
	return tables.Use(engine)
}
