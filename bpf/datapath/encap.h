/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* SRv6 egress: what a tenant's pod sends goes to a local pod or a remote SID. */
#pragma once

#include "icmp.h"
#include "tenant.h"

#define FLOW_LABEL_MASK 0xfffff

/* The inner TTL stays as it is: the far end takes the tenant network's one hop. */
GLOBAL outcome encapsulate(struct __sk_buff *skb, const struct packet *p, const struct addr *source,
			   const struct addr *sid)
{
	const __u64 flags = BPF_F_ADJ_ROOM_FIXED_GSO | BPF_F_ADJ_ROOM_ENCAP_L3_IPV6;
	const struct settings *node = get_settings();
	struct ipv6hdr *outer;
	struct ethhdr *eth;
	__u32 mtu, label;

	if (!p || !source || !sid || !node)
		return ACTION_DISCARD;
	mtu = uplink_mtu(skb, node) - sizeof(*outer);
	if (wire_length(skb, ETH_HLEN, p) > mtu)
		return reject_too_big(skb, p, mtu);
	/* A label of 0 would mean that there is none. */
	label = (flow_hash(skb, p) & FLOW_LABEL_MASK) ?: 1;

	if (bpf_skb_adjust_room(skb, sizeof(*outer), BPF_ADJ_ROOM_MAC, flags))
		return ACTION_DISCARD;
	eth = writable(skb, sizeof(*eth) + sizeof(*outer));
	if (!eth)
		return ACTION_DISCARD;
	__builtin_memcpy(eth, &node->to_gateway, sizeof(node->to_gateway));
	eth->h_proto = bpf_htons(ETH_P_IPV6);
	outer = (void *)(eth + 1);
	*(__be32 *)outer = bpf_htonl(6 << 28 | p->ecn << 20 | label);
	outer->payload_len = bpf_htons(p->length);
	outer->nexthdr = p->ipv6 ? IPPROTO_IPV6 : IPPROTO_IPIP;
	outer->hop_limit = DEFAULT_TTL;
	__builtin_memcpy(&outer->saddr, source->words, sizeof(outer->saddr));
	__builtin_memcpy(&outer->daddr, sid->words, sizeof(outer->daddr));

	trace_target(0, sid);
	bpf_redirect(node->uplink, 0);
	return ACTION_ENCAPSULATE;
}

/* Sends p to the pod that has the address next_hop in the sender's network. */
GLOBAL outcome tenant_forward(struct __sk_buff *skb, const struct packet *p, const struct attachment *from,
			      const struct addr *next_hop)
{
	struct tenant_route route = {};
	struct tenant_query query;
	struct remote_key key;
	const struct addr *sid;
	outcome local;

	if (!p || !from || !next_hop)
		return ACTION_DISCARD;
	query = (struct tenant_query){ .dst = *next_hop, .tag = from->tag, .table = from->table };
	query.length = wire_length(skb, ETH_HLEN, p);
	local = find_tenant_route(skb, &query, &route);
	if (local == DROP(TOO_BIG))
		return reject_too_big(skb, p, route.mtu);
	if (local == ACTION_NONE) {
		if (p->ttl <= 1)
			return DROP(TTL_EXCEEDED);
		return deliver_to_tenant(skb, p, &route) ? ACTION_DISCARD : ACTION_DELIVER;
	}

	key = (struct remote_key){ .ip = *next_hop, .tag = from->tag };
	sid = bpf_map_lookup_elem(&remote_sids, &key);
	trace_row(TABLE_REMOTE_SIDS, next_hop, from->tag);
	return sid ? encapsulate(skb, p, &from->source, sid) : DROP(NO_ROUTE);
}
