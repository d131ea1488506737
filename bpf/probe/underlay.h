/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The underlay's ports, one for each machine and one for the internet, and its
 * gateway's routes. It never queues a frame, and leaves the TTL alone. */
#pragma once

#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_endian.h>

#include "probe_frame.h"

/* More than any TTL allows, so only a loop that spends none gets this far. */
#define MAX_CROSSINGS 512
#define MAX_PORTS (1 << 14)

struct port {
	__u32 mtu;
	__u32 cut;
};

/* The port is part of the prefix, so a range of ports is a few prefixes. */
struct route_key {
	__u32 bits;
	__u16 ethertype;
	__u8 address[16];
	__u8 port[2];
};

/* By ifindex. A port whose machine is gone has no entry. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_PORTS);
	__type(key, __u32);
	__type(value, struct port);
} ports SEC(".maps");

struct port_pair {
	__u32 low, high;
};

/* The pairs of ports between which no frame passes. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, struct port_pair);
	__type(value, __u8);
} partitions SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 20);
	__type(key, struct route_key);
	__type(value, __u32);
} routes SEC(".maps");

static __u32 counted_probe, crossings;

struct transport {
	__u32 offset;
	__u8 protocol;
};

static __always_inline struct transport transport_of(struct __sk_buff *skb, __u32 offset)
{
	struct transport none = {};
	__u8 head[10];

	if (bpf_skb_load_bytes(skb, offset, head, sizeof(head)))
		return none;
	if (skb->protocol == bpf_htons(ETH_P_IPV6))
		return (struct transport){offset + sizeof(struct ipv6hdr), head[6]};
	if ((head[6] & 0x1f) || head[7]) /* a later fragment */
		return none;
	return (struct transport){offset + (head[0] & 0xf) * 4, head[9]};
}

static __always_inline int is_icmp(__u8 protocol)
{
	return protocol == IPPROTO_ICMP || protocol == IPPROTO_ICMPV6;
}

static __always_inline int is_icmp_error(struct __sk_buff *skb, struct transport l4)
{
	__u8 type;

	if (!is_icmp(l4.protocol) || bpf_skb_load_bytes(skb, l4.offset, &type, 1))
		return 0;
	return l4.protocol == IPPROTO_ICMPV6 ? type < 128 : type == 3 || type == 11 || type == 12;
}

/* The destination port or echo identifier. An ICMP error goes to whoever sent
 * the packet that it quotes. */
static __always_inline void load_port(struct __sk_buff *skb, __u8 *port)
{
	struct transport l4 = transport_of(skb, ETH_HLEN);
	__u32 field = 2;

	if (is_icmp_error(skb, l4)) {
		l4 = transport_of(skb, l4.offset + 8);
		field = 0;
	}
	if (is_icmp(l4.protocol))
		field = 4;
	else if (l4.protocol != IPPROTO_TCP && l4.protocol != IPPROTO_UDP)
		return;
	bpf_skb_load_bytes(skb, l4.offset + field, port, 2);
}

static __always_inline __u32 route(struct __sk_buff *skb)
{
	struct route_key key = {
		.bits = 8 * (sizeof(key) - sizeof(key.bits)),
		.ethertype = bpf_ntohs(skb->protocol),
	};
	__u32 *port;
	long err = -1;

	if (key.ethertype == ETH_P_IP)
		err = bpf_skb_load_bytes(skb, ETH_HLEN + offsetof(struct iphdr, daddr), key.address, 4);
	else if (key.ethertype == ETH_P_IPV6)
		err = bpf_skb_load_bytes(skb, ETH_HLEN + offsetof(struct ipv6hdr, daddr), key.address, 16);
	if (err)
		return 0;
	load_port(skb, key.port);
	port = bpf_map_lookup_elem(&routes, &key);
	return port ? *port : 0;
}

static __always_inline int looping(void)
{
	struct probe_state *state = probe_state();

	if (!state || !state->armed)
		return 0;
	if (counted_probe != state->armed) {
		counted_probe = state->armed;
		crossings = 0;
	}
	return ++crossings > MAX_CROSSINGS;
}

/* Reports whether the packet, or each segment of one that is yet to be split, exceeds
 * the port's MTU. The kernel keeps a VLAN tag outside the frame. */
static __always_inline int exceeds_mtu(struct __sk_buff *skb, const struct port *port)
{
	__u32 length = skb->len;

	if (skb->gso_size) {
		struct transport l4 = transport_of(skb, ETH_HLEN);
		__u8 data_offset = 2 << 4; /* a UDP header has two words */
		__u32 segment;

		if (l4.protocol == IPPROTO_TCP)
			bpf_skb_load_bytes(skb, l4.offset + 12, &data_offset, 1);
		segment = l4.offset + (data_offset >> 4) * 4 + skb->gso_size;
		if (segment < length)
			length = segment;
	}
	return length > ETH_HLEN + port->mtu;
}

static __always_inline int partitioned(__u32 a, __u32 b)
{
	struct port_pair pair = {a < b ? a : b, a < b ? b : a};

	return bpf_map_lookup_elem(&partitions, &pair) != NULL;
}

/* A stolen packet is freed without a word from the kernel, so it has one fate. */
static __always_inline int drop(struct __sk_buff *skb, enum sighting why)
{
	record(skb, why);
	return TC_ACT_STOLEN;
}

static __always_inline struct port *port_at(__u32 ifindex)
{
	return bpf_map_lookup_elem(&ports, &ifindex);
}
