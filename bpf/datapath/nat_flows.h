/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Cached translations, and the SNAT ports that they hold. */
#pragma once

#include "nat_rules.h"

#define FLOW_IDLE_NS (60 * 1000000000ULL)

/* A flow as its pod sees it. An echo's identifier is its private port. */
struct flow_key {
	struct addr private, remote;
	__u32 port;
	__be16 private_number, remote_number;
	__u64 protocol;
};

/* One row serves both directions, so they expire together. */
struct flow {
	struct addr external;
	__u64 last_seen;
	__u32 epoch;
	enum nat_action action;
	__be16 external_number;
	bool inbound; /* the remote end opened it */
};

struct binding_key {
	struct addr external;
	__u32 protocol;
	__u32 number; /* in network byte order */
};

PINNED_MAP(flows, struct flow_key, struct flow);
/* A binding counts only while its flow is live and agrees with it. */
PINNED_MAP(bindings, struct binding_key, struct flow_key);

static __always_inline __u64 virtual_now(void)
{
	const struct probe_state *state = probe_state();

	return state ? state->now : 0;
}

static __always_inline struct flow *live_flow(const struct flow_key *key)
{
	struct flow *flow = bpf_map_lookup_elem(&flows, key);

	return flow && virtual_now() - flow->last_seen < FLOW_IDLE_NS ? flow : NULL;
}

static __always_inline bool same_flow(const struct flow_key *a, const struct flow_key *b)
{
	const __u64 *x = (const __u64 *)a, *y = (const __u64 *)b;
	__u64 difference = 0;

	for (__u32 i = 0; i < sizeof(*a) / sizeof(*x); i++)
		difference |= x[i] ^ y[i];
	return !difference;
}

/* Returns the key of the flow that a SNAT port is bound to, or NULL. */
static __always_inline const struct flow_key *find_binding(const struct binding_key *binding)
{
	const struct flow_key *owner = bpf_map_lookup_elem(&bindings, binding);
	const struct flow *flow = owner ? live_flow(owner) : NULL;

	if (flow && flow->action == NAT_SNAT && flow->external_number == binding->number &&
	    addr_equal(&flow->external, &binding->external))
		return owner;
	return NULL;
}

/* Removes a flow, live or not, with its binding. */
GLOBAL int end_flow(const struct flow_key *ended)
{
	const struct flow_key *key, *owner;
	struct binding_key binding;
	const struct flow *flow;

	if (!ended)
		return 0;
	key = ON_STACK(ended);
	flow = bpf_map_lookup_elem(&flows, key);
	if (!flow)
		return 0;
	binding = (struct binding_key){ flow->external, key->protocol, flow->external_number };
	owner = bpf_map_lookup_elem(&bindings, &binding);
	if (owner && same_flow(owner, key))
		bpf_map_delete_elem(&bindings, &binding);
	bpf_map_delete_elem(&flows, key);
	return 0;
}

/* Returns ACTION_NONE, or else a drop. */
GLOBAL outcome store_flow(const struct flow_key *key, const struct flow *flow)
{
	if (!key || !flow)
		return ACTION_DISCARD;
	return bpf_map_update_elem(&flows, ON_STACK(key), ON_STACK(flow), BPF_ANY) ? DROP(FLOW_TABLE_FULL) : ACTION_NONE;
}

/* Stores the flow with a SNAT port, unless that is taken. */
static __always_inline outcome try_binding(const struct flow_key *key, struct flow *flow, __u32 number)
{
	struct binding_key binding = { flow->external, key->protocol, bpf_htons(number) };

	if (find_binding(&binding))
		return DROP(SNAT_EXHAUSTED);
	bpf_map_delete_elem(&bindings, &binding);

	/* The flow comes first, or another CPU would take the binding for a dead one. */
	flow->external_number = binding.number;
	if (bpf_map_update_elem(&flows, key, flow, BPF_ANY))
		return DROP(FLOW_TABLE_FULL);
	if (!bpf_map_update_elem(&bindings, &binding, key, BPF_NOEXIST))
		return ACTION_NONE;
	bpf_map_delete_elem(&flows, key);
	return DROP(SNAT_EXHAUSTED);
}

struct port_search {
	struct flow_key key;
	struct flow flow;
	__u32 first, count, start;
	outcome result;
};

static long try_port(__u32 i, struct port_search *search)
{
	search->result = try_binding(&search->key, &search->flow, search->first + (search->start + i) % search->count);
	return search->result != DROP(SNAT_EXHAUSTED);
}

/* Stores the flow with any free port of a rule's range. */
GLOBAL outcome bind_flow(const struct flow_key *key, struct flow *flow, const struct nat_rule *rule, __u32 hash)
{
	struct port_search search = { .result = DROP(SNAT_EXHAUSTED) };

	if (!key || !flow || !rule)
		return ACTION_DISCARD;
	search.key = *key;
	search.flow = *flow;
	search.first = rule->first;
	search.count = rule->last - rule->first + 1;
	search.start = hash % search.count;
	bpf_loop(search.count, try_port, &search, 0);
	flow->external_number = search.flow.external_number;
	return search.result;
}
