/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Reading and rewriting IP headers, the same way for both families.
 *
 * Functions marked GLOBAL are verified once per program, not once per call,
 * which keeps the load cheap. In return they must test pointers for NULL, and no
 * caller may hold a pointer into the packet across them. A chain of calls has 512
 * bytes of stack, of which Linux 6.1 gives each function a multiple of 32. That
 * kernel also wants all that an argument points to initialised, even for output. */
#pragma once

#include <stdbool.h>
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

#define GLOBAL __attribute__((noinline))

/* Points to a copy of *p that lasts until the end of the block. Before Linux 6.2, a
 * map's key or value cannot lie in what a global function's argument points to. */
#define ON_STACK(p) ((typeof(*(p))[]){ *(p) })

#define AF_INET 2
#define AF_INET6 10
#define DEFAULT_TTL 64
#define MAX_OFFSET 0xfff /* of an inner header, after extension headers */
#define IPV4_DONT_FRAGMENT 0x4000
#define IPV4_FRAGMENT 0x3fff /* more fragments, or an offset */
#define IPV4_OFFSET 0x1fff

#define ECN_MASK 3
#define ECN_NOT_ECT 0
#define ECN_ECT1 1
#define ECN_CE 3

/* IPv4 is mapped into IPv6, so that each table has one kind of key. */
struct addr {
	union {
		__u8 bytes[16];
		__be32 words[4];
		__u64 halves[2];
	};
};

/* The start of an Ethernet header. */
struct macs {
	__u8 dst[ETH_ALEN];
	__u8 src[ETH_ALEN];
};

struct packet {
	struct addr src, dst;
	__u32 length; /* with the header */
	__u8 header_length;
	__u8 protocol;
	__u8 ttl;
	__u8 ecn;
	bool ipv6;
	bool fragment; /* IPv4 only */
	bool malformed;
};

static __always_inline struct addr addr_of_ipv4(__be32 ip)
{
	return (struct addr){ .words = { 0, 0, bpf_htonl(0xffff), ip } };
}

static __always_inline bool addr_is_ipv4(const struct addr *a)
{
	return !a->halves[0] && a->words[2] == bpf_htonl(0xffff);
}

static __always_inline bool addr_equal(const struct addr *a, const struct addr *b)
{
	return !((a->halves[0] ^ b->halves[0]) | (a->halves[1] ^ b->halves[1]));
}

/* Multicast, and for IPv4 broadcast too. */
static __always_inline bool addr_is_group(const struct addr *a)
{
	if (addr_is_ipv4(a))
		return (a->bytes[12] & 0xf0) == 0xe0 || a->words[3] == 0xffffffff;
	return a->bytes[0] == 0xff;
}

static __always_inline bool is_ip(const struct __sk_buff *skb)
{
	return skb->protocol == bpf_htons(ETH_P_IP) || skb->protocol == bpf_htons(ETH_P_IPV6);
}

/* Copies a header out of the packet, and is 0 on success. The helper is for the
 * rare one that is not in the linear part. */
#define load_header(skb, offset, header)                                                           \
	({                                                                                         \
		typeof(header) in = (void *)(long)(skb)->data + ((offset) & MAX_OFFSET);           \
		long failed = 0;                                                                   \
		if ((void *)(in + 1) <= (void *)(long)(skb)->data_end)                             \
			*(header) = *in;                                                           \
		else                                                                               \
			failed = bpf_skb_load_bytes(skb, offset, header, sizeof(*(header)));       \
		failed;                                                                            \
	})

static __always_inline void read_ipv4(struct __sk_buff *skb, __u32 offset, struct packet *p)
{
	struct iphdr ip;

	if (load_header(skb, offset, &ip))
		return;
	p->src = addr_of_ipv4(ip.saddr);
	p->dst = addr_of_ipv4(ip.daddr);
	p->length = bpf_ntohs(ip.tot_len);
	p->header_length = ip.ihl * 4;
	p->protocol = ip.protocol;
	p->ttl = ip.ttl;
	p->ecn = ip.tos & ECN_MASK;
	p->fragment = ip.frag_off & bpf_htons(IPV4_FRAGMENT);
	p->malformed = ip.version != 4 || p->header_length < sizeof(ip) || p->length < p->header_length;
}

static __always_inline void read_ipv6(struct __sk_buff *skb, __u32 offset, struct packet *p)
{
	struct ipv6hdr ip __attribute__((aligned(8)));

	if (load_header(skb, offset, &ip))
		return;
	p->src = *(struct addr *)&ip.saddr;
	p->dst = *(struct addr *)&ip.daddr;
	p->length = sizeof(ip) + bpf_ntohs(ip.payload_len);
	p->header_length = sizeof(ip);
	p->protocol = ip.nexthdr;
	p->ttl = ip.hop_limit;
	p->ecn = ip.flow_lbl[0] >> 4 & ECN_MASK;
	/* A mapped address would pass for an IPv4 pod's. */
	p->malformed = ip.version != 6 || addr_is_ipv4(&p->src) || addr_is_ipv4(&p->dst);
}

