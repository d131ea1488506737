/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* SRv6 ingress: End.DT46 for the uSIDs of this node. */
#pragma once

#include "icmp.h"
#include "router.h"
#include "sid.h"
#include "tenant.h"

#define ROUTING_TYPE_SRH 4
#define INNER_OFFSET (ETH_HLEN + sizeof(struct ipv6hdr))

struct srh_start {
	__u8 next_header;
	__u8 length; /* in units of 8 bytes, after the first */
	__u8 type;
	__u8 segments_left;
};

static __always_inline void *find_sid_row(void *map, enum table table, const struct addr *sid, __u16 field)
{
	struct sid_key key __attribute__((aligned(8)));

	*(__u64 *)&key = sid->halves[0];
	key.field = field;
	trace_row(table, sid, field);
	return bpf_map_lookup_elem(map, &key);
}

/* Steps over an SRH, if there is one. Returns ACTION_NONE, or else a drop. */
static __always_inline outcome skip_srh(struct __sk_buff *skb, const struct packet *outer, __u32 *offset,
					__u8 *next_header)
{
	const __u32 pointer = sizeof(struct ipv6hdr) + offsetof(struct srh_start, segments_left);
	struct srh_start srh;

	if (outer->protocol != IPPROTO_ROUTING)
		return ACTION_NONE;
	if (bpf_skb_load_bytes(skb, INNER_OFFSET, &srh, sizeof(srh)))
		return DROP(MALFORMED_INNER);
	if (srh.type != ROUTING_TYPE_SRH)
		return DROP(UNEXPECTED_NEXT_HEADER);
	if (srh.segments_left) {
		if (send_icmpv6(skb, outer, ICMPV6_PARAMETER_PROBLEM, 0, pointer))
			return DROP(SEGMENTS_LEFT);
		return REJECT(SEGMENTS_LEFT);
	}
	*offset += (srh.length + 1) * 8;
	*next_header = srh.next_header;
	return ACTION_NONE;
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
	__u32 offset = INNER_OFFSET;
	const struct addr *sid;
	__u8 next_header;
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

	next_header = outer->protocol;
	refusal = skip_srh(skb, outer, &offset, &next_header);
	if (refusal)
		return refusal;
	if (next_header != IPPROTO_IPIP && next_header != IPPROTO_IPV6)
		return DROP(UNEXPECTED_NEXT_HEADER);
	return decapsulate(skb, outer, offset, next_header == IPPROTO_IPV6, vrf);
}
