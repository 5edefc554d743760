// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Creating, resizing, arming and destroying completion queues. */
#include <stdio.h>

#include "arbel.h"

/* What libfabric's reliable datagrams ask of a CQ for each peer. */
#define LIBFABRIC_ENTRIES 256

/* It sizes a CQ for 1,024 peers whatever the device can do, and then says only that it failed. */
static void advise_libfabric(const struct arbel_context *context, uint32_t entries)
{
	uint32_t most = context->limits.max_cqe;

	if (fi_getinfo && entries > most)
		fprintf(stderr,
			"weft_arbel: a CQ has at most %u entries, not %u. For libfabric, set FI_UNIVERSE_SIZE to the number of peers, up to %u.\n",
			most, entries, most / LIBFABRIC_ENTRIES);
}

/* Returns the size of a ring, which keeps one entry spare, or 0 if the device has none so large. */
static uint32_t ring_size(const struct arbel_context *context, uint32_t entries)
{
	if (!entries || entries > (uint32_t)context->limits.max_cqe)
		return 0;
	return arbel_round_up(entries + 1);
}

static int alloc_ring(struct arbel_cq *cq, struct arbel_queue_memory *memory, uint32_t size)
{
	struct arbel_cqe *ring;
	int error;

	error = arbel_queue_memory_alloc(memory, cq->core.pd, ARBEL_RESOURCE_CQ,
					 size * sizeof(*ring), cq->context->cq_pd);
	if (error)
		return error;

	ring = memory->buf.memory;
	for (uint32_t i = 0; i < size; i++)
		ring[i].owner = ARBEL_OWNER_HARDWARE;
	return 0;
}

static void free_cq(struct arbel_cq *cq)
{
	arbel_dbrec_free(cq->context, cq->arm_record);
	arbel_dbrec_free(cq->context, cq->ci_record);
	arbel_queue_memory_free(&cq->memory);
	weft_cq_cleanup(&cq->core);
	free(cq);
}

static int start(struct arbel_cq *cq, const struct ibv_cq_init_attr_ex *attr)
{
	WEFT_MESSAGE(ib_uverbs_create_cq_resp, mthca_create_cq_resp) response = {};
	WEFT_MESSAGE(ibv_create_cq, mthca_create_cq) request = {};
	struct mthca_create_cq *driver = &request.driver;
	struct arbel_context *context = cq->context;
	uint32_t size = ring_size(context, attr->cqe);
	int error;

	error = weft_cq_init(&cq->core, &context->verbs.context, attr, arbel_poll_locked);
	if (error)
		return error;
	if (!size) {
		advise_libfabric(context, attr->cqe);
		return EINVAL;
	}
	error = alloc_ring(cq, &cq->memory, size);
	if (error)
		return error;

	cq->ci_record = arbel_dbrec_alloc(context, ARBEL_DBREC_CQ_CI, &driver->set_db_index,
					  &driver->set_db_page);
	cq->arm_record = arbel_dbrec_alloc(context, ARBEL_DBREC_CQ_ARM, &driver->arm_db_index,
					   &driver->arm_db_page);
	if (!cq->ci_record || !cq->arm_record)
		return ENOMEM;

	driver->lkey = cq->memory.mr->lkey;
	driver->pdn = to_weft_pd(context->cq_pd)->number;
	error = ibv_cmd_create_cq(&context->verbs.context, size - 1, attr->channel,
				  attr->comp_vector, &cq->core.verbs.cq, &request.core,
				  sizeof(request), &response.core, sizeof(response));
	if (error)
		return error;

	cq->mask = size - 1;
	cq->number = response.driver.cqn;
	arbel_dbrec_set_queue(cq->ci_record, ARBEL_DBREC_CQ_CI, cq->number);
	arbel_dbrec_set_queue(cq->arm_record, ARBEL_DBREC_CQ_ARM, cq->number);
	return 0;
}

struct ibv_cq_ex *arbel_create_cq_ex(struct ibv_context *context, struct ibv_cq_init_attr_ex *attr)
{
	struct arbel_cq *cq = calloc(1, sizeof(*cq));
	int error;

