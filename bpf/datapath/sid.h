/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The layout of a uSID and of an outer source, as in datapath/sid. */
#pragma once

#include "maps.h"

#define SID_FIELD(a, i) ((a)->bytes[i] << 8 | (a)->bytes[(i) + 1])

static __always_inline __u16 sid_node(const struct addr *sid)
{
	return SID_FIELD(sid, 6);
}

static __always_inline __u16 sid_function(const struct addr *sid)
{
	return sid->bytes[8] >> 4;
}

static __always_inline __u16 sid_argument(const struct addr *sid)
{
	return SID_FIELD(sid, 8) & 0xfff;
}

/* The last 48 bits: zero in a SID, and the tenant tag in an outer source. */
static __always_inline __u64 sid_tail(const struct addr *a)
{
	return bpf_be64_to_cpu(a->halves[1]) & 0xffffffffffffULL;
}

static __always_inline bool same_block(const struct addr *a, const struct addr *b)
{
	return !(bpf_be64_to_cpu(a->halves[0] ^ b->halves[0]) >> 16);
}
