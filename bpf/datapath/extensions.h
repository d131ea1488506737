/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The IPv6 extension headers of a packet for a local SID (RFC 8200, section 4), and the
 * errors that they or the upper layer can earn (RFC 8986, sections 4.1.1 and 4.8). */
#pragma once

#include "icmp.h"

#define FIRST_EXTENSION (ETH_HLEN + sizeof(struct ipv6hdr))
#define MAX_EXTENSIONS 8
#define EXTENSION_UNIT 8
#define ROUTING_TYPE_SRH 4
#define OPTION_PAD1 0
#define FRAGMENT_OFFSET_AND_MORE 0xfff9

/* The two high bits of an option's type, for a node that does not know it. The other
 * two values ask for an error, and differ only for a multicast destination. */
#define OPTION_SKIP 0
#define OPTION_DISCARD 1

/* The codes of Parameter Problem. */
enum problem {
	PROBLEM_FIELD = 0,
	PROBLEM_NEXT_HEADER = 1,
	PROBLEM_OPTION = 2,
	PROBLEM_UPPER_LAYER = 4,
};

struct extension_start {
	__u8 next_header;
	__u8 length; /* in units, after the first; unused in a fragment header */
	union {
		struct {
			__u8 routing_type;
			__u8 segments_left;
		};
		__be16 fragment;
	};
};

/* A place in the chain of headers. Offsets count from the start of the frame. */
struct chain {
	__u32 offset; /* of the header that next_header announces */
	__u32 announced_at; /* of the field that does so */
	__u32 problem_at; /* of what the sender is to be told of, or 0 */
	__u8 next_header;
	__u8 problem;
};

static __always_inline bool is_tunnelled(__u8 protocol)
{
	return protocol == IPPROTO_IPIP || protocol == IPPROTO_IPV6;
}

static __always_inline bool is_extension(__u8 protocol)
{
	return protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_ROUTING || protocol == IPPROTO_FRAGMENT ||
	       protocol == IPPROTO_DSTOPTS;
}

static __always_inline outcome note_problem(struct chain *chain, enum problem problem, __u32 at, outcome drop)
{
	chain->problem = problem;
	chain->problem_at = at;
	return drop;
}

struct option_walk {
	struct __sk_buff *skb;
	__u32 offset, end;
	__u32 action;
};

/* Stops at the end, or at an option that may not be skipped. The node knows none but padding. */
static long skip_option(__u32 index, struct option_walk *walk)
{
	__u8 type = OPTION_PAD1, length = 0;

	if (walk->offset >= walk->end)
		return 1;
	bpf_skb_load_bytes(walk->skb, walk->offset, &type, 1);
	if (type == OPTION_PAD1) {
		walk->offset++;
		return 0;
	}
	walk->action = type >> 6;
	if (walk->action != OPTION_SKIP)
		return 1;
	bpf_skb_load_bytes(walk->skb, walk->offset + 1, &length, 1);
	walk->offset += 2 + length;
	return 0;
}

/* Checks the options of the header that chain is at, which ends at end. */
GLOBAL outcome check_options(struct __sk_buff *skb, struct chain *chain, __u32 end)
{
	struct option_walk walk = { .skb = skb, .end = end };

	if (!chain)
		return ACTION_DISCARD;
	walk.offset = chain->offset + 2;
	bpf_loop(end - walk.offset, skip_option, &walk, 0);
	if (walk.action == OPTION_DISCARD)
		return DROP(UNKNOWN_OPTION);
	if (walk.action != OPTION_SKIP)
		return note_problem(chain, PROBLEM_OPTION, walk.offset, DROP(UNKNOWN_OPTION));
	return walk.offset == end ? ACTION_NONE : DROP(MALFORMED_INNER);
}

static __always_inline outcome check_routing(struct chain *chain, const struct extension_start *header)
{
	if (!header->segments_left)
		return ACTION_NONE;
	if (header->routing_type != ROUTING_TYPE_SRH)
		return note_problem(chain, PROBLEM_FIELD, chain->offset + offsetof(struct extension_start, routing_type),
				    DROP(UNEXPECTED_NEXT_HEADER));
	return note_problem(chain, PROBLEM_FIELD, chain->offset + offsetof(struct extension_start, segments_left),
			    DROP(SEGMENTS_LEFT));
}

/* Moves chain past one extension header of a packet that ends at packet_end. Returns
 * refusal if that is set, and otherwise ACTION_NONE or a drop. Where the chain cannot be
 * followed any further, it is left with no next header. */
GLOBAL outcome pass_extension(struct __sk_buff *skb, struct chain *chain, __u32 packet_end, outcome refusal)
{
	struct extension_start header = {};
	__u8 protocol;
	__u32 end;

	if (!chain)
		return ACTION_DISCARD;
	protocol = chain->next_header;
	chain->next_header = IPPROTO_NONE;
	bpf_skb_load_bytes(skb, chain->offset, &header, sizeof(header));
	end = chain->offset + (protocol == IPPROTO_FRAGMENT ? 1 : header.length + 1) * EXTENSION_UNIT;
	if (!refusal && protocol == IPPROTO_ROUTING)
		refusal = check_routing(chain, &header);
	if (end > packet_end || end > MAX_OFFSET)
		return refusal ?: DROP(MALFORMED_INNER);
	/* The node does not reassemble. A fragment that is the whole packet needs none of that (RFC 6946). */
	if (protocol == IPPROTO_FRAGMENT && header.fragment & bpf_htons(FRAGMENT_OFFSET_AND_MORE))
		return refusal ?: DROP(UNEXPECTED_NEXT_HEADER);
	if (!refusal && protocol == IPPROTO_HOPOPTS && chain->offset != FIRST_EXTENSION)
		refusal = note_problem(chain, PROBLEM_NEXT_HEADER, chain->announced_at, DROP(UNEXPECTED_NEXT_HEADER));
	if (!refusal && (protocol == IPPROTO_HOPOPTS || protocol == IPPROTO_DSTOPTS))
		refusal = check_options(skb, chain, end);
	chain->announced_at = chain->offset;
	chain->offset = end;
	chain->next_header = header.next_header;
	return refusal;
}

/* Moves chain to the upper layer. Returns ACTION_NONE if that is an IP packet, or else
 * the first reason to drop. It goes on past that reason, since an error depends on the upper layer. */
GLOBAL outcome follow_extensions(struct __sk_buff *skb, const struct packet *outer, struct chain *chain)
{
	outcome refusal = ACTION_NONE;

	if (!outer || !chain)
		return ACTION_DISCARD;
	for (int i = 0; i < MAX_EXTENSIONS && is_extension(chain->next_header); i++)
		refusal = pass_extension(skb, chain, ETH_HLEN + outer->length, refusal);
	if (refusal || is_tunnelled(chain->next_header))
		return refusal;
	if (chain->next_header == IPPROTO_NONE || is_extension(chain->next_header))
		return DROP(UNEXPECTED_NEXT_HEADER);
	return note_problem(chain, PROBLEM_UPPER_LAYER, chain->offset, DROP(UNEXPECTED_NEXT_HEADER));
}

/* Sends the Parameter Problem that a drop calls for, if any. */
static __always_inline outcome answer_problem(struct __sk_buff *skb, const struct packet *outer,
					      const struct chain *chain, outcome drop)
{
	if (!chain->problem_at || is_icmp_error(skb, chain->next_header, chain->offset) ||
	    send_icmpv6(skb, outer, ICMPV6_PARAMETER_PROBLEM, chain->problem, chain->problem_at - ETH_HLEN))
		return drop;
	return ACTION_REJECT | OUTCOME_REASON(drop) << 8;
}
