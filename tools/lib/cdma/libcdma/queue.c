// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating and deleting queues. Each has a path, a JFS, a JFC and a descriptor for its events. */
#include <sys/param.h>

#include "native.h"

#define RNR_RETRIES 7
/* 8 s */
#define TIMEOUT_CODE 2

#define RING_DESCRIPTION(ring) { .in_address = (uintptr_t)&(ring), .in_length = sizeof(ring) }

static int create_container(struct context *context, struct queue *queue)
{
	const struct queue_cfg *config = &queue->public.cfg;
	struct cdma_abi_create_queue args = {
		.in.depth = config->queue_depth,
		.in.destination_cna = config->dcna,
		.in.remote_eid = queue->remote_eid,
		.in.priority = config->priority,
		.in.user_context = config->user_ctx,
		.in.transport_mode = config->trans_mode,
	};
	int error = command(context->fd, CDMA_ABI_CREATE_QUEUE, &args);

	queue->handle = (struct handle){ args.out.handle, !error };
	queue->public.queue_id = args.out.id;
	return error;
}

static int create_jfc(struct context *context, struct queue *queue)
{
	struct cdma_jfc *jfc = &queue->jfc;
	struct cdma_abi_jfc_ring ring = {
		.address = (uintptr_t)jfc->ring,
		.length = jfc->entries * jfc->stride,
		.doorbell = (uintptr_t)jfc->doorbell,
		.tid = context->public.tid,
	};
	struct cdma_abi_create_jfc args = {
		.in.depth = jfc->entries,
		.in.ceq = queue->public.queue_id % MAX(context->caps.ceq_cnt, 1),
		.in.queue = queue->handle.value,
		.ring = RING_DESCRIPTION(ring),
	};
	struct cdma_abi_create_jfce jfce = {};
	int error = command(context->fd, CDMA_ABI_CREATE_JFCE, &jfce);

	if (error)
		return error;
	queue->jfce = args.in.jfce_fd = jfce.out.fd;
	args.in.jfce_id = jfce.out.id;
	error = command(context->fd, CDMA_ABI_CREATE_JFC, &args);
	if (error)
		return error;

	queue->jfc_handle = (struct handle){ args.out.handle, true };
	jfc->id = args.out.id;
	jfc->arm_page = context->arm_page;
	/* As created, it would interrupt for every completion. */
	cdma_jfc_arm(jfc, true);
	return 0;
}

static int create_ctp(struct context *context, struct queue *queue)
{
	struct cdma_abi_create_ctp args = {
		.in.destination_cna = queue->public.cfg.dcna,
		.in.eid_index = context->source.eid_idx,
		.in.upi = context->source.upi,
		.in.source_eid = context->source.eid.dw0,
		.in.destination_eid = queue->remote_eid,
		.in.queue = queue->handle.value,
	};
	int error = command(context->fd, CDMA_ABI_CREATE_CTP, &args);

	queue->ctp_handle = (struct handle){ args.out.handle, !error };
	queue->tpn = args.out.tpn;
	return error;
}

static int create_jfs(struct context *context, struct queue *queue)
{
	const struct queue_cfg *config = &queue->public.cfg;
	struct cdma_jfs *jfs = &queue->jfs;
	struct cdma_abi_jfs_ring ring = {
		.address = (uintptr_t)jfs->ring,
		.length = jfs->blocks * CDMA_BLOCK_SIZE,
		.user_data = CDMA_USER_DATA,
		.request_blocks = CDMA_MAX_BLOCKS,
		.queue = queue->handle.value,
		.tid = context->public.tid,
	};
	struct cdma_abi_create_jfs args = {
		.in.depth = config->queue_depth,
		.in.eid_index = context->source.eid_idx,
		.in.priority = config->priority,
		.in.max_sges = 1,
		.in.max_remote_sges = 1,
		.in.rnr_retries = RNR_RETRIES,
		.in.timeout = TIMEOUT_CODE,
		.in.jfc = queue->jfc.id,
		.in.queue = queue->handle.value,
		.in.remote_eid = queue->remote_eid,
		.in.tpn = queue->tpn,
		.in.transport_mode = config->trans_mode,
		.ring = RING_DESCRIPTION(ring),
	};
	int error = command(context->fd, CDMA_ABI_CREATE_JFS, &args);

	if (error)
		return error;
	queue->jfs_handle = (struct handle){ args.out.handle, true };
	jfs->id = args.out.id;
	jfs->page = map_doorbells(context, CDMA_ABI_MAP_JFS, jfs->id);
	return jfs->page ? cdma_jfc_attach(&queue->jfc, jfs) : errno;
}

