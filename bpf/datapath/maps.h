/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* The datapath's state. The loader sets max_entries of every hash map. */
#pragma once

#include "packet.h"

#define HASH_MAP(name, key_type, value_type)                                                       \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                              \
		__uint(max_entries, 1);                                                            \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

/* A pinned map outlives the programs; any other is refilled by the loader. */
#define PINNED_MAP(name, key_type, value_type)                                                     \
	struct {                                                                                   \
		__uint(type, BPF_MAP_TYPE_HASH);                                                   \
		__uint(map_flags, BPF_F_NO_PREALLOC);                                              \
		__uint(pinning, LIBBPF_PIN_BY_NAME);                                               \
		__uint(max_entries, 1);                                                            \
		__type(key, key_type);                                                             \
		__type(value, value_type);                                                         \
	} name SEC(".maps")

#define OWN_ADDRESSES 3

struct settings {
	struct addr own[OWN_ADDRESSES]; /* zero for one that the node lacks */
	__u32 source; /* for struct probe_header */
	__u32 uplink;
	struct macs to_gateway;
	__u32 ipsec;
	__u32 pod_xdp; /* some pod has an XDP program, which bpf_redirect_peer would skip */
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(pinning, LIBBPF_PIN_BY_NAME);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct settings);
} settings SEC(".maps");

/* A route lookup gives the same answer for such an address as for one with no route. */
static __always_inline bool is_own_address(const struct settings *node, const struct addr *addr)
{
	for (int i = 0; i < OWN_ADDRESSES; i++)
		if (addr_equal(&node->own[i], addr))
			return true;
	return false;
}

/* Asks the device, since its MTU can change at any time. */
static __always_inline __u32 uplink_mtu(struct __sk_buff *skb, const struct settings *node)
{
	__u32 mtu = 1;

	bpf_check_mtu(skb, node->uplink, &mtu, 0, 0);
	return mtu;
}

static __always_inline const struct settings *get_settings(void)
{
	__u32 zero = 0;

	return bpf_map_lookup_elem(&settings, &zero);
}

/* Padded with zeros. It fits the longest pod name and a sandbox's number. */
struct link_name {
	__u8 text[272];
};

/* The cluster network. */

struct local_pod {
	__u32 ifindex; /* 0 while there is no link of this name */
	struct macs macs;
	struct link_name link;
};

struct endpoint {
	struct addr node;
	__u16 node_id; /* overrides node_ids unless 0 */
};

PINNED_MAP(local_pods, struct addr, struct local_pod);
PINNED_MAP(endpoints, struct addr, struct endpoint);
PINNED_MAP(node_ids, struct addr, __u16);
PINNED_MAP(encrypt_keys, __u16, __u8);

/* The tenant networks. */

/* A block, and one field of a SID in host byte order. */
struct sid_key {
	__u8 block[6];
	__u16 field;
};

struct vrf {
	__u64 tag;
	__u64 packets;
	__u64 bytes;
	__u32 table;
};

struct attachment {
	struct addr ipv4, ipv6; /* zero if the pod has none */
	struct addr source;
	__u64 tag;
	__u32 table;
	bool tap;
};

struct vrf_link {
	struct attachment attachment;
	bool typed; /* the row named its type */
};

struct remote_key {
	struct addr ip;
	__u64 tag;
};

PINNED_MAP(locator_table, struct sid_key, __u8);
PINNED_MAP(function_table, struct sid_key, __u8);
PINNED_MAP(vrf_table, struct sid_key, struct vrf);
PINNED_MAP(remote_sids, struct remote_key, struct addr);

/* Programs do not read vrf_links, but attachments: those of its rows whose link
 * exists, by ifindex. */
PINNED_MAP(vrf_links, struct link_name, struct vrf_link);
HASH_MAP(attachments, __u32, struct attachment);
