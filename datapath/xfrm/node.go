// Package xfrm, which is not part of the API, is one node's ESP states and
// policies, as tables. Kernel XFRM stands behind them, or a user-space engine on
// kernels that lack ESP. Policies are the kernel's under both.
package xfrm

import (
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/internal/features"
	"github.com/netchurn/netchurn/kernel"
	"github.com/netchurn/netchurn/seam"
)

// Engine names what seals and opens packets.
type Engine string

// The engines. With None, the tables are empty and refuse rows.
const (
	None     Engine = ""
	Kernel   Engine = "kernel"
	Software Engine = "software"
)

// Resolve returns the engine that runs when e is asked for: for None, the kernel's
// if it has ESP. It fails for the kernel's where that lacks ESP.
func (e Engine) Resolve() (Engine, error) {
	if e == Software {
		return Software, nil
	}
	err := features.Check("esp")
	if e == None && err != nil {
		return Software, nil
	}
	return Kernel, err
}

var errOff = errors.New("IPsec is off")

// stateStore is an engine's states.
type stateStore interface {
	seam.Table[StateKey, State]
	takeSequence(StateKey) (uint32, error)
	flush() error
}

// Node is a machine's XFRM state. It costs nothing until Use names an engine.
type Node struct {
	// OnState, unless nil, is told of each state that has been put.
	OnState func(StateKey, State)

	machine kernel.Machine
	// states is nil with no engine.
	states   stateStore
	policies *policyStore
	software *software
}

// Load makes a Node with no engine. Call it through kernel.Load.
func Load(m kernel.Machine) (*Node, error) { return &Node{machine: m}, nil }

// Use empties the tables, and puts an engine behind them.
func (n *Node) Use(engine Engine) error {
	if err := n.Reset(); err != nil {
		return err
	}
	if err := n.use(engine); err != nil {
		return fmt.Errorf("use ESP engine %q: %w", engine, err)
	}
	return nil
}

func (n *Node) use(engine Engine) (err error) {
	n.states = nil
	if engine != None && n.policies == nil {
		if n.policies, err = openPolicies(n.machine); err != nil {
			return err
		}
	}
	if engine == Software && n.software == nil {
		if n.software, err = kernel.Load(n.machine, loadSoftware); err != nil {
			return err
		}
	}
	if n.software != nil {
		if err := n.software.enable(engine == Software); err != nil {
			return err
		}
	}
	switch engine {
	case None:
	case Kernel:
		n.states, n.policies.tunnels = newKernelStates(n.machine, n.policies.handle), nil
	case Software:
		n.states, n.policies.tunnels = n.software.states, n.software.tunnels
	default:
		return fmt.Errorf("want %s or %s", Kernel, Software)
	}
	return nil
}

// Reset implements kernel.Resident.
func (n *Node) Reset() error {
	if n.states == nil {
		return nil
	}
	return errors.Join(n.policies.flush(), n.states.flush())
}

// Close implements kernel.Resident.
func (n *Node) Close() error {
	if n.policies != nil {
		n.policies.handle.Close()
	}
	return nil
}

// TakeSequence uses up the next sequence number of an outbound state.
func (n *Node) TakeSequence(key StateKey) (uint32, error) {
	if n.states == nil {
		return 0, errOff
	}
	return n.states.takeSequence(key)
}

// States returns the table xfrm_states.
func (n *Node) States() seam.Table[StateKey, State] {
	return Noting(switched[StateKey, State]{n, func() seam.Table[StateKey, State] { return n.states }}, func(key StateKey, state State) {
		if n.OnState != nil {
			n.OnState(key, state)
		}
	})
}

// Noting returns a table of states that calls note after each Put that succeeds.
func Noting(states seam.Table[StateKey, State], note func(StateKey, State)) seam.Table[StateKey, State] {
	return noting{states, note}
}

type noting struct {
	seam.Table[StateKey, State]
	note func(StateKey, State)
}

func (n noting) Put(key StateKey, state State) error {
	err := n.Table.Put(key, state)
	if err == nil {
		n.note(key, state)
	}
	return err
}

// Policies returns the table xfrm_policies.
func (n *Node) Policies() seam.Table[PolicyKey, Policy] {
	return switched[PolicyKey, Policy]{n, func() seam.Table[PolicyKey, Policy] { return n.policies }}
}

// switched is a table of whichever engine is in use.
type switched[K seam.Key[K], V any] struct {
	node  *Node
	table func() seam.Table[K, V]
}

func (s switched[K, V]) Get(key K) (value V, err error) {
	if s.node.states == nil {
		return value, seam.ErrNotFound
	}
	return s.table().Get(key)
}

func (s switched[K, V]) Put(key K, value V) error {
	if s.node.states == nil {
		return errOff
	}
	return s.table().Put(key, value)
}

func (s switched[K, V]) Delete(key K) error {
	if s.node.states == nil {
		return nil
	}
	return s.table().Delete(key)
}

func (s switched[K, V]) List() ([]seam.Row[K, V], error) {
	if s.node.states == nil {
		return nil, nil
	}
	rows, err := s.table().List()
	seam.SortRows(rows)
	return rows, err
}
