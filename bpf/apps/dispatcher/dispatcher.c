//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Runs several XDP programs on one interface. Each replaces one of the slots. A
 * dispatcher is never edited: a new one is filled, and takes its place. */

#include <linux/bpf.h>
#include <bpf/bpf_helpers.h>

#define EACH_SLOT(f) f(0) f(1) f(2) f(3) f(4) f(5) f(6) f(7) f(8) f(9)

volatile const __u32 slots_used;
/* Bit N of a slot's mask lets verdict N go on to the next slot. */
volatile const __u32 proceed_on[10];

/* The volatile keeps the compiler from assuming what a slot returns. */
#define DEFINE_SLOT(n)                                              \
	__noinline int slot##n(struct xdp_md *ctx)                  \
	{                                                           \
		volatile int verdict = ctx ? XDP_PASS : XDP_ABORTED; \
		return verdict;                                     \
	}

EACH_SLOT(DEFINE_SLOT)

#define RUN_SLOT(n)                                                  \
	if (slots_used <= n)                                         \
		return XDP_PASS;                                     \
	verdict = slot##n(ctx);                                      \
	if (verdict > XDP_REDIRECT || !(proceed_on[n] >> verdict & 1)) \
		return verdict;

SEC("xdp")
int dispatch(struct xdp_md *ctx)
{
	__u32 verdict;

	EACH_SLOT(RUN_SLOT)
	return XDP_PASS;
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
