package usercni

import (
	"github.com/netchurn/netchurn/sim"
	"github.com/netchurn/netchurn/sim/internal/placeholder"
	"github.com/netchurn/netchurn/sim/internal/systems/plain"
	"github.com/netchurn/netchurn/sim/internal/world"
)

// sampleNode stands for every node when a file is read.
func sampleNode() placeholder.Values {
	ipv4, ipv6 := world.DefaultPodCIDRs(1)
	return placeholder.OfNode("a", 1, ipv4, ipv6)
}

func placeholdersOf(node sim.Node) placeholder.Values {
	ipv4, ipv6 := plain.PodCIDRs(node)
	return placeholder.OfNode(node.Name(), node.Number(), ipv4, ipv6)
}
