//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* A UDP load balancer with a block list, which stands for a user's own object in
 * scenarios/own. It uses nothing of netchurn's. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <linux/udp.h>
#include <stdbool.h>
#include <stddef.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct service {
	__be32 address;
	__be16 port;
	__u16 pad;
};

struct backend {
	__be32 address;
	__be16 port;
	bool draining;
};

struct source {
	__u32 prefixlen;
	__be32 address;
};

enum outcome { BALANCED, DRAINING, BLOCKED, OUTCOMES };

struct counter {
	__u64 packets;
	__u64 bytes;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 4);
	__type(key, struct service);
	__type(value, struct backend);
} services SEC(".maps");

/* The value counts what the prefix has stopped. */
struct {
	__uint(type, BPF_MAP_TYPE_LPM_TRIE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, 64);
	__type(key, struct source);
	__type(value, __u64);
} blocked SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, OUTCOMES);
	__type(key, enum outcome);
	__type(value, struct counter);
} counters SEC(".maps");

/* Pods may send no frame that is longer, unless it is 0. */
const volatile __u32 longest_frame;
__u32 too_long;

struct headers {
	struct ethhdr ethernet;
	struct iphdr ip;
	struct udphdr udp;
} __attribute__((packed));

#define AT(field) offsetof(struct headers, field)

static __always_inline void count(enum outcome outcome, __u64 bytes)
{
	struct counter *counter = bpf_map_lookup_elem(&counters, &outcome);

	if (counter) {
		counter->packets++;
		counter->bytes += bytes;
	}
}

SEC("xdp")
int block(struct xdp_md *ctx)
{
	struct headers *h = (void *)(long)ctx->data;
	struct source source = { .prefixlen = 32 };
	__u64 *hits;

	if ((void *)(h + 1) > (void *)(long)ctx->data_end || h->ethernet.h_proto != bpf_htons(ETH_P_IP))
		return XDP_PASS;
	source.address = h->ip.saddr;
	hits = bpf_map_lookup_elem(&blocked, &source);
	if (!hits)
		return XDP_PASS;
	__sync_fetch_and_add(hits, 1);
	count(BLOCKED, bpf_xdp_get_buff_len(ctx));
	return XDP_DROP;
}

SEC("tc")
int balance(struct __sk_buff *skb)
{
	struct service service = {};
	struct backend *found, to;
	struct headers h;

	if (skb->protocol != bpf_htons(ETH_P_IP) || bpf_skb_load_bytes(skb, 0, &h, sizeof(h)) ||
	    h.ip.ihl != 5 || h.ip.protocol != IPPROTO_UDP)
		return TC_ACT_UNSPEC;
	service.address = h.ip.daddr;
	service.port = h.udp.dest;
	found = bpf_map_lookup_elem(&services, &service);
	if (!found)
		return TC_ACT_UNSPEC;
	to = *found;
	count(to.draining ? DRAINING : BALANCED, skb->len);
	if (to.draining)
		return TC_ACT_SHOT;

	bpf_l3_csum_replace(skb, AT(ip.check), service.address, to.address, 4);
	bpf_l4_csum_replace(skb, AT(udp.check), service.address, to.address, BPF_F_MARK_MANGLED_0 | BPF_F_PSEUDO_HDR | 4);
	bpf_l4_csum_replace(skb, AT(udp.check), service.port, to.port, BPF_F_MARK_MANGLED_0 | 2);
	bpf_skb_store_bytes(skb, AT(ip.daddr), &to.address, sizeof(to.address), 0);
	bpf_skb_store_bytes(skb, AT(udp.dest), &to.port, sizeof(to.port), 0);
	return TC_ACT_UNSPEC;
}

SEC("tc")
int limit(struct __sk_buff *skb)
{
	if (!longest_frame || skb->len <= longest_frame)
		return TC_ACT_UNSPEC;
	__sync_fetch_and_add(&too_long, 1);
	return TC_ACT_SHOT;
}
