//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Hands the probe in flight to a socket of the prober's, in whichever namespace
 * and at whichever port it arrives. All other packets are left alone.
 *
 * A socket lookup program sees only addresses and ports, which NAT rewrites. So
 * a tracepoint notes which packet each CPU is receiving, and the lookup program
 * recognises the probe by what NAT leaves as it is. */
#include <linux/bpf.h>
#include <linux/in.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_endian.h>
#include <bpf/bpf_helpers.h>

char LICENSE[] SEC("license") = "Dual BSD/GPL";

#define AF_INET6 10
#define MAX_NAMESPACES (1 << 16)
/* A namespace has sockets for UDP and then TCP, each for IPv4 and then IPv6. */
#define SOCKETS_PER_NAMESPACE 4

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)
struct net {
	__u64 net_cookie;
};

typedef struct {
	struct net *net;
} possible_net_t;

struct net_device {
	possible_net_t nd_net;
};

struct sk_buff {
	struct net_device *dev;
	__u16 transport_header;
	unsigned int tail;
	unsigned char *head;
};
#pragma clang attribute pop

/* The first twelve bytes of a datagram or a segment. */
struct transport_start {
	__be16 source, dest;
	union {
		__be32 tcp_sequence;
		__be16 udp_length;
	};
	__u32 udp_payload;
};

struct probe_signature {
	/* In this namespace, the prober has a socket on the port below already. */
	__u64 expected_cookie;
	/* The destination as it was sent. An IPv4 address is mapped into IPv6. */
	__u8 address[16];
	__u32 port;
	__u32 protocol; /* 0 while there is no probe to catch */
	__u32 tcp_sequence;
	__u32 udp_length;
	__u32 udp_payload, udp_payload_mask;
};

struct probe_signature wanted;
/* The cookie of the namespace in which a packet was last caught. */
__u64 caught_in;

struct namespace {
	__u32 first_socket;
	__u32 is_node;
};

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__uint(max_entries, MAX_NAMESPACES);
	__type(key, __u64); /* the namespace's cookie */
	__type(value, struct namespace);
} namespaces SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_SOCKMAP);
	__uint(max_entries, MAX_NAMESPACES * SOCKETS_PER_NAMESPACE);
	__type(key, __u32);
	__type(value, __u64);
} sockets SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, __u64); /* the address of a struct sk_buff */
} receiving SEC(".maps");

SEC("raw_tp/netif_receive_skb")
int note_packet(struct bpf_raw_tracepoint_args *ctx)
{
	__u32 zero = 0;
	__u64 *skb = bpf_map_lookup_elem(&receiving, &zero);

	if (skb)
		*skb = ctx->args[0];
	return 0;
}

static __always_inline bool is_probe(struct bpf_sk_lookup *ctx, struct sk_buff *skb)
{
	__u32 offset = BPF_CORE_READ(skb, transport_header);
	struct transport_start start;

	if (bpf_probe_read_kernel(&start, sizeof(start), BPF_CORE_READ(skb, head) + offset))
		return false;
	/* The kernel also looks up sockets for the packet that an ICMP error quotes. */
	if (start.source != ctx->remote_port || bpf_ntohs(start.dest) != ctx->local_port)
		return false;
	if (ctx->protocol == IPPROTO_TCP)
		return bpf_ntohl(start.tcp_sequence) == wanted.tcp_sequence;
	if (bpf_ntohs(start.udp_length) != wanted.udp_length)
		return false;
	/* A payload that is not in the linear part cannot be compared. */
	return offset + sizeof(start) > BPF_CORE_READ(skb, tail) ||
	       (start.udp_payload & wanted.udp_payload_mask) == wanted.udp_payload;
}

static __always_inline bool is_translated(struct bpf_sk_lookup *ctx)
{
	__u32 *sent = (__u32 *)wanted.address;

	if (ctx->local_port != wanted.port)
		return true;
	if (ctx->family != AF_INET6)
		return ctx->local_ip4 != sent[3];
	return ctx->local_ip6[0] != sent[0] || ctx->local_ip6[1] != sent[1] ||
	       ctx->local_ip6[2] != sent[2] || ctx->local_ip6[3] != sent[3];
}

SEC("sk_lookup")
int catch_probe(struct bpf_sk_lookup *ctx)
{
	struct namespace *ns;
	struct sk_buff **skb, *packet;
	struct bpf_sock *sk;
	__u32 key = 0;
	__u64 cookie;

	if (ctx->protocol != wanted.protocol)
		return SK_PASS;
	skb = bpf_map_lookup_elem(&receiving, &key);
	if (!skb)
		return SK_PASS;
	packet = *skb;
	cookie = BPF_CORE_READ(packet, dev, nd_net.net, net_cookie);
	if (cookie == wanted.expected_cookie && ctx->local_port == wanted.port)
		return SK_PASS;
	ns = bpf_map_lookup_elem(&namespaces, &cookie);
	/* A node listens only for what was sent somewhere else and brought to it. */
	if (!ns || !is_probe(ctx, packet) || (ns->is_node && !is_translated(ctx)))
		return SK_PASS;

	key = ns->first_socket + 2 * (ctx->protocol == IPPROTO_TCP) + (ctx->family == AF_INET6);
	sk = bpf_map_lookup_elem(&sockets, &key);
	if (!sk)
		return SK_PASS;
	if (!bpf_sk_assign(ctx, sk, BPF_SK_LOOKUP_F_NO_REUSEPORT))
		caught_in = cookie;
	bpf_sk_release(sk);
	return SK_PASS;
}
