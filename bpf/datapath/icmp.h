/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Turns a packet into the ICMP error about it, and sends that back out of the
 * interface it came in by. The error comes from the packet's destination, as the
 * node has no address in a tenant's network. */
#pragma once

#include <linux/pkt_cls.h>

#include "outcome.h"
#include "packet.h"
#include "../probe/probe.h"

#define ICMP_UNREACHABLE 3
#define ICMP_FRAGMENTATION_NEEDED 4
#define ICMPV6_TOO_BIG 2
#define ICMPV6_PARAMETER_PROBLEM 4
#define ICMPV6_FIRST_QUERY 128
#define ICMPV6_REDIRECT 137
/* A bit for each type: unreachable, source quench, redirect, time exceeded and parameter problem. */
#define ICMP_ERRORS (1 << 3 | 1 << 4 | 1 << 5 | 1 << 11 | 1 << 12)

/* An error quotes as much as keeps it within these (RFC 1812, RFC 4443). */
#define ICMP_MAX_LENGTH 576
#define ICMPV6_MAX_LENGTH 1280

#define CSUM_CHUNK 64

struct icmp_error {
	__u8 type;
	__u8 code;
	__u16 checksum;
	__be32 value; /* an MTU, or a pointer into the packet */
};

/* Adds up to CSUM_CHUNK bytes of the frame to sum. */
GLOBAL int csum_chunk(struct __sk_buff *skb, __u32 offset, __u32 sum)
{
	__be32 chunk[CSUM_CHUNK / 4] = {};

	if (offset >= skb->len || bpf_skb_load_bytes(skb, offset, chunk, bounded_size(skb->len - offset, CSUM_CHUNK)))
		return sum;
	return bpf_csum_diff(NULL, 0, chunk, sizeof(chunk), sum);
}

/* Cuts p down to its quote, fills in the checksum on top of the pseudo-header's
 * sum, and puts the ICMP header and room for an IP header in front. */
static __always_inline int wrap_quote(struct __sk_buff *skb, __u32 quote, __u32 ip_header,
				      struct icmp_error *icmp, __u32 sum)
{
	struct macs in, out;

	if (bpf_skb_load_bytes(skb, 0, &in, sizeof(in)) ||
	    bpf_skb_change_tail(skb, ETH_HLEN + quote, 0))
		return -1;
	sum = bpf_csum_diff(NULL, 0, (__be32 *)icmp, sizeof(*icmp), sum);
	for (__u32 done = 0; done < ICMPV6_MAX_LENGTH; done += CSUM_CHUNK)
		sum = csum_chunk(skb, ETH_HLEN + done, sum);
	icmp->checksum = csum_fold(sum);

	__builtin_memcpy(out.dst, in.src, ETH_ALEN);
	__builtin_memcpy(out.src, in.dst, ETH_ALEN);
	return bpf_skb_adjust_room(skb, ip_header + sizeof(*icmp), BPF_ADJ_ROOM_MAC, 0) ||
	       bpf_skb_store_bytes(skb, 0, &out, sizeof(out), 0) ||
	       bpf_skb_store_bytes(skb, ETH_HLEN + ip_header, icmp, sizeof(*icmp), 0) ||
	       bpf_redirect(skb->ifindex, 0) != TC_ACT_REDIRECT;
}

static __always_inline __u32 quote_length(const struct packet *p, __u32 room)
{
	room -= sizeof(struct icmp_error);
	return p->length < room ? p->length : room;
}

/* Both return 0 if the error is on its way. p is the outermost header. */