/*
 * A queue takes requests until its ring is full, which programs written for openEuler's library
 * may count on. So the JFC has an entry for each block, and the device never waits for room.
 */
static int create_rings(struct context *context, struct queue *queue)
{
	uint32_t blocks = cdma_ring_entries(queue->public.cfg.queue_depth * CDMA_MAX_BLOCKS);
	uint32_t entries = MIN(blocks, cdma_ring_entries(context->caps.max_jfc_depth));
	int error;

	error = cdma_jfs_create(&queue->jfs, blocks, entries);
	if (error)
		return error;
	return cdma_jfc_create(&queue->jfc, entries, context->cqe_size);
}

static void delete_member(struct context *context, struct queue *queue, struct handle member,
			  enum cdma_abi_command number, size_t size)
{
	/* The longest of the three, which begin alike. */
	struct cdma_abi_delete_jfc args = {
		.in.handle = member.value,
		.in.queue = queue->handle.value,
	};

	if (member.valid)
		command_of_size(context->fd, number, &args, size);
}

/* A deletion fails only if the device has gone, and then the kernel has done it already. */
static void queue_free(struct context *context, struct queue *queue)
{
	struct cdma_abi_delete_queue args = { .in.handle = queue->handle.value };

	delete_member(context, queue, queue->jfs_handle, CDMA_ABI_DELETE_JFS,
		      sizeof(struct cdma_abi_delete));
	delete_member(context, queue, queue->ctp_handle, CDMA_ABI_DELETE_CTP,
		      sizeof(struct cdma_abi_delete));
	delete_member(context, queue, queue->jfc_handle, CDMA_ABI_DELETE_JFC,
		      sizeof(struct cdma_abi_delete_jfc));
	if (queue->jfce >= 0)
		close(queue->jfce);
	if (queue->handle.valid)
		command(context->fd, CDMA_ABI_DELETE_QUEUE, &args);

	cdma_jfs_destroy(&queue->jfs);
	cdma_jfc_destroy(&queue->jfc);
	free(queue);
}

struct dma_queue *dma_alloc_queue(struct dma_context *public, struct queue_cfg *config)
{
	static int (*const steps[])(struct context *context, struct queue *queue) = {
		create_rings, create_container, create_jfc, create_ctp, create_jfs,
	};
	struct context *context = to_context(public);
	struct queue *queue;

	if (!context || !config || !config->queue_depth ||
	    config->queue_depth > MIN(context->caps.max_jfs_depth, context->caps.max_jfc_depth))
		return refuse(EINVAL);
	queue = calloc(1, sizeof(*queue));
	if (!queue)
		return NULL;

	queue->public.ctx = public;
	memcpy(&queue->public.cfg, config, offsetof(struct queue_cfg, rsv_bitmap));
	queue->remote_eid = config->rmt_eid.dw0;
	/* A native JFC raises a single event only for a solicited completion. */
	queue->flags =
		CDMA_SQE_SIGNALED | CDMA_SQE_FENCE | (config->event_mode ? CDMA_SQE_SOLICITED : 0);
	queue->jfce = -1;
	pthread_mutex_init(&queue->sleeper, NULL);
	for (size_t i = 0; i < sizeof(steps) / sizeof(*steps); i++) {
		int error = steps[i](context, queue);

		if (error) {
			queue_free(context, queue);
			return refuse(error);
		}
	}

	pthread_mutex_lock(&context->lock);
	LIST_INSERT_HEAD(&context->queues, queue, link);
	pthread_mutex_unlock(&context->lock);
	return &queue->public;
}

void dma_free_queue(struct dma_queue *public)
{
	struct queue *queue = to_queue(public);
	struct context *context;

	if (!queue)
		return;
	context = to_context(public->ctx);
	pthread_mutex_lock(&context->lock);
	LIST_REMOVE(queue, link);
	pthread_mutex_unlock(&context->lock);
	queue_free(context, queue);
}
