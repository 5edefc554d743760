// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The memory that the device uses: regions, queues and doorbell records. */
#include <limits.h>

#include "arbel.h"

/* ib_mthca takes a request without its part for a sign of an outdated provider, and warns. */
struct ibv_mr *arbel_reg_mr(struct ibv_pd *pd, void *address, size_t length, uint64_t iova,
			    int access)
{
	WEFT_MESSAGE(ibv_reg_mr, mthca_reg_mr) request = {};
	struct verbs_mr *mr = calloc(1, sizeof(*mr));
	struct ib_uverbs_reg_mr_resp response;

	if (!mr)
		return NULL;
	return weft_outcome(mr, ibv_cmd_reg_mr(pd, address, length, iova, access, mr, &request.core,
					       sizeof(request), &response, sizeof(response)));
}

/*
 * The memory comes from @allocator, which may be NULL, and is registered in @pd. @memory starts
 * zeroed, and needs arbel_queue_memory_free() even if this fails.
 */
int arbel_queue_memory_alloc(struct arbel_queue_memory *memory, struct weft_pd *allocator,
			     uint64_t resource, size_t size, struct ibv_pd *pd)
{
	int access = resource == ARBEL_RESOURCE_CQ ? IBV_ACCESS_LOCAL_WRITE : 0;
	struct weft_buf *buf = &memory->buf;
	int error;

	error = weft_buf_alloc(buf, allocator, resource, size);
	if (error)
		return error;

	/* Older kernels pin the shared page of zeroes for a reader, and we would write to a copy. */
	memset(buf->memory, 0, buf->size);
	memory->mr = arbel_reg_mr(pd, buf->memory, buf->size, 0, access);
	return memory->mr ? 0 : errno;
}

void arbel_queue_memory_free(struct arbel_queue_memory *memory)
{
	/* This fails only once the device is gone, and the region with it. */
	if (memory->mr && weft_dereg_mr(verbs_get_mr(memory->mr)))
		free(memory->mr);
	weft_buf_free(&memory->buf);
}

/* @table starts zeroed, and needs arbel_dbrecs_destroy() even if this fails. */
int arbel_dbrecs_create(struct arbel_dbrec_table *table, size_t bytes)
{
	if (bytes <= 2 * ARBEL_PAGE_SIZE || bytes % (2 * ARBEL_PAGE_SIZE))
		return EPROTO;

	pthread_mutex_init(&table->lock, NULL);
	table->size = bytes / sizeof(struct arbel_dbrec);
	table->used = calloc(table->size / CHAR_BIT, 1);
	if (!table->used)
		return ENOMEM;
	return weft_buf_alloc(&table->buf, NULL, 0, bytes);
}

void arbel_dbrecs_destroy(struct arbel_dbrec_table *table)
{
	weft_buf_free(&table->buf);
	free(table->used);
}

/* Turns a record's distance from one end of the table into its index, and back. */
static uint32_t mirror(const struct arbel_dbrec_table *table, uint32_t value, bool top)
{
	return top ? table->size - 1 - value : value;
}

/* Returns a zeroed record and says where it is, as the kernel wants to know; or returns NULL. */
struct arbel_dbrec *arbel_dbrec_alloc(struct arbel_context *context, enum arbel_dbrec_type type,
				      __u32 *index, __u64 *page)
{
	bool top = type != ARBEL_DBREC_CQ_ARM && type != ARBEL_DBREC_SQ;
	struct arbel_dbrec_table *table = &context->dbrecs;
	/* The device may scan each group to its end, and cards have always had a gap between them. */
	uint32_t limit = table->size / 2 - ARBEL_DBRECS_PER_PAGE;
	struct arbel_dbrec *record = NULL;

	pthread_mutex_lock(&table->lock);
	while (!record && table->first_free[top] < limit) {
		*index = mirror(table, table->first_free[top]++, top);
		if (isclr(table->used, *index)) {
			setbit(table->used, *index);
			record = (struct arbel_dbrec *)table->buf.memory + *index;
		}
	}
	pthread_mutex_unlock(&table->lock);

	*page = (uintptr_t)record & ~(uintptr_t)(ARBEL_PAGE_SIZE - 1);
	return record;
}

/* A queue has no number until the kernel has created it. */
void arbel_dbrec_set_queue(struct arbel_dbrec *record, enum arbel_dbrec_type type, uint32_t number)
{
	arbel_store(&record->queue, htobe32(FIELD_PREP(ARBEL_DBREC_NUMBER, number) |
					    FIELD_PREP(ARBEL_DBREC_TYPE, type)));
}

void arbel_dbrec_free(struct arbel_context *context, struct arbel_dbrec *record)
{
	struct arbel_dbrec_table *table = &context->dbrecs;
	uint32_t index;
	bool top;

	if (!record)
		return;
	index = record - (struct arbel_dbrec *)table->buf.memory;
	top = index >= table->size / 2;
	*record = (struct arbel_dbrec){};

	pthread_mutex_lock(&table->lock);
	clrbit(table->used, index);
	table->first_free[top] = MIN(table->first_free[top], mirror(table, index, top));
	pthread_mutex_unlock(&table->lock);
}