GLOBAL int send_icmp(struct __sk_buff *skb, const struct packet *p, __u8 type, __u8 code, __u32 value)
{
	struct icmp_error icmp = { .type = type, .code = code, .value = bpf_htonl(value) };
	struct iphdr ip = { .version = 4, .ihl = 5, .ttl = DEFAULT_TTL, .protocol = IPPROTO_ICMP };
	__u32 quote;

	if (!p)
		return -1;
	quote = quote_length(p, ICMP_MAX_LENGTH - sizeof(ip));
	ip.tot_len = bpf_htons(sizeof(ip) + sizeof(icmp) + quote);
	ip.saddr = p->dst.words[3];
	ip.daddr = p->src.words[3];
	ip.check = csum_fold(bpf_csum_diff(NULL, 0, (__be32 *)&ip, sizeof(ip), 0));
	return wrap_quote(skb, quote, sizeof(ip), &icmp, 0) ||
	       bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip), 0);
}

GLOBAL int send_icmpv6(struct __sk_buff *skb, const struct packet *p, __u8 type, __u8 code, __u32 value)
{
	struct icmp_error icmp = { .type = type, .code = code, .value = bpf_htonl(value) };
	struct ipv6hdr ip __attribute__((aligned(8))) = {
		.version = 6,
		.nexthdr = IPPROTO_ICMPV6,
		.hop_limit = DEFAULT_TTL,
	};
	__u32 quote, sum;

	/* RFC 4443, 2.4 (e): the source must name one node. */
	if (!p || p->malformed || addr_is_group(&p->src) || !(p->src.halves[0] | p->src.halves[1]))
		return -1;
	quote = quote_length(p, ICMPV6_MAX_LENGTH - sizeof(ip));
	ip.payload_len = bpf_htons(sizeof(icmp) + quote);
	*(struct addr *)&ip.saddr = p->dst;
	*(struct addr *)&ip.daddr = p->src;
	sum = bpf_csum_diff(NULL, 0, (__be32 *)&ip.saddr, 2 * sizeof(ip.saddr),
			    ip.payload_len + bpf_htons(IPPROTO_ICMPV6));
	return wrap_quote(skb, quote, sizeof(ip), &icmp, sum) ||
	       bpf_skb_store_bytes(skb, ETH_HLEN, &ip, sizeof(ip), 0);
}

/* Reports whether the header at offset is of a message that no error may answer (RFC 1122,
 * 3.2.2; RFC 4443, 2.4). */
GLOBAL int is_icmp_error(struct __sk_buff *skb, __u8 protocol, __u32 offset)
{
	__u8 type;

	if ((protocol != IPPROTO_ICMP && protocol != IPPROTO_ICMPV6) || bpf_skb_load_bytes(skb, offset, &type, 1))
		return false;
	if (protocol == IPPROTO_ICMPV6)
		return type < ICMPV6_FIRST_QUERY || type == ICMPV6_REDIRECT;
	return type < 32 && ICMP_ERRORS >> type & 1;
}

/* "Fragmentation needed" is for a packet that forbids it, and is not a later fragment. */
GLOBAL int forbids_fragments(struct __sk_buff *skb)
{
	__be16 word = 0;

	bpf_skb_load_bytes(skb, ETH_HLEN + offsetof(struct iphdr, frag_off), &word, sizeof(word));
	return (bpf_ntohs(word) & (IPV4_DONT_FRAGMENT | IPV4_OFFSET)) == IPV4_DONT_FRAGMENT;
}

/* The programs cannot fragment, so a packet that allows it is dropped too, in silence. */
static __always_inline outcome reject_too_big(struct __sk_buff *skb, const struct packet *p, __u32 mtu)
{
	int err;

	if ((!p->ipv6 && !forbids_fragments(skb)) || is_icmp_error(skb, p->protocol, ETH_HLEN + p->header_length))
		return DROP(TOO_BIG);
	err = p->ipv6 ? send_icmpv6(skb, p, ICMPV6_TOO_BIG, 0, mtu) :
			send_icmp(skb, p, ICMP_UNREACHABLE, ICMP_FRAGMENTATION_NEEDED, mtu);
	return err ? DROP(TOO_BIG) : REJECT(TOO_BIG);
}
