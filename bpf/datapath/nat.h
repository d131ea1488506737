/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* A port's two layers put together: cached flows, then the router, then the NAT. */
#pragma once

#include "icmp.h"
#include "nat_flows.h"
#include "nat_rewrite.h"
#include "router.h"
#include "tenant.h"

/* A packet and the flow that it belongs to, or would start. */
struct translation {
	struct flow_key key;
	struct flow flow;
	struct transport transport;
	bool live; /* flow is a copy of the key's row */
};

/* Sends an outbound flow through the NAT rules. An address or a SNAT port that it
 * has stays, as long as the rules could choose it again. */
GLOBAL outcome choose_external(struct translation *t, __u32 gateway, __u32 epoch, __u32 hash)
{
	struct nat_rule *rule = NULL;
	struct nat_set *set;
	bool bound;

	if (!t)
		return ACTION_DISCARD;
	set = outbound_rules(t->key.port, gateway, addr_is_ipv4(&t->key.private) ? 4 : 6);
	trace_row(TABLE_NAT, NULL, 0);
	if (!set)
		return no_nat_rule(t->key.port);
	if (t->live)
		rule = rule_at(set, index_of_rule(set, set->best, &t->flow.external, t->flow.external_number));
	bound = rule && rule->action == NAT_SNAT && t->flow.action == NAT_SNAT;
	if (!rule)
		rule = rule_at(set, hash % set->best);
	if (!rule)
		return ACTION_DISCARD;
	__sync_fetch_and_add(&rule->hits, 1);

	t->flow.external = rule->address;
	t->flow.action = rule->action;
	t->flow.epoch = epoch;
	t->flow.last_seen = virtual_now();
	t->flow.inbound = false;
	if (!bound) {
		end_flow(&t->key);
		if (rule->action == NAT_SNAT)
			return bind_flow(&t->key, &t->flow, rule, hash);
		t->flow.external_number = t->key.private_number;
	}
	return store_flow(&t->key, &t->flow);
}

/* Reports whether a port still has the address that a flow came in on. */
GLOBAL int still_holds(__u32 port, const struct flow *flow)
{
	struct nat_set *set = flow ? inbound_rules(&flow->external) : NULL;

	return set && set->rules[0].port == port && set->rules[0].action != NAT_SNAT;
}

/* Fills t in for an outbound packet, and reports whether its flow needs no rule. */
GLOBAL int find_cached(struct __sk_buff *skb, const struct packet *p, const struct port *port,
		       struct translation *t)
{
	struct flow *flow;

	if (!p || !port || !t)
		return false;
	read_transport(skb, p, false, &t->transport);
	if (!t->transport.known)
		return false;
	t->key = (struct flow_key){ p->src, p->dst, port->id, t->transport.near, t->transport.far, p->protocol };
	flow = live_flow(ON_STACK(&t->key));
	if (!flow || (flow->inbound && t->transport.opens))
		return false;
	if (flow->inbound && flow->epoch != port->epoch && still_holds(port->id, flow))
		flow->epoch = port->epoch;
	t->flow = *flow;
	t->live = true;
	if (flow->epoch != port->epoch)
		return false;
	flow->last_seen = virtual_now();
	return true;
}

GLOBAL outcome send_outbound(struct __sk_buff *skb, const struct packet *p, const struct translation *t)
{
	const struct settings *node = get_settings();
	struct rewrite to = {};
	__u32 mtu;

	if (!p || !t || !node)
		return ACTION_DISCARD;
	if (p->ttl <= 1)
		return DROP(TTL_EXCEEDED);
	mtu = uplink_mtu(skb, node);
	if (wire_length(skb, ETH_HLEN, p) > mtu)
		return reject_too_big(skb, p, mtu);
	to.address = t->flow.external;
	to.number = t->flow.external_number;
	if (rewrite_end(skb, p, &t->transport, &to) || take_hop(skb, p, &node->to_gateway))
		return ACTION_DISCARD;
	trace_target(0, &to.address);
	bpf_redirect(node->uplink, 0);
	return ACTION_TRANSLATE_OUT;
}

/* Returns ACTION_NONE for a packet that stays in its VPC, bound for next_hop. */
GLOBAL outcome port_egress(struct __sk_buff *skb, const struct packet *p, struct addr *next_hop)
{
	const struct port *port = port_of_link(skb->ifindex);
	struct translation t = {};
	struct route route = {};
	outcome refusal;

	if (!port || !p || !next_hop)
		return ACTION_NONE;
	trace_row(TABLE_PORTS, NULL, port->id);
	if (!find_cached(skb, p, port, &t)) {
		refusal = route_outbound(port, p, &route);
		if (route.action == ROUTE_ADDRESS)
			*next_hop = route.via;
		if (route.action != ROUTE_GATEWAY)
			return refusal;
		if (!t.transport.known)
			return DROP(NAT_UNSUPPORTED);
		refusal = choose_external(&t, route.gateway, port->epoch, flow_hash(skb, p));
		if (refusal)
			return refusal;
	}
	return send_outbound(skb, p, &t);
}

