//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Plays a user's own ELF in tests. */

#include <linux/pkt_cls.h>

#include "counts.h"

volatile const __s32 verdict = TC_ACT_SHOT;
volatile const __u8 cookie[4];

SEC("tc")
int give_verdict(struct __sk_buff *skb)
{
	count(0);
	return verdict;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, int(struct __sk_buff *));
} stages SEC(".maps") = {.values = {give_verdict}};

SEC("tc")
int by_tail_call(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &stages, 0);
	return TC_ACT_UNSPEC;
}

static __noinline int decide(void)
{
	count(0);
	return verdict;
}

SEC("tc")
int by_function(struct __sk_buff *skb)
{
	return decide();
}

/* The verifier rejects this: the lookup may have failed. */
SEC("tc")
int unchecked(struct __sk_buff *skb)
{
	__u32 key = skb->mark;

	return *(__u64 *)bpf_map_lookup_elem(&counts, &key);
}
