//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* End.DT6 for the SIDs in a map: it takes off the outer header and any SRH, and leaves
 * the inner packet for the kernel to route. It uses nothing of netchurn's. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>
#include <linux/seg6.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

enum reason { UNKNOWN_SID, TRUNCATED, SEGMENTS_LEFT, NOT_IPV6, WRONG_TENANT, NO_ROOM, REASONS };

/* The first 64 bits of the addresses that a SID may deliver to. */
struct tenant {
	__u8 prefix[8];
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 1024);
	__type(key, struct in6_addr);
	__type(value, struct tenant);
} sids SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, REASONS);
	__type(key, enum reason);
	__type(value, __u64);
} drops SEC(".maps");

static __always_inline int drop(enum reason reason)
{
	__u64 *count = bpf_map_lookup_elem(&drops, &reason);

	if (count)
		++*count;
	return TC_ACT_SHOT;
}

/* Every IPv6 packet on the link is taken to be for a SID. */
SEC("tc")
int decap(struct __sk_buff *skb)
{
	__u32 inner_at = ETH_HLEN + sizeof(struct ipv6hdr);
	struct ipv6hdr outer, inner;
	const struct tenant *tenant;
	struct ipv6_sr_hdr srh;

	if (skb->protocol != bpf_htons(ETH_P_IPV6))
		return TC_ACT_OK;
	if (bpf_skb_load_bytes(skb, ETH_HLEN, &outer, sizeof(outer)))
		return drop(TRUNCATED);
	tenant = bpf_map_lookup_elem(&sids, &outer.daddr);
	if (!tenant)
		return drop(UNKNOWN_SID);
	if (outer.nexthdr == IPPROTO_ROUTING) {
		if (bpf_skb_load_bytes(skb, inner_at, &srh, sizeof(srh)))
			return drop(TRUNCATED);
		if (srh.segments_left)
			return drop(SEGMENTS_LEFT);
		outer.nexthdr = srh.nexthdr;
		inner_at += (srh.hdrlen + 1) * 8;
	}
	if (outer.nexthdr != IPPROTO_IPV6)
		return drop(NOT_IPV6);
	if (bpf_skb_load_bytes(skb, inner_at, &inner, sizeof(inner)))
		return drop(TRUNCATED);
	for (int i = 0; i < sizeof(tenant->prefix); i++)
		if (inner.daddr.in6_u.u6_addr8[i] != tenant->prefix[i])
			return drop(WRONG_TENANT);
	if (bpf_skb_adjust_room(skb, ETH_HLEN - inner_at, BPF_ADJ_ROOM_MAC, 0))
		return drop(NO_ROOM);
	return TC_ACT_OK;
}
