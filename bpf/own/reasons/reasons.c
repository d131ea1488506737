//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* A filter that drops UDP by its port, and records why in every way that netchurn can read. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/pkt_cls.h>
#include <linux/udp.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

/* A packet for port 1 or 2 is dropped for that reason. */
enum reason { SEEN, BLOCKED, EXPIRED, REASONS };

#define PORT_UNNAMED 3 /* a reason beyond the enum, where there is room for one */
#define PORT_SILENT 4 /* dropped, with nothing recorded but SEEN */
#define PORT_BOTH 5

enum kind { TRACE, DROP };

struct metric {
	__u8 kind;
	__u8 reason;
};

struct event {
	enum kind kind;
	struct {
		__be16 port;
		__u8 reason;
	} detail;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, REASONS + 1);
	__type(key, __u32);
	__type(value, __u32);
} slots SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16);
	__type(key, struct metric);
	__type(value, __u64);
} metrics SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERF_EVENT_ARRAY);
	__uint(key_size, 4);
	__uint(value_size, 4);
} perf SEC(".maps");

__u64 totals[REASONS + 1];
enum reason last;
/* This puts the type into the BTF. */
const struct event *unused_event;

static __always_inline void record(void *context, enum kind kind, __u32 reason, __be16 port)
{
	struct metric metric = { kind, reason };
	struct event event = {};
	__u64 one = 1, *total;
	__u32 *slot;

	slot = bpf_map_lookup_elem(&slots, &reason);
	if (slot)
		++*slot;
	total = bpf_map_lookup_elem(&metrics, &metric);
	if (total)
		++*total;
	else
		bpf_map_update_elem(&metrics, &metric, &one, BPF_ANY);
	totals[reason & REASONS]++;
	if (kind == DROP)
		last = reason;
	event.kind = kind;
	event.detail.port = port;
	event.detail.reason = reason;
	bpf_ringbuf_output(&ring, &event, sizeof(event), 0);
	bpf_perf_event_output(context, &perf, BPF_F_CURRENT_CPU, &event, sizeof(event));
}

static __always_inline int drops(void *context, void *data, void *end)
{
	struct ethhdr *eth = data;
	struct iphdr *ip = (void *)(eth + 1);
	struct udphdr *udp = (void *)(ip + 1);
	__u16 port;

	if ((void *)(udp + 1) > end || eth->h_proto != bpf_htons(ETH_P_IP) || ip->protocol != IPPROTO_UDP)
		return 0;
	port = bpf_ntohs(udp->dest);
	record(context, TRACE, SEEN, udp->dest);
	if (port == PORT_BOTH) {
		record(context, DROP, BLOCKED, udp->dest);
		record(context, DROP, EXPIRED, udp->dest);
	} else if (port <= PORT_UNNAMED) {
		record(context, DROP, port, udp->dest);
	}
	return port <= PORT_BOTH;
}

SEC("tc")
int filter(struct __sk_buff *skb)
{
	return drops(skb, (void *)(long)skb->data, (void *)(long)skb->data_end) ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}

/* This one records nothing, and drops all IPv4. */
SEC("tc")
int silent(struct __sk_buff *skb)
{
	return skb->protocol == bpf_htons(ETH_P_IP) ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}

SEC("xdp")
int early(struct xdp_md *xdp)
{
	return drops(xdp, (void *)(long)xdp->data, (void *)(long)xdp->data_end) ? XDP_DROP : XDP_PASS;
}
