/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* What the example applications share: a licence, and a map of counters. */
#pragma once

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 8);
	__type(key, __u32);
	__type(value, __u64);
} counts SEC(".maps");

static __always_inline void count(__u32 counter)
{
	__u64 *value = bpf_map_lookup_elem(&counts, &counter);

	if (value)
		__sync_fetch_and_add(value, 1);
}
