/* SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB */
/* What the tests of libcdma share. Objects are destroyed at the end of the case. */
#ifndef SELFTESTS_CDMA_DMA_H
#define SELFTESTS_CDMA_DMA_H

#include <cdma_u_lib.h>

#include "region.h"

/* A segment, whose memory has a shadow. */
struct area {
	struct region *region;
	struct dma_seg *seg;
};

/* A queue to its own device, and memory for both ends. */
struct loop {
	struct dma_context *context;
	struct dma_queue *queue;
	struct area local;
	struct area remote;
};

#define LOOP_SIZE (64 * 1024)

uint32_t rig_eid(const struct rig *rig);
struct dma_context *context_open(const struct rig *rig);
struct dma_queue *queue_open(struct dma_context *context, uint32_t eid, uint32_t depth,
			     bool events);
struct area area_over(struct dma_context *context, struct region *region, size_t offset,
		      size_t length);
struct area area_create(struct dma_context *context, size_t size);
struct loop loop_open(const struct rig *rig, uint32_t depth, bool events);

/* A part of @whole, valid until the end of the case. */
struct dma_seg *part(const struct dma_seg *whole, int64_t offset, uint64_t length);

/* The next record, by polling or by sleeping as the queue's mode says. */
struct dma_cr queue_next(struct dma_queue *queue);
void queue_expect(struct dma_queue *queue, enum dma_cr_status status);

/* Posts a write of fresh data between the same places of the two areas, and replays it. */
void loop_post(const struct loop *loop, size_t offset, size_t length);
void loop_verify(const struct loop *loop);
void loop_exercise(const struct loop *loop);

#endif
