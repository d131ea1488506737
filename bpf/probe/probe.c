//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The cluster's own programs: the underlay, and what watches a probe. */
#include <linux/if_packet.h>

#include "probe_freed.h"
#include "switch.h"

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* These put the types into the object's BTF, for bpf2go. */
const enum probe_kind *unused_kind;
const struct freed_event *unused_freed;

SEC("tc")
int observe_sent(struct __sk_buff *skb)
{
	record(skb, SEEN_SENT);
	return TC_ACT_UNSPEC;
}

SEC("tc")
int observe_received(struct __sk_buff *skb)
{
	record(skb, SEEN_RECEIVED);
	return TC_ACT_UNSPEC;
}

/* The filter of a packet socket, which keeps nothing for the socket to read. */
SEC("socket")
int observe_by_socket(struct __sk_buff *skb)
{
	record_by_device(skb, skb->pkt_type == PACKET_OUTGOING ? SEEN_SENT : SEEN_RECEIVED);
	return 0;
}

/* A link with neighbour discovery reports its multicast groups, by a random
 * timer. A veth needs no such report, and a user's counters would vary with it. */
SEC("tc")
int discard_mld(struct __sk_buff *skb)
{
	struct mac to;

	if (bpf_skb_load_bytes(skb, 0, &to, sizeof(to)))
		return TC_ACT_UNSPEC;
	return is_mld_report(&to) ? TC_ACT_STOLEN : TC_ACT_UNSPEC;
}

SEC("tc")
int port_ingress(struct __sk_buff *skb)
{
	struct port *port = port_at(skb->ifindex);

	if (!port)
		return TC_ACT_STOLEN;
	record(skb, SEEN_SENT);
	if (port->cut)
		return drop(skb, SEEN_LINK_CUT);
	if (exceeds_mtu(skb, port))
		return drop(skb, SEEN_LINK_MTU);
	if (looping())
		return drop(skb, SEEN_LOOP);
	return switch_frame(skb);
}

SEC("tc")
int port_egress(struct __sk_buff *skb)
{
	struct port *port = port_at(skb->ifindex);

	if (!port)
		return TC_ACT_STOLEN;
	if (port->cut || partitioned(skb->ingress_ifindex, skb->ifindex))
		return drop(skb, SEEN_LINK_CUT);
	if (exceeds_mtu(skb, port))
		return drop(skb, SEEN_LINK_MTU);
	record(skb, SEEN_RECEIVED);
	return TC_ACT_OK;
}

/* The tracepoint's arguments are the packet, the caller and the reason. */
SEC("tp_btf/kfree_skb")
int observe_freed(__u64 *args)
{
	record_freed((struct sk_buff *)args[0], PROBE_FREED, args[2]);
	return 0;
}

/* Only a packet that was for this host counts. The kernel also consumes one that it has copied. */
SEC("tp_btf/consume_skb")
int observe_consumed(__u64 *args)
{
	const struct probe_state *state = probe_state();
	struct sk_buff *skb = (struct sk_buff *)args[0];

	if (state && state->crafted && BPF_CORE_READ(skb, dev) && is_taken_in(skb))
		record_freed(skb, PROBE_CONSUMED, 0);
	return 0;
}