	if (!cq)
		return NULL;
	cq->context = to_context(context);
	error = start(cq, attr);
	if (error) {
		free_cq(cq);
		return weft_refuse(error);
	}
	return &cq->core.verbs.cq_ex;
}

struct ibv_cq *arbel_create_cq(struct ibv_context *context, int entries,
			       struct ibv_comp_channel *channel, int vector)
{
	return ibv_cq_ex_to_cq(arbel_create_cq_ex(context, WEFT_CQ_ATTR(entries, channel, vector)));
}

static uint32_t count_unread(const struct arbel_cq *cq)
{
	uint32_t count = 0;

	while (count <= cq->mask && arbel_cqe_ready(arbel_cqe(cq, cq->consumer + count)))
		count++;
	udma_from_device_barrier();
	return count;
}

/* Leaves in @memory whichever ring is not in use. Needs the CQ's lock. */
static int switch_ring(struct arbel_cq *cq, struct arbel_queue_memory *memory, uint32_t size)
{
	WEFT_MESSAGE(ibv_resize_cq, mthca_resize_cq) request = { .driver.lkey = memory->mr->lkey };
	struct arbel_queue_memory old = cq->memory;
	struct arbel_cqe *ring = memory->buf.memory;
	struct ib_uverbs_resize_cq_resp response;
	int error;

	/* The device refuses this too, but ib_mthca makes ENOMEM of that. */
	if (count_unread(cq) >= size)
		return EINVAL;
	error = ibv_cmd_resize_cq(&cq->core.verbs.cq, size - 1, &request.core, sizeof(request),
				  &response, sizeof(response));
	if (error)
		return error;

	/* The device goes on counting in the new ring, and leaves room there for what is unread. */
	for (uint32_t i = cq->consumer, end = i + count_unread(cq); i != end; i++)
		ring[i & (size - 1)] = *arbel_cqe(cq, i);
	cq->memory = *memory;
	cq->mask = size - 1;
	*memory = old;
	return 0;
}

int arbel_resize_cq(struct ibv_cq *ibcq, int entries)
{
	struct arbel_cq *cq = to_cq(ibcq);
	uint32_t size = ring_size(cq->context, entries);
	struct arbel_queue_memory memory = {};
	int error;

	if (!size)
		return EINVAL;
	if (size - 1 == (uint32_t)ibcq->cqe)
		return 0;

	error = alloc_ring(cq, &memory, size);
	if (!error) {
		weft_spin_lock(&cq->core.lock);
		error = switch_ring(cq, &memory, size);
		weft_spin_unlock(&cq->core.lock);
	}
	arbel_queue_memory_free(&memory);
	return error;
}

int arbel_destroy_cq(struct ibv_cq *cq)
{
	int error = ibv_cmd_destroy_cq(cq);

	if (!error)
		free_cq(to_cq(cq));
	return error;
}

int arbel_req_notify_cq(struct ibv_cq *ibcq, int solicited_only)
{
	uint32_t command = solicited_only ? ARBEL_CQ_ARM_SOLICITED : ARBEL_CQ_ARM_NEXT;
	struct arbel_cq *cq = to_cq(ibcq);
	uint32_t sequence = cq->events + 1;
	uint32_t consumer = cq->consumer;
	uint32_t queue = FIELD_PREP(ARBEL_DBREC_NUMBER, cq->number) |
			 FIELD_PREP(ARBEL_DBREC_TYPE, ARBEL_DBREC_CQ_ARM) |
			 FIELD_PREP(ARBEL_DBREC_ARM_SEQUENCE, sequence) |
			 FIELD_PREP(ARBEL_DBREC_ARM_COMMAND, command);

	/* One store: the device may read the record at any time, and needs both words to agree. */
	*(volatile __be64 *)cq->arm_record = htobe64((uint64_t)consumer << 32 | queue);
	arbel_ring_doorbell(cq->context->uar + ARBEL_UAR_CQ_ARM,
			    FIELD_PREP(ARBEL_CQ_DB_SEQUENCE, sequence) |
				    FIELD_PREP(ARBEL_CQ_DB_COMMAND, command) |
				    FIELD_PREP(ARBEL_CQ_DB_CQN, cq->number),
			    consumer);
	return 0;
}

void arbel_cq_event(struct ibv_cq *cq)
{
	to_cq(cq)->events++;
}
