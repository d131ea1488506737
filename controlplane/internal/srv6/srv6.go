// Package srv6 is the control plane of the tenant networks. The operator gives
// out tenant tags and addresses, the CNI plugin attaches pods, and the agent
// keeps its node's tables true.
package srv6

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/netchurn/netchurn/controlplane/internal/notfound"
	"github.com/netchurn/netchurn/controlplane/internal/srv6/api"
	"github.com/netchurn/netchurn/seam"
)

// The mistakes that can be switched back on.
const (
	BugCollisionUnchecked    = "usid-collision-unchecked"
	BugCollisionFatal        = "usid-collision-fatal"
	BugRollbackUnguarded     = "usid-rollback-unguarded"
	BugLegacyArgument        = "usid-legacy-argument"
	BugNodeIDWraps           = "usid-node-id-wraps"
	BugStaleSeg6Route        = "usid-stale-seg6-route"
	BugLocatorNeverCollected = "usid-locator-never-collected"
	BugTenantTagUnchecked    = "usid-tenant-tag-unchecked"
)

// FirstTable is the lowest routing table that a VPC can have.
const FirstTable = 1001

// Config is what an agent is told at start.
type Config struct {
	Block netip.Prefix
	// Arguments is the highest argument that ADD hands out.
	Arguments int
}

// remove deletes an object as it was read. One that has gone already is no error.
func remove(c seam.Client, o *seam.Object) error {
	if o.Terminating {
		return nil
	}
	return notfound.Ignore(c.Delete(o))
}

func onNode(node string) map[string]string { return map[string]string{api.LabelNode: node} }

func vpcOf(pod *seam.Object) string { return seam.Spec[api.PodSpec](pod).VPC }

func sandboxOf(pod *seam.Object) string { return seam.Status[seam.PodStatus](pod).Sandbox }

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
