/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* What becomes of a packet. Go takes the names of the drop reasons from here. */
#pragma once

enum drop_reason {
	DROP_NONE,
	DROP_SPOOFED_SOURCE,
	DROP_MALFORMED_INNER,
	DROP_TTL_EXCEEDED,
	DROP_NO_ENDPOINT,
	DROP_NO_NODE_ID,
	DROP_UNENCRYPTED,
	DROP_UNKNOWN_FUNCTION,
	DROP_UNKNOWN_ARGUMENT,
	DROP_WRONG_TENANT,
	DROP_SEGMENTS_LEFT,
	DROP_UNEXPECTED_NEXT_HEADER,
	DROP_ECN_VIOLATION,
	DROP_NO_ROUTE,
	DROP_TOO_BIG,
	DROP_ROUTER_DROP,
	DROP_NO_NAT_RULE,
	DROP_NO_NAT_FLOW,
	DROP_SNAT_EXHAUSTED,
	DROP_NAT_UNSUPPORTED,
	DROP_FLOW_TABLE_FULL,
	DROP_UNKNOWN_OPTION,
};

enum action {
	ACTION_NONE, /* not this stage's packet: try the next */

	/* Never reported. */
	ACTION_IGNORE, /* noise, left to the kernel */
	ACTION_DISCARD, /* noise, or a rewrite that the kernel refused */

	ACTION_DROP,
	ACTION_REJECT, /* dropped, and turned into an ICMP error */

	/* On to the kernel. */
	ACTION_PASS,
	ACTION_ENCRYPT,
	ACTION_DECRYPT,

	/* A redirect has been asked for. */
	ACTION_DELIVER,
	ACTION_FORWARD,
	ACTION_ENCAPSULATE,
	ACTION_DECAPSULATE,
	ACTION_TRANSLATE_OUT,
	ACTION_TRANSLATE_IN,
};

/* An outcome is an action, with any drop reason in its second byte. It is an
 * int because a global function can return nothing else. */
typedef int outcome;

#define OUTCOME_ACTION(o) ((o) & 0xff)
#define OUTCOME_REASON(o) ((o) >> 8)

#define DROP(reason) (ACTION_DROP | DROP_##reason << 8)
#define REJECT(reason) (ACTION_REJECT | DROP_##reason << 8)
