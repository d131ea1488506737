/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The channel from every program of a cluster to the prober. One ring keeps a
 * packet's sightings in order across nodes. */
#pragma once

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

enum probe_kind {
	PROBE_REPORT = 1, /* the rest is for the machine's probing.Reporter */
	PROBE_FRAME = 2,
	PROBE_FREED = 3,
	PROBE_CONSUMED = 4, /* as PROBE_FREED, but the kernel calls it no drop */
};

struct probe_header {
	__u32 source;
	__u32 kind;
};

struct probe_state {
	__u64 now; /* virtual time, in nanoseconds */
	__u32 armed; /* a probe is in flight; otherwise report nothing */
	__u32 crafted; /* it is an injected packet, which the kernel may take for itself */
	__u32 lost; /* events that did not fit in the ring */
};

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 20);
} probe_events SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct probe_state);
} probe_states SEC(".maps");

/* Returns a size within 1 to limit, in a way that the verifier can follow. Before
 * Linux 6.8, it learns no lower bound from a comparison with zero. */
static __always_inline __u64 bounded_size(__u64 size, __u64 limit)
{
	__u64 last = size - 1;

	barrier_var(last);
	if (last >= limit)
		last = limit - 1;
	barrier_var(last);
	return last + 1;
}

static __always_inline struct probe_state *probe_state(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&probe_states, &zero);
}
