//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* A stateful IPv4 firewall, which stands for a user's own object in the scenarios
 * about upgrades. Version 2 counts what it rejects. Version 3 also widens the value
 * of a pinned map, so it cannot take over from the others. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <stdbool.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct flow {
	__be32 pod, peer;
	__be16 pod_port, peer_port;
};

struct usage {
	__u64 answers;
#if VERSION >= 3
	__u64 bytes;
#endif
};

/* These are the flows that the node's pods have opened. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, 1024);
	__type(key, struct flow);
	__type(value, struct usage);
} flows SEC(".maps");

/* Anyone may open a flow to these pods. */
struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, 16);
	__type(key, __be32);
	__type(value, bool);
} exposed SEC(".maps");

#if VERSION >= 2
__u32 rejected;
#endif

struct headers {
	struct ethhdr ethernet;
	struct iphdr ip;
	__be16 source, dest;
} __attribute__((packed));

static __always_inline bool parse(struct __sk_buff *skb, struct headers *h)
{
	return skb->protocol == bpf_htons(ETH_P_IP) && !bpf_skb_load_bytes(skb, 0, h, sizeof(*h)) &&
	       h->ip.ihl == 5 && (h->ip.protocol == IPPROTO_TCP || h->ip.protocol == IPPROTO_UDP);
}

SEC("tc")
int track(struct __sk_buff *skb)
{
	struct usage unused = {};
	struct headers h;
	struct flow flow;

	if (!parse(skb, &h))
		return TC_ACT_UNSPEC;
	flow = (struct flow){ h.ip.saddr, h.ip.daddr, h.source, h.dest };
	bpf_map_update_elem(&flows, &flow, &unused, BPF_NOEXIST);
	return TC_ACT_UNSPEC;
}

SEC("tc")
int admit(struct __sk_buff *skb)
{
	struct usage *usage;
	struct headers h;
	struct flow flow;
	bool *open;

	if (!parse(skb, &h))
		return TC_ACT_UNSPEC;
	flow = (struct flow){ h.ip.daddr, h.ip.saddr, h.dest, h.source };
	usage = bpf_map_lookup_elem(&flows, &flow);
	if (usage) {
		__sync_fetch_and_add(&usage->answers, 1);
		return TC_ACT_UNSPEC;
	}
	open = bpf_map_lookup_elem(&exposed, &flow.pod);
	if (open && *open)
		return TC_ACT_UNSPEC;
#if VERSION >= 2
	__sync_fetch_and_add(&rejected, 1);
#endif
	return TC_ACT_SHOT;
}
