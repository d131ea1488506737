/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* A VPC pod's port, and its first layer. Ports and gateways are known by numbers
 * that port_names explains; gateway 0 is no tag. */
#pragma once

#include "trace.h"

struct port {
	__u32 id;
	__u32 epoch;
	__u32 ifindex; /* 0 unless the link is attached to a tenant */
	struct link_name link;
};

PINNED_MAP(port_names, __u32, struct link_name);
PINNED_MAP(ports, __u32, struct port);

/* The attached ports, by ifindex and by tenant tag. Any one of a tenant's ports
 * will do, since they share their routes. A tenant with no route to an address
 * is left out, which spares its packets two searches of the trie. */
HASH_MAP(link_ports, __u32, __u32);
HASH_MAP(tenant_ports, __u64, __u32);

static __always_inline const struct port *port_of_link(__u32 ifindex)
{
	const __u32 *id = bpf_map_lookup_elem(&link_ports, &ifindex);

	return id ? bpf_map_lookup_elem(&ports, id) : NULL;
}

enum route_action {
	ROUTE_SUBNET = 1,
	ROUTE_ADDRESS,
	ROUTE_GATEWAY,
	ROUTE_DROP,
};

/* All that precedes the address is matched in full. */
struct route_key {
	__u32 bits;
	__u32 port;
	__u32 ipv6;
	__u32 custom;
	struct addr to;
};

struct route {
	struct addr via;
	__u64 hits;
	__u32 bits; /* the key's, which a lookup does not return */
	__u32 gateway;
	enum route_action action;
};

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, 1 << 20);
	__type(key, struct route_key);
	__type(value, struct route);
} router SEC(".maps");

/* The longest prefix wins, and a custom route wins a tie. */
static __always_inline struct route *find_route(__u32 port, const struct packet *p)
{
	struct route_key key = { .bits = 8 * (sizeof(key) - sizeof(key.bits)), .port = port };
	struct route *system, *custom;

	key.ipv6 = p->ipv6;
	key.to = p->dst;
	system = bpf_map_lookup_elem(&router, &key);
	key.custom = true;
	custom = bpf_map_lookup_elem(&router, &key);
	if (!custom)
		return system;
	return system && system->bits > custom->bits ? system : custom;
}

/* Copies the route of an outbound packet to found. Returns ACTION_NONE, or else a drop. */
GLOBAL outcome route_outbound(const struct port *port, const struct packet *p, struct route *found)
{
	struct route *route;

	if (!port || !p || !found)
		return ACTION_DISCARD;
	route = find_route(port->id, p);
	trace_row(TABLE_ROUTER, NULL, 0);
	if (!route)
		return DROP(NO_ROUTE);
	__sync_fetch_and_add(&route->hits, 1);
	*found = *route;
	return route->action == ROUTE_DROP ? DROP(ROUTER_DROP) : ACTION_NONE;
}

/* A SID names only a tenant, so the node that decapsulates a packet has to work
 * out again which pod a route sent it to. */
GLOBAL int route_inbound(__u64 tag, const struct packet *p, struct addr *next_hop)
{
	const __u32 *port = bpf_map_lookup_elem(&tenant_ports, &tag);
	const struct route *route;

	if (!port || !p || !next_hop)
		return 0;
	route = find_route(*port, p);
	if (route && route->action == ROUTE_ADDRESS)
		*next_hop = route->via;
	return 0;
}
