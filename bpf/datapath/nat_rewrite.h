/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Reads and rewrites the ends of TCP, UDP and ICMP echo. */
#pragma once

#include "packet.h"

#define ICMP_ECHO_REPLY 0
#define ICMP_ECHO_REQUEST 8
#define ICMPV6_ECHO_REQUEST 128
#define ICMPV6_ECHO_REPLY 129

#define TCP_FLAGS_OFFSET 13
#define TCP_SYN 0x02
#define TCP_ACK 0x10

/* A transport header, seen from the pod. Offsets count from the frame's start. */
struct transport {
	__be16 near, far; /* the pod's port or echo identifier, and the remote port */
	__u16 near_offset, checksum_offset;
	bool opens; /* a TCP SYN, which starts a flow anew */
	bool known;
};

GLOBAL int read_transport(struct __sk_buff *skb, const struct packet *p, bool inbound, struct transport *t)
{
	union {
		__be16 words[4];
		__u8 type;
	} head;
	__u8 flags = 0;
	__u32 at;

	if (!p || !t)
		return 0;
	*t = (struct transport){};
	at = ETH_HLEN + p->header_length;
	if (p->fragment || p->length < p->header_length + sizeof(head) ||
	    bpf_skb_load_bytes(skb, at, &head, sizeof(head)))
		return 0;

	if (p->protocol == (p->ipv6 ? IPPROTO_ICMPV6 : IPPROTO_ICMP)) {
		t->near = head.words[2];
		t->near_offset = at + 4;
		t->checksum_offset = at + 2;
		if (p->ipv6)
			t->known = head.type == ICMPV6_ECHO_REQUEST || head.type == ICMPV6_ECHO_REPLY;
		else
			t->known = head.type == ICMP_ECHO_REQUEST || head.type == ICMP_ECHO_REPLY;
		return 0;
	}
	t->near = inbound ? head.words[1] : head.words[0];
	t->far = inbound ? head.words[0] : head.words[1];
	t->near_offset = at + (inbound ? 2 : 0);
	if (p->protocol == IPPROTO_UDP) {
		t->checksum_offset = at + 6;
		t->known = true;
	} else if (p->protocol == IPPROTO_TCP && p->length >= p->header_length + 20) {
		bpf_skb_load_bytes(skb, at + TCP_FLAGS_OFFSET, &flags, 1);
		t->checksum_offset = at + 16;
		t->opens = (flags & (TCP_SYN | TCP_ACK)) == TCP_SYN;
		t->known = true;
	}
	return 0;
}

/* What the pod's end of a packet becomes. */
struct rewrite {
	struct addr address;
	__be16 number;
	bool inbound;
};

/* Returns 0 on success. */
GLOBAL int rewrite_end(struct __sk_buff *skb, const struct packet *p, const struct transport *t,
		       struct rewrite *to)
{
	struct addr from;
	__u64 flags;
	__u32 diff;
	long err;

	if (!p || !t || !to)
		return -1;
	from = to->inbound ? p->dst : p->src;
	/* The prefixes of two mapped IPv4 addresses cancel out. */
	diff = bpf_csum_diff(from.words, sizeof(from), to->address.words, sizeof(from), 0);
	if (p->ipv6) {
		__u32 at = ETH_HLEN + offsetof(struct ipv6hdr, saddr) + (to->inbound ? sizeof(from) : 0);

		err = bpf_skb_store_bytes(skb, at, &to->address, sizeof(from), 0);
	} else {
		__u32 at = ETH_HLEN + offsetof(struct iphdr, saddr) + (to->inbound ? sizeof(__be32) : 0);

		err = bpf_skb_store_bytes(skb, at, &to->address.words[3], sizeof(__be32), 0) |
		      bpf_l3_csum_replace(skb, ETH_HLEN + offsetof(struct iphdr, check), 0, diff, 0);
	}

	/* A UDP checksum of zero means none, and must stay so. */
	flags = p->protocol == IPPROTO_UDP ? BPF_F_MARK_MANGLED_0 : 0;
	if (p->protocol != IPPROTO_ICMP)
		err |= bpf_l4_csum_replace(skb, t->checksum_offset, 0, diff, flags | BPF_F_PSEUDO_HDR);
	if (to->number != t->near)
		err |= bpf_l4_csum_replace(skb, t->checksum_offset, t->near, to->number, flags | sizeof(to->number)) |
		       bpf_skb_store_bytes(skb, t->near_offset, &to->number, sizeof(to->number), 0);
	return err;
}
