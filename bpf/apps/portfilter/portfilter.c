//go:build ignore

/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* builtin:portfilter counts unicast packets, and drops UDP to one port. */

#include <stdbool.h>
#include <linux/if_ether.h>
#include <linux/in.h>
#include <linux/ip.h>
#include <linux/ipv6.h>
#include <linux/pkt_cls.h>
#include <linux/udp.h>

#include "../counts.h"
#include <bpf/bpf_endian.h>

#define IP_FRAGMENT_OFFSET 0x1fff

enum counter { SEEN, DROPPED };

/* 0 blocks nothing. */
volatile const __u16 blocked_port;

static __always_inline bool fetch(void *ctx, bool xdp, __u32 offset, void *to, __u32 size)
{
	return !(xdp ? bpf_xdp_load_bytes(ctx, offset, to, size) : bpf_skb_load_bytes(ctx, offset, to, size));
}

/* Returns where the UDP header starts, or 0 if none follows the IP header. */
static __always_inline __u32 find_udp(void *ctx, bool xdp)
{
	struct ipv6hdr ipv6;
	struct ethhdr eth;
	struct iphdr ip;

	if (!fetch(ctx, xdp, 0, &eth, sizeof(eth)))
		return 0;
	if (eth.h_proto == bpf_htons(ETH_P_IPV6) && fetch(ctx, xdp, ETH_HLEN, &ipv6, sizeof(ipv6)))
		return ipv6.nexthdr == IPPROTO_UDP ? ETH_HLEN + sizeof(ipv6) : 0;
	if (eth.h_proto != bpf_htons(ETH_P_IP) || !fetch(ctx, xdp, ETH_HLEN, &ip, sizeof(ip)))
		return 0;
	if (ip.protocol != IPPROTO_UDP || ip.frag_off & bpf_htons(IP_FRAGMENT_OFFSET))
		return 0;
	return ETH_HLEN + ip.ihl * 4;
}

/* The stack sends multicast on timers of its own, which no run could repeat. */
static __always_inline bool unicast(void *ctx, bool xdp)
{
	__u8 first;

	return fetch(ctx, xdp, 0, &first, sizeof(first)) && !(first & 1);
}

static __always_inline bool blocks(void *ctx, bool xdp)
{
	__u32 offset = find_udp(ctx, xdp);
	struct udphdr udp;

	if (unicast(ctx, xdp))
		count(SEEN);
	if (!blocked_port || !offset || !fetch(ctx, xdp, offset, &udp, sizeof(udp)))
		return false;
	if (udp.dest != bpf_htons(blocked_port))
		return false;
	count(DROPPED);
	return true;
}

SEC("xdp")
int filter_xdp(struct xdp_md *ctx)
{
	return blocks(ctx, true) ? XDP_DROP : XDP_PASS;
}

/* TC_ACT_OK would take the packet past the datapath. */
SEC("tc")
int filter_tc(struct __sk_buff *skb)
{
	return blocks(skb, false) ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}

SEC("tcx/ingress")
int filter_tcx(struct __sk_buff *skb)
{
	return blocks(skb, false) ? TC_ACT_SHOT : TC_ACT_UNSPEC;
}
