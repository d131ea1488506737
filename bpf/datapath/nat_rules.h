/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The rules of the NAT layer. */
#pragma once

#include "trace.h"

#define MAX_NAT_RULES 64

/* An action's value is its priority, lowest first. */
enum nat_action {
	NAT_FLOATING = 5,
	NAT_EPHEMERAL = 10,
	NAT_SNAT = 100,
	NAT_DROP = 255,
};

struct nat_rule {
	struct addr address;
	__u64 hits;
	__u32 port;
	__u16 first, last; /* all ports, unless the action is SNAT */
	enum nat_action action;
};

/* Inbound rules are found by address alone, outbound ones by all the rest, and a
 * port's last rule by port alone. */
struct nat_key {
	struct addr address;
	__u32 port;
	__u32 gateway;
	__u64 family; /* 4 or 6 */
};

/* The rules of one key, by priority. */
struct nat_set {
	__u32 count;
	__u32 best; /* how many share the first one's priority */
	struct nat_rule rules[MAX_NAT_RULES];
};

PINNED_MAP(nat_rules, struct nat_key, struct nat_set);

static __always_inline struct nat_rule *rule_at(struct nat_set *set, __u64 index)
{
	if (index >= MAX_NAT_RULES)
		return NULL;
	/* The mask is for the verifier, and the barrier keeps the compiler from dropping it. */
	barrier_var(index);
	return &set->rules[index & (MAX_NAT_RULES - 1)];
}

struct rule_search {
	struct nat_set *set;
	const struct addr *address;
	__u32 number;
	__u32 found;
};

GLOBAL int rule_covers(struct nat_set *set, __u32 index, const struct addr *address, __u32 number)
{
	const struct nat_rule *rule = set ? rule_at(set, index) : NULL;

	return rule && address && addr_equal(&rule->address, address) && rule->first <= number &&
	       number <= rule->last;
}

static long try_rule(__u32 index, struct rule_search *search)
{
	if (!rule_covers(search->set, index, search->address, search->number))
		return 0;
	search->found = index;
	return 1;
}

/* Returns the first of count rules that covers an external address and port
 * number, or MAX_NAT_RULES. */
GLOBAL int index_of_rule(struct nat_set *set, __u32 count, const struct addr *address, __be16 number)
{
	struct rule_search search = { set, address, bpf_ntohs(number), MAX_NAT_RULES };

	bpf_loop(count, try_rule, &search, 0);
	return search.found;
}

static __always_inline struct nat_set *inbound_rules(const struct addr *address)
{
	struct nat_key key = { .address = *address };

	return bpf_map_lookup_elem(&nat_rules, &key);
}

/* Only an equal tag matches: untagged is not a wildcard. */
static __always_inline struct nat_set *outbound_rules(__u32 port, __u32 gateway, __u32 family)
{
	struct nat_key key = { .port = port, .gateway = gateway, .family = family };

	return bpf_map_lookup_elem(&nat_rules, &key);
}

GLOBAL outcome no_nat_rule(__u32 port)
{
	struct nat_set *last = outbound_rules(port, 0, 0);

	if (last)
		__sync_fetch_and_add(&last->rules[0].hits, 1);
	return DROP(NO_NAT_RULE);
}
