//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* What the tests of a user's object need and balancer.c lacks. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/in6.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 2);
	__uint(key_size, 4);
	__uint(value_size, 4);
} stages SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_HASH);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, 1);
	__type(key, struct in6_addr);
	__type(value, __u64);
} peers SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 12);
} events SEC(".maps");

enum xdp_action verdict = XDP_PASS;
__u32 mirror;
const volatile int unsafe;

SEC("xdp")
int decide(struct xdp_md *ctx)
{
	return verdict;
}

SEC("from-anywhere")
int enter(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &stages, 0);
	if (unsafe)
		return *(__u8 *)(long)skb->data;
	return mirror ? bpf_redirect(mirror, 0) : TC_ACT_OK;
}

SEC("tc")
int stage(struct __sk_buff *skb)
{
	return TC_ACT_SHOT;
}

SEC("tcx/ingress")
int shoot(struct __sk_buff *skb)
{
	return TC_ACT_SHOT;
}

SEC("fentry/tcp_connect")
int elsewhere(void *ctx)
{
	return 0;
}