/* A malformed packet keeps whatever fields could be read. */
GLOBAL int read_packet(struct __sk_buff *skb, __u32 offset, bool ipv6, struct packet *p)
{
	if (!p)
		return 0;
	*p = (struct packet){ .ipv6 = ipv6, .malformed = true };
	if (ipv6)
		read_ipv6(skb, offset, p);
	else
		read_ipv4(skb, offset, p);
	if (offset + p->length > skb->len)
		p->malformed = true;
	return 0;
}

static __always_inline void read_outermost(struct __sk_buff *skb, struct packet *p)
{
	read_packet(skb, ETH_HLEN, skb->protocol == bpf_htons(ETH_P_IPV6), p);
}

/* The length of the largest packet that segmentation offload will make of p. */
GLOBAL int wire_length(struct __sk_buff *skb, __u32 offset, const struct packet *p)
{
	const __u32 udp_header = 8, tcp_data_offset = 12;
	__u8 words = 0;

	if (!p)
		return 0;
	if (!skb->gso_size)
		return p->length;
	if (p->protocol != IPPROTO_TCP)
		return p->header_length + udp_header + skb->gso_size;
	bpf_skb_load_bytes(skb, offset + p->header_length + tcp_data_offset, &words, 1);
	return p->header_length + (words >> 4) * 4 + skb->gso_size;
}

static __always_inline __u32 hash_mix(__u32 hash, __u32 word)
{
	hash = (hash ^ word) * 0x9e3779b1;
	return hash ^ hash >> 15;
}

/* The kernel's own hash has a random seed, so it would differ between runs. */
GLOBAL int flow_hash(struct __sk_buff *skb, const struct packet *p)
{
	__u32 hash, ports = 0;

	if (!p)
		return 0;
	if (!p->fragment && (p->protocol == IPPROTO_TCP || p->protocol == IPPROTO_UDP))
		bpf_skb_load_bytes(skb, ETH_HLEN + p->header_length, &ports, sizeof(ports));
	hash = hash_mix(p->protocol, ports);
	for (int i = 0; i < 4; i++)
		hash = hash_mix(hash_mix(hash, p->src.words[i]), p->dst.words[i]);
	return hash;
}

static __always_inline __u16 csum_fold(__u32 sum)
{
	sum = (sum & 0xffff) + (sum >> 16);
	return ~(sum + (sum >> 16));
}

/* Returns the first size bytes of the frame, ready to be written, or NULL. */
static __always_inline void *writable(struct __sk_buff *skb, __u32 size)
{
	void *data = (void *)(long)skb->data;

	if (data + size <= (void *)(long)skb->data_end)
		return data;
	if (bpf_skb_pull_data(skb, size))
		return NULL;
	data = (void *)(long)skb->data;
	return data + size <= (void *)(long)skb->data_end ? data : NULL;
}

/* Does a router's work on the outermost header, which p describes: new MACs, one
 * off the TTL, and p's ECN field. Returns 0 on success. */
GLOBAL int take_hop(struct __sk_buff *skb, const struct packet *p, const struct macs *macs)
{
	/* All that changes lies in the first 20 bytes, in IPv6 as well. */
	struct ethhdr *eth = writable(skb, ETH_HLEN + sizeof(struct iphdr));

	if (!eth || !p || !macs)
		return -1;
	__builtin_memcpy(eth, macs, sizeof(*macs));
	if (p->ipv6) {
		struct ipv6hdr *ip = (void *)(eth + 1);

		eth->h_proto = bpf_htons(ETH_P_IPV6);
		ip->flow_lbl[0] = (ip->flow_lbl[0] & ~(ECN_MASK << 4)) | p->ecn << 4;
		ip->hop_limit--;
	} else {
		struct iphdr *ip = (void *)(eth + 1);
		__u8 tos = (ip->tos & ~ECN_MASK) | p->ecn;
		/* RFC 1624. The TTL is the high byte of its word, and the TOS the low. */
		__u32 sum = (__u16)~bpf_ntohs(ip->check) + (__u16)~0x0100 + (__u16)~ip->tos + tos;

		eth->h_proto = bpf_htons(ETH_P_IP);
		ip->check = bpf_htons(csum_fold(sum));
		ip->tos = tos;
		ip->ttl--;
	}
	return 0;
}
