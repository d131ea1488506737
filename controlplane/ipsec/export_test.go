package ipsec

import "github.com/netchurn/netchurn/sim"

var CheckUniqueIDs = checkUniqueIDs

func CheckAllUniqueIDs(w sim.World) error {
	for _, node := range w.Nodes() {
		if err := uniqueIDsOn(node, holders(w)); err != nil && !node.Tampered() && w.CaughtUp("agent/"+node.Name()) {
			return err
		}
	}
	return nil
}
