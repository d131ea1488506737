//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* What the tests of upgrades need. Version 2 can take over from version 1, and
 * version 3 from neither. */
#include <linux/bpf.h>
#include <linux/if_ether.h>
#include <linux/pkt_cls.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define TABLE(name, pin)                         \
	struct {                                 \
		__uint(type, BPF_MAP_TYPE_HASH); \
		__uint(pinning, pin);            \
		__uint(max_entries, 1);          \
		__type(key, __u32);              \
		__type(value, __u32);            \
	} name SEC(".maps")

TABLE(scratch, LIBBPF_PIN_NONE);

/* Version 2 keeps the size of a rule, and changes its layout. */
#if VERSION == 1
TABLE(removed, LIBBPF_PIN_BY_NAME);
TABLE(unpinned, LIBBPF_PIN_BY_NAME);
struct rule {
	__u32 open, owner;
};
#elif VERSION == 2
TABLE(added, LIBBPF_PIN_BY_NAME);
TABLE(unpinned, LIBBPF_PIN_NONE);
struct rule {
	__u32 owner, open;
};
#else
struct rule {
	__u64 open, owner;
};
#endif

#if VERSION < 3
typedef __u32 rule_key;
#else
typedef __u64 rule_key;
#endif

struct {
	__uint(type, VERSION < 3 ? BPF_MAP_TYPE_HASH : BPF_MAP_TYPE_LRU_HASH);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, VERSION < 3 ? 4 : 8);
	__uint(map_flags, VERSION < 3 ? BPF_F_NO_PREALLOC : 0);
	__type(key, rule_key);
	__type(value, struct rule);
} rules SEC(".maps");

__u32 slot;

/* Version 1 passes every packet, and the others drop it. */
SEC("tc")
int judge(struct __sk_buff *skb)
{
	return VERSION == 1 ? TC_ACT_OK : TC_ACT_SHOT;
}

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, VERSION < 3 ? 2 : 3);
	__type(key, __u32);
	__array(values, int(struct __sk_buff *));
} calls SEC(".maps") = { .values = { [0] = judge } };

struct {
	__uint(type, BPF_MAP_TYPE_PROG_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__array(values, int(struct __sk_buff *));
} private_calls SEC(".maps") = { .values = { [0] = judge } };

SEC("tc")
int dispatch(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &calls, slot);
	return TC_ACT_SHOT;
}

SEC("tc")
int relay(struct __sk_buff *skb)
{
	bpf_tail_call(skb, &private_calls, 0);
	return TC_ACT_SHOT;
}

SEC("tc")
int guard(struct __sk_buff *skb)
{
	rule_key key = 0;
	struct rule *rule = bpf_map_lookup_elem(&rules, &key);

	if (skb->protocol != bpf_htons(ETH_P_IP))
		return TC_ACT_OK;
	return rule && rule->open ? TC_ACT_OK : TC_ACT_SHOT;
}
