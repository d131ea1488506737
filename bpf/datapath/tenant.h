/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Finds the local link for an address in a tenant's network, and delivers there. */
#pragma once

#include "fib.h"
#include "trace.h"

struct tenant_query {
	struct addr dst;
	__u64 tag;
	__u32 table;
	__u32 length; /* on the wire */
};

struct tenant_route {
	struct macs macs;
	__u32 ifindex;
	__u32 mtu; /* set only when the packet is too big */
	bool tap;
};

/* Returns ACTION_NONE with the route filled in, or else a drop. */
GLOBAL outcome find_tenant_route(struct __sk_buff *skb, const struct tenant_query *query,
				 struct tenant_route *route)
{
	const struct attachment *to;
	struct bpf_fib_lookup fib;
	long found;

	if (!query || !route)
		return ACTION_DISCARD;
	fib_query(&fib, skb, &query->dst);
	fib.tbid = query->table;
	fib.tot_len = query->length;
	found = bpf_fib_lookup(skb, &fib, sizeof(fib), BPF_FIB_LOOKUP_DIRECT | BPF_FIB_LOOKUP_TBID);
	trace_row(TABLE_ROUTES, &query->dst, query->table);
	if (found == BPF_FIB_LKUP_RET_FRAG_NEEDED) {
		route->mtu = fib.mtu_result;
		return DROP(TOO_BIG);
	}
	if (found == BPF_FIB_LKUP_RET_NO_NEIGH)
		trace_row(TABLE_NEIGHBORS, &query->dst, fib.ifindex);
	if (found != BPF_FIB_LKUP_RET_SUCCESS)
		return DROP(NO_ROUTE);

	/* A route alone is not trusted to stay inside the tenant. */
	to = bpf_map_lookup_elem(&attachments, &fib.ifindex);
	trace_row(TABLE_VRF_LINKS, NULL, fib.ifindex);
	if (!to || to->tag != query->tag)
		return DROP(NO_ROUTE);
	__builtin_memcpy(route->macs.dst, fib.dmac, ETH_ALEN);
	__builtin_memcpy(route->macs.src, fib.smac, ETH_ALEN);
	route->ifindex = fib.ifindex;
	route->tap = to->tap;
	return ACTION_NONE;
}

/* p is the outermost header. Returns 0 on success. */
static __always_inline int deliver_to_tenant(struct __sk_buff *skb, const struct packet *p,
					     const struct tenant_route *route)
{
	const struct settings *node = get_settings();

	if (!node || take_hop(skb, p, &route->macs))
		return -1;
	trace_target(route->ifindex, NULL);
	if (route->tap || node->pod_xdp)
		bpf_redirect(route->ifindex, 0);
	else
		bpf_redirect_peer(route->ifindex, 0);
	return 0;
}
