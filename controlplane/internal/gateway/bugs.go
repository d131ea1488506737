// Package gateway is the control plane of the VPC router and NAT: an operator
// that publishes route sets and gateway maps, and an agent that turns them into
// the rules of its node's ports.
package gateway

// The mistakes that can be switched back on.
const (
	BugRouterUntagged = "gateway-router-untagged"
	BugNATUntagged    = "gateway-nat-untagged"
	BugBlindResync    = "gateway-blind-resync"
)
