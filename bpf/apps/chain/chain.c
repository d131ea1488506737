//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Runs the TC programs of one hook in order. Like the XDP dispatcher, a chain is
 * never edited: a new one is filled, and takes its place. */

#include <linux/bpf.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_helpers.h>

/* A packet has 33 tail calls, and the programs may want some. */
#define STAGES 16

volatile const __u32 stages_used;
/* Bit N of a stage's mask lets verdict N-1 go on to the next stage. */
volatile const __u32 proceed_on[STAGES];

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, STAGES);
	__type(key, __u32);
	__type(value, __u32);
} stages SEC(".maps");

/* A tail call from a function returns to that function's caller. It is global,
 * and the verdict volatile, so that neither the verifier nor the compiler
 * assumes what it returns. */
__noinline int run_stage(struct __sk_buff *skb, __u32 stage)
{
	volatile int verdict = TC_ACT_UNSPEC;

	bpf_tail_call(skb, &stages, stage);
	return verdict;
}

SEC("tc")
int chain(struct __sk_buff *skb)
{
	for (__u32 stage = 0; stage < STAGES && stage < stages_used; stage++) {
		int verdict = run_stage(skb, stage);
		__u32 bit = verdict - TC_ACT_UNSPEC;

		if (bit > 31 || !(proceed_on[stage] >> bit & 1))
			return verdict;
	}
	return TC_ACT_UNSPEC;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
