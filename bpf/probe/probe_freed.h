/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Packets that the kernel drops, or consumes, in one of the cluster's namespaces. */
#pragma once

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>

#include "probe_frame.h"

#define AF_NETLINK 16

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct net {
	__u64 net_cookie;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct net_device {
	int ifindex;
	possible_net_t nd_net;
};

struct sock_common {
	unsigned short skc_family;
	possible_net_t skc_net;
};

struct sock {
	struct sock_common __sk_common;
};

struct sk_buff {
	struct net_device *dev;
	struct sock *sk;
	unsigned int len;
	__be16 protocol;
	__u16 network_header;
	unsigned int tail;
	unsigned char *head, *data;
};
#pragma clang attribute pop

struct freed_event {
	struct probe_header header;
	__u32 reason;
	__u32 ifindex;
	__u32 ethertype;
	__u32 frame_length; /* zero unless the packet has its link header in front, as on its way out */
	__u32 taken_in;
	__s32 length; /* of the packet's linear part, which may be more than is copied */
	__u8 packet[128]; /* enough to tell noise and ICMP errors from a probe */
};

/* A namespace's cookie, to its place. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 1 << 16);
	__type(key, __u64);
	__type(value, __u32);
} places SEC(".maps");

/* A socket filter has no class ID, so the namespace of the frame's device names the
 * place. Older kernels do not give it bpf_get_netns_cookie. */
static __always_inline void record_by_device(struct __sk_buff *skb, enum sighting sighting)
{
	__u64 cookie = BPF_CORE_READ((struct sk_buff *)skb, dev, nd_net.net, net_cookie);
	__u32 *place = bpf_map_lookup_elem(&places, &cookie);

	if (place)
		record_at(skb, *place, sighting);
}

static __always_inline unsigned char *network_header(struct sk_buff *skb)
{
	return BPF_CORE_READ(skb, head) + BPF_CORE_READ(skb, network_header);
}

/* Reports whether the IP layer has accepted the packet for this host, and moved past its header. */
static __always_inline int is_taken_in(struct sk_buff *skb)
{
	return BPF_CORE_READ(skb, data) > network_header(skb);
}

static __always_inline void record_freed(struct sk_buff *skb, enum probe_kind kind, __u32 reason)
{
	struct probe_state *state = probe_state();
	struct freed_event event = {};
	struct net_device *dev;
	unsigned char *network;
	__u64 cookie;
	__u32 *place;

	if (!state || !state->armed)
		return;
	dev = BPF_CORE_READ(skb, dev);
	if (dev)
		cookie = BPF_CORE_READ(dev, nd_net.net, net_cookie);
	else if (BPF_CORE_READ(skb, sk, __sk_common.skc_family) == AF_NETLINK)
		return;
	else
		cookie = BPF_CORE_READ(skb, sk, __sk_common.skc_net.net, net_cookie);
	place = bpf_map_lookup_elem(&places, &cookie);
	if (!place)
		return;

	event.header.source = *place;
	event.header.kind = kind;
	event.reason = reason;
	event.ifindex = BPF_CORE_READ(dev, ifindex);
	event.ethertype = bpf_ntohs(BPF_CORE_READ(skb, protocol));
	network = network_header(skb);
	if (BPF_CORE_READ(skb, data) < network)
		event.frame_length = BPF_CORE_READ(skb, len);
	event.taken_in = is_taken_in(skb);
	event.length = BPF_CORE_READ(skb, tail) - BPF_CORE_READ(skb, network_header);
	bpf_probe_read_kernel(event.packet, sizeof(event.packet), network);
	emit(state, &event, sizeof(event));
}