/* Finds the key of the flow that holds the SNAT port which p is for. */
GLOBAL int find_bound(const struct packet *p, __u32 port, struct translation *t)
{
	const struct flow_key *owner;

	if (!p || !t)
		return false;
	owner = find_binding(&(struct binding_key){ p->dst, p->protocol, t->transport.near });
	if (!owner)
		return false;
	t->key = *owner;
	return t->key.port == port && addr_equal(&t->key.remote, &p->src) && t->key.remote_number == t->transport.far;
}

/* Keeps an inbound packet's flow alive, or starts one that sends replies back by
 * the same address. */
GLOBAL outcome note_inbound(const struct packet *p, struct translation *t, struct nat_rule *rule, __u32 epoch)
{
	struct flow *flow;

	if (!p || !t || !rule)
		return ACTION_DISCARD;
	flow = live_flow(ON_STACK(&t->key));
	if (flow && (rule->action == NAT_SNAT ||
		     (flow->action != NAT_SNAT && addr_equal(&flow->external, &p->dst) && !t->transport.opens))) {
		flow->last_seen = virtual_now();
		return ACTION_NONE;
	}
	end_flow(&t->key);
	t->flow.external = p->dst;
	t->flow.external_number = t->transport.near;
	t->flow.action = rule->action;
	t->flow.epoch = epoch;
	t->flow.last_seen = virtual_now();
	t->flow.inbound = true;
	return store_flow(&t->key, &t->flow);
}

GLOBAL outcome send_inbound(struct __sk_buff *skb, const struct packet *p, const struct translation *t,
			    const struct attachment *pod, __u32 ifindex)
{
	struct rewrite to = { .inbound = true };
	struct tenant_route route = {};
	struct tenant_query query;
	outcome refusal;

	if (!p || !t || !pod)
		return ACTION_DISCARD;
	if (p->ttl <= 1)
		return DROP(TTL_EXCEEDED);
	query = (struct tenant_query){ .dst = t->key.private, .tag = pod->tag, .table = pod->table };
	query.length = wire_length(skb, ETH_HLEN, p);
	refusal = find_tenant_route(skb, &query, &route);
	if (refusal == DROP(TOO_BIG))
		return reject_too_big(skb, p, route.mtu);
	/* The private address may have passed to another pod already. */
	if (refusal || route.ifindex != ifindex)
		return DROP(NO_ROUTE);
	to.address = t->key.private;
	to.number = t->key.private_number;
	if (rewrite_end(skb, p, &t->transport, &to) || deliver_to_tenant(skb, p, &route))
		return ACTION_DISCARD;
	return ACTION_TRANSLATE_IN;
}

/* Takes in a packet that an inbound rule covers. */
GLOBAL outcome port_ingress(struct __sk_buff *skb, const struct packet *p, struct translation *t,
			    struct nat_rule *rule)
{
	const struct attachment *pod;
	const struct port *port;

	if (!p || !t || !rule)
		return ACTION_DISCARD;
	__sync_fetch_and_add(&rule->hits, 1);
	trace_row(TABLE_PORTS, NULL, rule->port);
	port = bpf_map_lookup_elem(&ports, ON_STACK(&rule->port));
	pod = port ? bpf_map_lookup_elem(&attachments, &port->ifindex) : NULL;
	if (!pod)
		return DROP(NO_ROUTE);

	if (rule->action != NAT_SNAT)
		t->key = (struct flow_key){ p->ipv6 ? pod->ipv6 : pod->ipv4, p->src, rule->port,
					    t->transport.near, t->transport.far, p->protocol };
	else if (!find_bound(p, rule->port, t))
		return DROP(NO_NAT_FLOW);
	if (!(t->key.private.halves[0] | t->key.private.halves[1]))
		return DROP(NO_ROUTE);
	return note_inbound(p, t, rule, port->epoch) ?: send_inbound(skb, p, t, pod, port->ifindex);
}

/* Returns ACTION_NONE for a packet that is not for an external address of this node. */
GLOBAL outcome nat_ingress(struct __sk_buff *skb, const struct packet *p)
{
	struct nat_set *set = p ? inbound_rules(&p->dst) : NULL;
	struct translation t = {};
	struct nat_rule *rule;

	if (!set)
		return ACTION_NONE;
	trace_row(TABLE_NAT, NULL, 0);
	if (p->malformed)
		return DROP(MALFORMED_INNER);
	read_transport(skb, p, true, &t.transport);
	if (!t.transport.known)
		return DROP(NAT_UNSUPPORTED);
	rule = rule_at(set, index_of_rule(set, set->count, &p->dst, t.transport.near));
	return rule ? port_ingress(skb, p, &t, rule) : DROP(NO_NAT_FLOW);
}
