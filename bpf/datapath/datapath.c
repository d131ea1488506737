//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The programs of a node: one on each pod's link, two on the uplink, and one for
 * what user-space ESP has decrypted. */

#include <linux/if_packet.h>

#include "cluster.h"
#include "decap.h"
#include "encap.h"
#include "nat.h"

#define ICMPV6_FIRST_ND 133 /* router solicitation */

/* Reports whether p is ICMPv6 neighbour discovery. */
GLOBAL int is_discovery(struct __sk_buff *skb, const struct packet *p)
{
	__u8 type = 0;

	if (!p || !p->ipv6 || p->protocol != IPPROTO_ICMPV6)
		return false;
	bpf_skb_load_bytes(skb, ETH_HLEN + sizeof(struct ipv6hdr), &type, 1);
	return type >= ICMPV6_FIRST_ND && type <= ICMPV6_REDIRECT;
}

static __always_inline bool is_noise(struct __sk_buff *skb, const struct packet *p)
{
	return addr_is_group(&p->dst) || is_discovery(skb, p);
}

static __always_inline bool is_link_local(const struct addr *a)
{
	return a->bytes[0] == 0xfe && (a->bytes[1] & 0xc0) == 0x80;
}

static __always_inline outcome tenant_egress(struct __sk_buff *skb, const struct packet *p,
					     const struct attachment *from)
{
	struct addr next_hop;

	if (!addr_equal(&p->src, p->ipv6 ? &from->ipv6 : &from->ipv4) || !(p->src.halves[0] | p->src.halves[1]))
		return DROP(SPOOFED_SOURCE);
	next_hop = p->dst;
	return port_egress(skb, p, &next_hop) ?: tenant_forward(skb, p, from, &next_hop);
}

static __always_inline outcome pod_outcome(struct __sk_buff *skb)
{
	const struct attachment *attachment;
	__u32 ifindex = skb->ifindex;
	struct packet p = {};

	if (!is_ip(skb))
		return skb->protocol == bpf_htons(ETH_P_ARP) ? ACTION_IGNORE : ACTION_DISCARD;
	read_outermost(skb, &p);
	/* The node's stack gets only what it cannot forward to another network. */
	if (is_discovery(skb, &p))
		return addr_is_group(&p.dst) || is_link_local(&p.dst) ? ACTION_IGNORE : ACTION_DISCARD;
	if (addr_is_group(&p.dst))
		return ACTION_DISCARD;
	if (p.malformed)
		return DROP(MALFORMED_INNER);

	attachment = bpf_map_lookup_elem(&attachments, &ifindex);
	trace_row(TABLE_VRF_LINKS, NULL, ifindex);
	return attachment ? tenant_egress(skb, &p, attachment) : cluster_egress(skb, &p);
}

SEC("tc")
int from_pod(struct __sk_buff *skb)
{
	skb->mark = 0;
	return finish(skb, POINT_FROM_POD, pod_outcome(skb));
}

static __always_inline outcome uplink_outcome(struct __sk_buff *skb)
{
	struct packet p = {};
	outcome result;

	if (!is_ip(skb) || skb->pkt_type != PACKET_HOST)
		return ACTION_IGNORE;
	read_outermost(skb, &p);
	/* Only XFRM can have left this mark: a packet loses its mark when it enters
	 * the namespace. */
	if ((skb->mark & MARK_DIRECTION) == MARK_DECRYPT)
		return decrypted_ingress(skb, &p);
	result = srv6_ingress(skb, &p) ?: nat_ingress(skb, &p);
	if (result)
		return result;
	result = cluster_ingress(skb, &p);
	return result == ACTION_PASS && is_noise(skb, &p) ? ACTION_IGNORE : result;
}

SEC("tc")
int from_uplink(struct __sk_buff *skb)
{
	return finish(skb, POINT_FROM_UPLINK, uplink_outcome(skb));
}

SEC("tc")
int from_decrypt(struct __sk_buff *skb)
{
	struct packet p = {};

	read_outermost(skb, &p);
	return finish(skb, POINT_FROM_DECRYPT, decrypted_ingress(skb, &p));
}

SEC("tc")
int to_uplink(struct __sk_buff *skb)
{
	struct packet p = {};

	if (!is_ip(skb))
		return TC_ACT_UNSPEC;
	read_outermost(skb, &p);
	if (leaks_plaintext(skb, &p))
		return finish(skb, POINT_TO_UPLINK, DROP(UNENCRYPTED));
	return finish(skb, POINT_TO_UPLINK, is_noise(skb, &p) ? ACTION_IGNORE : ACTION_PASS);
}

char LICENSE[] SEC("license") = "Dual BSD/GPL";
