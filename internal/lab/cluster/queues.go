package cluster

import (
	"slices"

	"github.com/vishvananda/netlink"
)

// queues returns the qdiscs that can hold a packet back, such as a plugin's rate limit.
func (n *namespace) queues() ([]netlink.Qdisc, error) {
	all, err := dump(n, "qdiscs", func(h *netlink.Handle) ([]netlink.Qdisc, error) { return h.QdiscList(nil) })
	return slices.DeleteFunc(all, func(q netlink.Qdisc) bool {
		stats := q.Attrs().Statistics
		return q.Type() == "noqueue" || q.Attrs().Parent == netlink.HANDLE_INGRESS || stats == nil || stats.Queue == nil
	}), err
}

// watchQueues has Queued look at the namespace for as long as it has a queue.
func (n *namespace) watchQueues() error {
	queues, err := n.queues()
	if len(queues) == 0 {
		delete(n.cluster.throttled, n)
	} else {
		n.cluster.throttled[n] = timesThrottled(queues)
	}
	return err
}

func timesThrottled(queues []netlink.Qdisc) (times uint32) {
	for _, q := range queues {
		times += q.Attrs().Statistics.Queue.Overlimits
	}
	return times
}

// Queued reports whether a qdisc holds a packet back, or has done so since the last
// call. In the second case a timer has released it, and it may still be on its way.
func (c *Cluster) Queued() (queued bool, err error) {
	for n, before := range c.throttled {
		queues, err := n.queues()
		if err != nil {
			return false, err
		}
		c.throttled[n] = timesThrottled(queues)
		queued = queued || c.throttled[n] != before ||
			slices.ContainsFunc(queues, func(q netlink.Qdisc) bool { return q.Attrs().Statistics.Queue.Qlen > 0 })
	}
	return queued, nil
}
