// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Local memory that requests and peers may use, and descriptions of peers' memory. */
#include <ummu_api.h>

#include "native.h"

static bool is_range(const struct dma_seg_cfg *config)
{
	return config && config->addr && config->len && config->len <= UINT64_MAX - config->addr;
}

static struct dma_seg describe(const struct dma_seg_cfg *config, uint32_t tid)
{
	return (struct dma_seg){
		.sva = config->addr,
		.len = config->len,
		.tid = tid,
		.token_value = config->token_value,
		.token_value_valid = config->token_value_valid,
	};
}

static int grant_and_pin(struct context *context, struct segment *segment)
{
	struct ummu_token_info token = { .tokenVal = segment->public.token_value };
	struct ummu_seg_attr attr = { .token = &token, .e_bit = UMMU_EBIT_OFF };
	struct cdma_abi_register_segment args = {
		.in.address = (uintptr_t)segment->memory,
		.in.length = segment->length,
	};
	uint32_t tid = context->public.tid;
	int error = -ummu_grant(tid, segment->memory, segment->length, MAPT_PERM_RW, &attr);

	if (error)
		return error;
	error = command(context->fd, CDMA_ABI_REGISTER_SEGMENT, &args);
	if (error)
		ummu_ungrant(tid, segment->memory, segment->length);
	segment->public.handle = args.out.handle;
	return error;
}

struct dma_seg *dma_register_seg(struct dma_context *public, struct dma_seg_cfg *config)
{
	struct context *context = to_context(public);
	struct segment *segment;
	int error;

	if (!context || !is_range(config) || config->addr + config->len > UINTPTR_MAX)
		return refuse(EINVAL);
	segment = malloc(sizeof(*segment));
	if (!segment)
		return NULL;

	segment->public = describe(config, public->tid);
	segment->context = context;
	segment->memory = (void *)(uintptr_t)config->addr;
	segment->length = config->len;
	error = grant_and_pin(context, segment);
	if (error) {
		free(segment);
		return refuse(error);
	}

	pthread_mutex_lock(&context->lock);
	LIST_INSERT_HEAD(&context->segments, segment, link);
	pthread_mutex_unlock(&context->lock);
	return &segment->public;
}

void dma_unregister_seg(struct dma_context *public, struct dma_seg *seg)
{
	struct segment *segment = (struct segment *)seg;
	struct cdma_abi_unregister_segment args = {};
	struct context *context;

	if (!public || !segment)
		return;
	/* In another context the handle would name another segment. */
	context = segment->context;
	pthread_mutex_lock(&context->lock);
	LIST_REMOVE(segment, link);
	pthread_mutex_unlock(&context->lock);

	args.in.handle = seg->handle;
	command(context->fd, CDMA_ABI_UNREGISTER_SEGMENT, &args);
	ummu_ungrant(context->public.tid, segment->memory, segment->length);
	free(segment);
}

struct dma_seg *dma_import_seg(struct dma_seg_cfg *config)
{
	struct dma_seg *segment;

	if (!is_range(config))
		return refuse(EINVAL);
	segment = malloc(sizeof(*segment));
	if (segment)
		*segment = describe(config, config->tid);
	return segment;
}

void dma_unimport_seg(struct dma_seg *segment)
{
	free(segment);
}
