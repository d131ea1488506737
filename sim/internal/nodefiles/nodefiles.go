// Package nodefiles keeps each node's mount namespace for the length of a run, so
// that all the programs which systems start on a node see the same files.
package nodefiles

import (
	"context"
	"errors"
	"fmt"

	"github.com/netchurn/netchurn/internal/lab/spawn"
	"github.com/netchurn/netchurn/sim"
)

// Cancellable is a sim.World whose run can be interrupted. The programs on its
// nodes are killed when the context ends.
type Cancellable interface {
	Context() context.Context
}

// byNode is the state of a run.
type byNode map[sim.Node]*spawn.Files

func (all *byNode) Close() (err error) {
	for _, f := range *all {
		err = errors.Join(err, f.Close())
	}
	clear(*all)
	return err
}

// Of returns the node's files, for as long as it does not reboot.
func Of(w sim.World, node sim.Node) (*spawn.Files, error) {
	run, ok := w.(Cancellable)
	if !ok {
		return nil, fmt.Errorf("start a program on node/%s: a %T has no context to end it by", node.Name(), w)
	}
	all := sim.State[byNode](w)
	if *all == nil {
		*all = byNode{}
	}
	if (*all)[node] == nil {
		for old, f := range *all {
			if w.Node(old.Name()) != old {
				_ = f.Close() // Its machine is gone, so nothing is lost.
				delete(*all, old)
			}
		}
		(*all)[node] = spawn.NewFiles(run.Context())
	}
	if err := (*all)[node].Use(node.Machine()); err != nil {
		return nil, fmt.Errorf("give node/%s folders of its own: %w", node.Name(), err)
	}
	return (*all)[node], nil
}
