/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Asks the kernel's routing tables. */
#pragma once

#include "packet.h"

static __always_inline void fib_query(struct bpf_fib_lookup *fib, const struct __sk_buff *skb,
				      const struct addr *dst)
{
	*fib = (struct bpf_fib_lookup){ .ifindex = skb->ifindex };
	if (addr_is_ipv4(dst)) {
		fib->family = AF_INET;
		fib->ipv4_dst = dst->words[3];
	} else {
		fib->family = AF_INET6;
		__builtin_memcpy(fib->ipv6_dst, dst->words, sizeof(fib->ipv6_dst));
	}
}

/* Reports whether the kernel would forward to an address. It does not to one of its own. */
GLOBAL int has_route(struct __sk_buff *skb, const struct addr *addr)
{
	struct bpf_fib_lookup fib;
	long found;

	if (!addr)
		return false;
	fib_query(&fib, skb, addr);
	found = bpf_fib_lookup(skb, &fib, sizeof(fib), 0);
	return found != BPF_FIB_LKUP_RET_NOT_FWDED && found != BPF_FIB_LKUP_RET_BLACKHOLE &&
	       found != BPF_FIB_LKUP_RET_UNREACHABLE && found != BPF_FIB_LKUP_RET_PROHIBIT;
}
