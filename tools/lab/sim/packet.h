/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* A packet in one buffer, with room for lower layers to add their headers and trailers. */
#ifndef WEFT_SIM_PACKET_H
#define WEFT_SIM_PACKET_H

#include <sys/queue.h>

#include "util.h"

#define PACKET_HEADROOM 128
#define PACKET_TAILROOM 8

struct packet {
	STAILQ_ENTRY(packet) entry;
	u8 *data;
	u32 len;
	u8 buffer[];
};

/* Returns a packet of @len undefined bytes, which free() releases. */
static inline struct packet *packet_alloc(u32 len)
{
	struct packet *packet = xmalloc(sizeof(*packet) + PACKET_HEADROOM + len + PACKET_TAILROOM);

	packet->data = packet->buffer + PACKET_HEADROOM;
	packet->len = len;
	return packet;
}

static inline struct packet *packet_clone(const struct packet *packet)
{
	struct packet *clone = packet_alloc(packet->len);

	memcpy(clone->data, packet->data, packet->len);
	return clone;
}

/* Extends the packet at the front, and returns the new start. */
static inline void *packet_push(struct packet *packet, u32 len)
{
	assert(len <= packet->data - packet->buffer);
	packet->len += len;
	packet->data -= len;
	return packet->data;
}

#endif
