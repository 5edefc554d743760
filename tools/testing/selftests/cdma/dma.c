// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include <endian.h>

#include "dma.h"

#define EID_BITS 0xfffff

/* The port's GID ends with the device's first EID. */
uint32_t rig_eid(const struct rig *rig)
{
	return be64toh(rig->gid.global.interface_id) & EID_BITS;
}

static int close_context(void *object)
{
	struct dma_context *context = object;
	struct dma_device *device = context->dma_dev;

	dma_delete_context(context);
	dma_free_device_list(device, 1);
	return 0;
}

struct dma_context *context_open(const struct rig *rig)
{
	struct dev_eid eid = { .dw0 = rig_eid(rig) };
	struct dma_context *context;

	require_driver(rig, "weft_cdma");
	context = check_ptr(dma_create_context(check_ptr(dma_get_device_by_eid(&eid))));
	defer(close_context, context, "context");
	return context;
}

static int close_queue(void *queue)
{
	dma_free_queue(queue);
	return 0;
}

struct dma_queue *queue_open(struct dma_context *context, uint32_t eid, uint32_t depth, bool events)
{
	struct queue_cfg config = {
		.queue_depth = depth,
		.user_ctx = random_u64(),
		.rmt_eid.dw0 = eid,
		.event_mode = events,
	};
	struct dma_queue *queue = check_ptr(dma_alloc_queue(context, &config));

	defer(close_queue, queue, "queue");
	return queue;
}

/* The segment goes with its context. */
struct area area_over(struct dma_context *context, struct region *region, size_t offset,
		      size_t length)
{
	struct dma_seg_cfg config = {
		.addr = (uintptr_t)region->mem + offset,
		.len = length,
		.token_value = random_between(1, UINT32_MAX),
		.token_value_valid = true,
	};

	return (struct area){ region, check_ptr(dma_register_seg(context, &config)) };
}

struct area area_create(struct dma_context *context, size_t size)
{
	return area_over(context, region_wrap(map_pages(size), size), 0, size);
}

struct loop loop_open(const struct rig *rig, uint32_t depth, bool events)
{
	struct loop loop = { .context = context_open(rig) };

	loop.local = area_create(loop.context, LOOP_SIZE);
	loop.remote = area_create(loop.context, LOOP_SIZE);
	loop.queue = queue_open(loop.context, rig_eid(rig), depth, events);
	return loop;
}

struct dma_seg *part(const struct dma_seg *whole, int64_t offset, uint64_t length)
{
	struct dma_seg *seg = zalloc(1, sizeof(*seg));

	*seg = *whole;
	seg->sva += offset;
	seg->len = length;
	return seg;
}

struct dma_cr queue_next(struct dma_queue *queue)
{
	struct waiter waiter = {};
	struct dma_cr record;
	int count;

	if (queue->cfg.event_mode) {
		uint64_t start = now_ms();

		count = dma_wait_queue(queue, 1, WAIT_TIMEOUT_MS, &record);
		/* It looks once more when its time is up, which would hide a lost event. */
		check(now_ms() - start < WAIT_TIMEOUT_MS);
	} else {
		while (!(count = dma_poll_queue(queue, 1, &record)) && keep_waiting(&waiter))
			continue;
	}
	check_eq(count, 1);
	return record;
}

void queue_expect(struct dma_queue *queue, enum dma_cr_status status)
{
	check_eq(queue_next(queue).status, status);
}

void loop_post(const struct loop *loop, size_t offset, size_t length)
{
	struct region *from = loop->local.region;

	region_scramble(from, offset, length);
	memcpy(loop->remote.region->expected + offset, from->expected + offset, length);
	check_eq(dma_write(loop->queue, part(loop->remote.seg, offset, length),
			   part(loop->local.seg, offset, length)),
		 DMA_STATUS_OK);
}

void loop_verify(const struct loop *loop)
{
	region_verify(loop->local.region);
	region_verify(loop->remote.region);
}

void loop_exercise(const struct loop *loop)
{
	loop_post(loop, 3, 5000);
	queue_expect(loop->queue, DMA_CR_SUCCESS);
	loop_verify(loop);
}
