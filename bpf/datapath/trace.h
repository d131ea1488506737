/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Tells the prober what a program did with a packet, while a probe is armed. */
#pragma once

#include <linux/pkt_cls.h>

#include "maps.h"
#include "outcome.h"
#include "../probe/probe.h"

#define MAX_ROWS 12

/* Go takes the names of points and tables from these two. */
enum point {
	POINT_FROM_POD,
	POINT_FROM_UPLINK,
	POINT_FROM_DECRYPT,
	POINT_TO_UPLINK,
};

enum table {
	TABLE_LOCAL_PODS,
	TABLE_ENDPOINTS,
	TABLE_NODE_IDS,
	TABLE_ENCRYPT_KEYS,
	TABLE_LOCATOR_TABLE,
	TABLE_FUNCTION_TABLE,
	TABLE_VRF_TABLE,
	TABLE_VRF_LINKS,
	TABLE_REMOTE_SIDS,
	TABLE_ROUTES,
	TABLE_NEIGHBORS,
	TABLE_PORTS,
	TABLE_ROUTER,
	TABLE_NAT,
};

/* Each table's key is some of an address and a number: see report.go. */
struct row_ref {
	struct addr addr;
	__u64 number;
	enum table table;
};

struct report {
	enum point point;
	enum action action;
	enum drop_reason reason;
	__u32 mark;
	struct addr next_hop;
	__u32 ifindex;
	__u32 row_count;
	struct row_ref rows[MAX_ROWS];
};

struct report_event {
	struct probe_header header;
	struct report report;
};

/* The report in the making. Programs do not nest, so one per CPU is enough. */
struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct report_event);
} drafts SEC(".maps");

static __always_inline bool armed(void)
{
	const struct probe_state *state = probe_state();

	return state && state->armed;
}

/* Returns NULL unless a probe is armed. */
static __always_inline struct report_event *draft(void)
{
	__u32 zero = 0;

	return armed() ? bpf_map_lookup_elem(&drafts, &zero) : NULL;
}

GLOBAL int append_row(enum table table, const struct addr *addr, __u64 number)
{
	struct report_event *event = draft();
	struct row_ref *row;
	__u64 count;

	if (!event)
		return 0;
	count = event->report.row_count;
	if (count >= MAX_ROWS)
		return 0;
	row = &event->report.rows[count];
	row->table = table;
	row->number = number;
	if (addr)
		row->addr = *addr;
	event->report.row_count = count + 1;
	return 0;
}

/* Notes a row that is looked up. addr may be NULL. Ordinary traffic pays for no call. */
static __always_inline void trace_row(enum table table, const struct addr *addr, __u64 number)
{
	if (armed())
		append_row(table, addr, number);
}

/* Notes where the packet goes: out of a pod's link, or to an address. */
GLOBAL int trace_target(__u32 ifindex, const struct addr *next_hop)
{
	struct report_event *event = draft();

	if (!event)
		return 0;
	event->report.ifindex = ifindex;
	if (next_hop)
		event->report.next_hop = *next_hop;
	return 0;
}

static __always_inline void send_report(struct __sk_buff *skb, enum point point, outcome result)
{
	struct report_event *event = draft();
	const struct settings *node;
	struct probe_state *state;

	if (!event)
		return;
	node = get_settings();
	state = probe_state();
	if (node && state && OUTCOME_ACTION(result) > ACTION_DISCARD) {
		event->header = (struct probe_header){ .source = node->source, .kind = PROBE_REPORT };
		event->report.point = point;
		event->report.action = OUTCOME_ACTION(result);
		event->report.reason = OUTCOME_REASON(result);
		event->report.mark = skb->mark;
		if (bpf_ringbuf_output(&probe_events, event, sizeof(*event), BPF_RB_NO_WAKEUP))
			__sync_fetch_and_add(&state->lost, 1);
	}
	event->report.row_count = 0;
}

/* Every program ends here: it reports the outcome, and makes a verdict of it. */
GLOBAL int finish(struct __sk_buff *skb, enum point point, outcome result)
{
	send_report(skb, point, result);
	switch (OUTCOME_ACTION(result)) {
	case ACTION_IGNORE:
	case ACTION_PASS:
	case ACTION_ENCRYPT:
	case ACTION_DECRYPT:
		return TC_ACT_UNSPEC;
	case ACTION_NONE:
	case ACTION_DISCARD:
	case ACTION_DROP:
		return TC_ACT_SHOT;
	default:
		return TC_ACT_REDIRECT;
	}
}
