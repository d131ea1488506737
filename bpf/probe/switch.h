/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The underlay as an Ethernet switch: it learns MACs, and floods what it cannot place. */
#pragma once

#include "underlay.h"

/* An uplink's MAC is 02:00 and the ifindex of its port. The gateway's has zero
 * in that place. */
struct mac {
	__be16 prefix;
	__be32 port;
} __attribute__((packed));

struct macs {
	struct mac to, from;
};

#define MAC_PREFIX bpf_htons(0x0200)
#define MAC_GROUP_BIT bpf_htons(0x0100)

/* The port on which each MAC, other than an uplink's, last sent. No entry ages. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 14);
	__type(key, __u8[ETH_ALEN]);
	__type(value, __u32);
} stations SEC(".maps");

/* The machines' ports, oldest first, and then a zero. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_PORTS);
	__type(key, __u32);
	__type(value, __u32);
} members SEC(".maps");

/* Reports an MLDv2 report, which a link sends by a random timer. */
static __always_inline int is_mld_report(const struct mac *to)
{
	return to->prefix == 0x3333 && to->port == bpf_htonl(0x16);
}

static __always_inline void learn(const struct mac *from, __u32 port)
{
	__u32 *known;

	if (from->prefix & MAC_GROUP_BIT || (from->prefix == MAC_PREFIX && from->port == bpf_htonl(port)))
		return;
	known = bpf_map_lookup_elem(&stations, from);
	if (!known || *known != port)
		bpf_map_update_elem(&stations, from, &port, BPF_ANY);
}

/* Returns the port that a MAC is behind, or zero. */
static __always_inline __u32 locate(const struct mac *mac)
{
	__u32 *learnt;

	if (mac->prefix == MAC_PREFIX && port_at(bpf_ntohl(mac->port)))
		return bpf_ntohl(mac->port);
	learnt = bpf_map_lookup_elem(&stations, mac);
	return learnt ? *learnt : 0;
}

struct flooding {
	struct __sk_buff *skb;
	__u32 in;
};

static long copy_to_member(__u32 index, struct flooding *flooding)
{
	__u32 *port = bpf_map_lookup_elem(&members, &index);

	if (!port || !*port)
		return 1;
	if (*port != flooding->in)
		bpf_clone_redirect(flooding->skb, *port, 0);
	return 0;
}

/* Each copy passes its port's egress program, which applies cuts and the MTU. */
static __always_inline int flood(struct __sk_buff *skb)
{
	struct flooding flooding = {skb, skb->ifindex};

	record(skb, SEEN_FLOODED);
	bpf_loop(MAX_PORTS, copy_to_member, &flooding, 0);
	return TC_ACT_STOLEN;
}

static __always_inline int pass_gateway(struct __sk_buff *skb)
{
	__u32 port = route(skb);
	struct macs macs = {{MAC_PREFIX, bpf_htonl(port)}, {MAC_PREFIX, 0}};

	if (!port_at(port) || bpf_skb_store_bytes(skb, 0, &macs, sizeof(macs), 0))
		return drop(skb, SEEN_NO_ROUTE);
	return bpf_redirect(port, 0);
}

static __always_inline int switch_frame(struct __sk_buff *skb)
{
	struct macs macs;
	__u32 port;

	/* Reports end here, as at a switch that snoops, so that no machine's counters vary with them. */
	if (bpf_skb_load_bytes(skb, 0, &macs, sizeof(macs)) || is_mld_report(&macs.to))
		return drop(skb, SEEN_NO_ROUTE);
	learn(&macs.from, skb->ifindex);
	if (macs.to.prefix == MAC_PREFIX && !macs.to.port)
		return pass_gateway(skb);
	port = locate(&macs.to);
	if (!port)
		return flood(skb);
	/* A switch sends nothing back. With ARP off, a next hop that is nobody's
	 * resolves to the sender itself, and so ends here. */
	if (port == skb->ifindex)
		return drop(skb, SEEN_NO_ROUTE);
	return bpf_redirect(port, 0);
}
