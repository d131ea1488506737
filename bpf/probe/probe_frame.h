/* SPDX-License-Identifier: (GPL-2.0-only OR BSD-2-Clause) */
/* Sightings of whole frames, at endpoints and at the underlay's ports. */
#pragma once

#include "probe.h"

#define SNAP_LEN 9216

enum sighting {
	SEEN_SENT,
	SEEN_RECEIVED,
	SEEN_FLOODED,
	/* The underlay's drops, which carry the frame too. */
	SEEN_NO_ROUTE,
	SEEN_LINK_CUT,
	SEEN_LOOP,
	SEEN_LINK_MTU,
};

/* The frame follows. */
struct frame_event {
	struct probe_header header;
	enum sighting sighting;
};

struct frame_buffer {
	struct frame_event event;
	__u8 frame[SNAP_LEN];
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct frame_buffer);
} frame_buffers SEC(".maps");

/* The prober looks at the ring when its send returns, so a wake-up would only
 * cost an interrupt. */
static __always_inline void emit(struct probe_state *state, void *event, __u64 size)
{
	if (bpf_ringbuf_output(&probe_events, event, size, BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&state->lost, 1);
}

static __always_inline void record_at(struct __sk_buff *skb, __u32 place, enum sighting sighting)
{
	struct probe_state *state = probe_state();
	struct frame_buffer *buffer;
	__u32 zero = 0;
	__u64 len;

	if (!state || !state->armed)
		return;
	buffer = bpf_map_lookup_elem(&frame_buffers, &zero);
	if (!buffer)
		return;
	len = bounded_size(skb->len, SNAP_LEN);
	if (bpf_skb_load_bytes(skb, 0, buffer->frame, len))
		return;
	buffer->event.header.source = place;
	buffer->event.header.kind = PROBE_FRAME;
	buffer->event.sighting = sighting;
	emit(state, buffer, sizeof(buffer->event) + len);
}

/* One program serves every interface: the filter's class ID names the place. */
static __always_inline void record(struct __sk_buff *skb, enum sighting sighting)
{
	record_at(skb, skb->tc_classid, sighting);
}
