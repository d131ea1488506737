package ipsec

import (
	"fmt"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/seam"
)

// renamed reports whether a node's machine goes by another name now. Such a node
// has the addresses of its successor, and no agent, so it is nobody's peer.
func renamed(node *seam.Object) bool { return seam.Status[NodeStatus](node).Renamed }

// asPeer returns nil for a node that is no peer.
func (a *agent) asPeer(node *seam.Object) *seam.Object {
	if renamed(node) || a.succeeds(node) {
		return nil
	}
	return node
}

// succeeds reports whether a node is an earlier one of the agent's own machine.
func (a *agent) succeeds(node *seam.Object) bool {
	own := a.cache.Get(a.node)
	machine := seam.Status[seam.NodeStatus](own).Machine
	return machine != 0 && seam.Status[seam.NodeStatus](node).Machine == machine && node.Created < own.Created
}

// markRenamed tells the peers of the machine's earlier nodes. The mark outlasts the
// successor, since a node that became a peer again would get its spent keys back.
func (a *agent) markRenamed() error {
	for _, earlier := range a.cache.List() {
		if renamed(earlier) || !a.succeeds(earlier) {
			continue
		}
		_, err := seam.Mutate(a.peers.process.Client(), seam.KindNode, earlier.Name, func(live *seam.Object) *seam.Object {
			if live.UID != earlier.UID || renamed(live) {
				return nil
			}
			return seam.WithStatus(live, NodeStatus{Renamed: true})
		})
		if notfound.Ignore(err) != nil {
			return fmt.Errorf("mark %s as renamed: %w", earlier.Ref(), err)
		}
	}
	return nil
}
