/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* SRv6 ingress: End.DT46 for the uSIDs of this node. */
#pragma once

#include "extensions.h"
#include "router.h"
#include "sid.h"
#include "tenant.h"

static __always_inline void *find_sid_row(void *map, enum table table, const struct addr *sid, __u16 field)
{
	struct sid_key key __attribute__((aligned(8)));

	*(__u64 *)&key = sid->halves[0];
	key.field = field;
	trace_row(table, sid, field);
	return bpf_map_lookup_elem(map, &key);
}

/* RFC 6040, figure 4. Returns false if the packet must be dropped. */
static __always_inline bool merge_ecn(__u8 outer, __u8 *inner)
{
	if (*inner == ECN_NOT_ECT)
		return outer != ECN_CE;
	if (outer == ECN_CE || (outer == ECN_ECT1 && *inner != ECN_CE))
		*inner = outer;
	return true;
}

/* Removes all between the Ethernet header and offset. Returns 0 on success. */
static __always_inline int remove_outer(struct __sk_buff *skb, __u32 offset, bool inner_ipv6)
{
	/* A pod ignores an IPv4 packet unless skb->protocol says that it is one. Before
	 * Linux 6.3 only this helper sets that, and it removes the first bytes too. */
	if (!inner_ipv6) {
		if (bpf_skb_change_proto(skb, bpf_htons(ETH_P_IP), 0))
			return -1;
		offset -= sizeof(struct ipv6hdr) - sizeof(struct iphdr);
	}
	return bpf_skb_adjust_room(skb, ETH_HLEN - offset, BPF_ADJ_ROOM_MAC, BPF_F_ADJ_ROOM_FIXED_GSO);
}

/* Delivers the packet that starts at offset inside outer. */
GLOBAL outcome decapsulate(struct __sk_buff *skb, const struct packet *outer, __u32 offset, bool ipv6,
			   struct vrf *vrf)
{
	struct tenant_route route = {};
	struct tenant_query query;
	struct packet inner = {};
	outcome refusal;

	if (!outer || !vrf)
		return ACTION_DISCARD;
	read_packet(skb, offset, ipv6, &inner);
	if (outer->malformed || inner.malformed || offset + inner.length > ETH_HLEN + outer->length)
		return DROP(MALFORMED_INNER);
	if (!merge_ecn(outer->ecn, &inner.ecn))
		return DROP(ECN_VIOLATION);
	if (inner.ttl <= 1)
		return DROP(TTL_EXCEEDED);

	query = (struct tenant_query){ .dst = inner.dst, .tag = vrf->tag, .table = vrf->table };
	query.length = wire_length(skb, offset, &inner);
	route_inbound(vrf->tag, &inner, &query.dst);
	refusal = find_tenant_route(skb, &query, &route);
	if (refusal)
		return refusal;

	if (remove_outer(skb, offset, ipv6) || deliver_to_tenant(skb, &inner, &route))
		return ACTION_DISCARD;
	__sync_fetch_and_add(&vrf->packets, 1);
	__sync_fetch_and_add(&vrf->bytes, inner.length);
	return ACTION_DECAPSULATE;
}

/* Returns ACTION_NONE for a packet that is not for a local locator. */
GLOBAL outcome srv6_ingress(struct __sk_buff *skb, const struct packet *outer)
{
	struct chain chain = { .offset = FIRST_EXTENSION };
	const struct addr *sid;
	struct vrf *vrf;
	outcome refusal;
	__u64 tag;

	if (!outer || !outer->ipv6)
		return ACTION_NONE;
	sid = &outer->dst;
	if (!find_sid_row(&locator_table, TABLE_LOCATOR_TABLE, sid, sid_node(sid)))
		return ACTION_NONE;
	if (!find_sid_row(&function_table, TABLE_FUNCTION_TABLE, sid, sid_function(sid)))
		return DROP(UNKNOWN_FUNCTION);
	vrf = find_sid_row(&vrf_table, TABLE_VRF_TABLE, sid, sid_argument(sid));
	if (!vrf || sid_tail(sid))
		return DROP(UNKNOWN_ARGUMENT);
	tag = sid_tail(&outer->src);
	if (tag && tag != vrf->tag && same_block(&outer->src, sid))
		return DROP(WRONG_TENANT);

	chain.next_header = outer->protocol;
	if (!is_tunnelled(chain.next_header)) {
		refusal = follow_extensions(skb, outer, &chain);
		if (refusal)
			return answer_problem(skb, outer, &chain, refusal);
	}
	return decapsulate(skb, outer, chain.offset, chain.next_header == IPPROTO_IPV6, vrf);
}
