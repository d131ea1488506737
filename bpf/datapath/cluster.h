/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The cluster network: delivery to pods, and the marks that steer IPsec. */
#pragma once

#include "fib.h"
#include "icmp.h"
#include "trace.h"

#define MARK_DIRECTION 0x0f00
#define MARK_ENCRYPT 0x0e00
#define MARK_DECRYPT 0x0d00
#define MARK_NODE_ID_SHIFT 16
#define MARK_KEY_SHIFT 12

/* The outer IPv4 header, ESP's own with its IV, the most padding, the trailer and the ICV. */
#define ESP_TUNNEL_OVERHEAD (20 + 16 + 3 + 2 + 16)

static __always_inline const struct local_pod *find_local_pod(const struct addr *ip)
{
	const struct local_pod *pod = bpf_map_lookup_elem(&local_pods, ON_STACK(ip));

	trace_row(TABLE_LOCAL_PODS, ip, 0);
	return pod && pod->ifindex ? pod : NULL;
}

static __always_inline const struct endpoint *find_endpoint(const struct addr *ip)
{
	return bpf_map_lookup_elem(&endpoints, ON_STACK(ip));
}

/* Returns 0 for an address that is no peer's. */
static __always_inline __u16 find_node_id(const struct addr *node)
{
	const __u16 *id = bpf_map_lookup_elem(&node_ids, ON_STACK(node));

	trace_row(TABLE_NODE_IDS, node, 0);
	return id ? *id : 0;
}

static __always_inline outcome deliver(struct __sk_buff *skb, const struct packet *p,
				       const struct local_pod *pod)
{
	if (p->malformed)
		return DROP(MALFORMED_INNER);
	if (p->ttl <= 1)
		return DROP(TTL_EXCEEDED);
	if (take_hop(skb, p, &pod->macs))
		return ACTION_DISCARD;
	trace_target(pod->ifindex, NULL);
	/* Not a peer redirect, which would leave XFRM's record of decryption on the
	 * packet for the pod's stack to object to. */
	bpf_redirect(pod->ifindex, 0);
	return ACTION_DELIVER;
}

static __always_inline outcome mark_for_encryption(struct __sk_buff *skb, const struct endpoint *endpoint)
{
	__u16 id = endpoint->node_id ?: find_node_id(&endpoint->node);
	const __u8 *key;

	if (!id)
		return DROP(NO_NODE_ID);
	key = bpf_map_lookup_elem(&encrypt_keys, &id);
	trace_row(TABLE_ENCRYPT_KEYS, NULL, id);
	skb->mark = (__u32)id << MARK_NODE_ID_SHIFT | (key ? *key : 0) << MARK_KEY_SHIFT | MARK_ENCRYPT;
	return ACTION_ENCRYPT;
}

static __always_inline outcome forward_plain(struct __sk_buff *skb, const struct packet *p,
					     const struct addr *to, const struct settings *node)
{
	struct bpf_redir_neigh next = {};

	if (addr_is_ipv4(to)) {
		next.nh_family = AF_INET;
		next.ipv4_nh = to->words[3];
	} else {
		next.nh_family = AF_INET6;
		__builtin_memcpy(next.ipv6_nh, to->words, sizeof(next.ipv6_nh));
	}
	/* The redirect replaces these MACs with the neighbour's. */
	if (take_hop(skb, p, &node->to_gateway))
		return ACTION_DISCARD;
	trace_target(0, to);
	bpf_redirect_neigh(node->uplink, &next, sizeof(next), 0);
	return ACTION_FORWARD;
}

GLOBAL outcome cluster_egress(struct __sk_buff *skb, const struct packet *p)
{
	const struct settings *node = get_settings();
	const struct endpoint *endpoint;
	const struct local_pod *pod;
	__u32 mtu;

	if (!p || !node)
		return ACTION_DISCARD;
	pod = find_local_pod(&p->src);
	if (!pod || pod->ifindex != skb->ifindex)
		return DROP(SPOOFED_SOURCE);
	pod = find_local_pod(&p->dst);
	if (pod)
		return deliver(skb, p, pod);

	endpoint = find_endpoint(&p->dst);
	trace_row(TABLE_ENDPOINTS, &p->dst, 0);
	if (!endpoint || is_own_address(node, &endpoint->node))
		return DROP(NO_ENDPOINT);
	if (!has_route(skb, &endpoint->node))
		return DROP(NO_ROUTE);
	if (p->ttl <= 1)
		return DROP(TTL_EXCEEDED);
	mtu = uplink_mtu(skb, node);
	/* Only a link below Ethernet's size is too small for a pod's own MTU. The kernel's
	 * ICMP error would not do, as the node has no route to the pod. */
	if (mtu < ETH_DATA_LEN) {
		mtu -= node->ipsec ? ESP_TUNNEL_OVERHEAD : 0;
		if (wire_length(skb, ETH_HLEN, p) > mtu)
			return reject_too_big(skb, p, mtu);
	}
	if (node->ipsec)
		return mark_for_encryption(skb, endpoint);
	return forward_plain(skb, p, &endpoint->node, node);
}

GLOBAL outcome decrypted_ingress(struct __sk_buff *skb, const struct packet *p)
{
	const struct local_pod *pod;

	if (!p)
		return ACTION_DISCARD;
	if (p->malformed)
		return DROP(MALFORMED_INNER);
	pod = find_local_pod(&p->dst);
	return pod ? deliver(skb, p, pod) : DROP(NO_ENDPOINT);
}

static __always_inline outcome mark_for_decryption(struct __sk_buff *skb, const struct packet *p)
{
	__u16 id = find_node_id(&p->src);

	if (!id)
		return DROP(NO_NODE_ID);
	skb->mark = (__u32)id << MARK_NODE_ID_SHIFT | MARK_DECRYPT;
	return ACTION_DECRYPT;
}

GLOBAL outcome cluster_ingress(struct __sk_buff *skb, const struct packet *p)
{
	const struct settings *node = get_settings();
	const struct local_pod *pod;

	if (!p || !node)
		return ACTION_DISCARD;
	/* ESP to any other address would be forwarded, and taken for decrypted
	 * should its mark survive. */
	if (p->protocol == IPPROTO_ESP && is_own_address(node, &p->dst))
		return mark_for_decryption(skb, p);
	pod = find_local_pod(&p->dst);
	if (pod)
		return node->ipsec ? DROP(UNENCRYPTED) : deliver(skb, p, pod);
	/* Pod traffic that has come to the wrong node must not go round again. */
	if (find_endpoint(&p->dst) || find_endpoint(&p->src))
		return node->ipsec ? DROP(UNENCRYPTED) : DROP(NO_ENDPOINT);
	return ACTION_PASS;
}

/* The last line of defence, for when the XFRM policies are gone. It goes by
 * addresses, since a pod can send what looks like ESP. */
static __always_inline bool leaks_plaintext(const struct __sk_buff *skb, const struct packet *p)
{
	const struct settings *node = get_settings();

	if ((skb->mark & MARK_DIRECTION) == MARK_ENCRYPT && p->protocol != IPPROTO_ESP)
		return true;
	return node && node->ipsec && (bpf_map_lookup_elem(&local_pods, &p->src) || find_endpoint(&p->dst));
}
