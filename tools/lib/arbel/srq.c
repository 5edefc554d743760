// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* Shared receive queues, and their lists of free WQEs. */
#include "arbel.h"

static void append(struct arbel_srq *srq, uint32_t index)
{
	srq->slots[srq->last_free].next = index;
	arbel_store(&arbel_srq_wqe(srq, srq->last_free)->next,
		    htobe32(index << srq->stride_shift | ARBEL_NEXT_SRQ_VALID));
	srq->last_free = index;
}

/* Frees the WQE that a completion names by its @address. Returns false if none is posted there. */
bool arbel_srq_retire(struct arbel_srq *srq, uint32_t address, uint64_t *wr_id)
{
	uint32_t index = address >> srq->stride_shift;
	bool posted;

	weft_spin_lock(&srq->lock);
	posted = index < srq->size && srq->slots[index].posted;
	if (likely(posted)) {
		*wr_id = srq->slots[index].wr_id;
		srq->slots[index].posted = false;
		append(srq, index);
	}
	weft_spin_unlock(&srq->lock);
	return posted;
}

static void free_srq(struct arbel_context *context, struct arbel_srq *srq)
{
	arbel_dbrec_free(context, srq->record);
	arbel_queue_memory_free(&srq->memory);
	free(srq->slots);
	free(srq);
}

/* The ABI does not pass the geometry: the kernel works out the same. */
static int create_queue(struct arbel_srq *srq, struct ibv_pd *pd, const struct ibv_srq_attr *attr)
{
	const struct ibv_device_attr *limits = &to_context(pd->context)->limits;
	int error;

	if (!limits->max_srq)
		return EOPNOTSUPP;
	if (!attr->max_wr || attr->max_wr > (uint32_t)limits->max_srq_wr ||
	    attr->max_sge > (uint32_t)limits->max_srq_sge)
		return EINVAL;

	weft_spin_init(&srq->lock, weft_pd_needs_locks(to_weft_pd(pd)));
	srq->size = arbel_round_up(attr->max_wr + 1);
	srq->stride_shift = arbel_stride_shift(arbel_recv_wqe_size(attr->max_sge));
	srq->max_sge = attr->max_sge;
	srq->slots = calloc(srq->size, sizeof(*srq->slots));
	if (!srq->slots)
		return ENOMEM;
	error = arbel_queue_memory_alloc(&srq->memory, to_weft_pd(pd), ARBEL_RESOURCE_SRQ,
					 srq->size << srq->stride_shift, pd);
	if (error)
		return error;

	for (uint32_t i = 1; i < srq->size; i++)
		append(srq, i);
	return 0;
}

static int start(struct arbel_srq *srq, struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	WEFT_MESSAGE(ib_uverbs_create_srq_resp, mthca_create_srq_resp) response = {};
	WEFT_MESSAGE(ibv_create_srq, mthca_create_srq) request = {};
	int error;

	error = create_queue(srq, pd, &init->attr);
	if (error)
		return error;
	srq->record = arbel_dbrec_alloc(to_context(pd->context), ARBEL_DBREC_SRQ,
					&request.driver.db_index, &request.driver.db_page);
	if (!srq->record)
		return ENOMEM;

	request.driver.lkey = srq->memory.mr->lkey;
	error = ibv_cmd_create_srq(pd, &srq->verbs, init, &request.core, sizeof(request),
				   &response.core, sizeof(response));
	if (error)
		return error;

	arbel_dbrec_set_queue(srq->record, ARBEL_DBREC_SRQ, response.driver.srqn);
	init->attr.max_wr = srq->size - 1;
	init->attr.max_sge = srq->max_sge;
	return 0;
}

struct ibv_srq *arbel_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct arbel_srq *srq = calloc(1, sizeof(*srq));
	int error;

	if (!srq)
		return NULL;
	error = start(srq, pd, attr);
	if (error) {
		free_srq(to_context(pd->context), srq);
		return weft_refuse(error);
	}
	return &srq->verbs;
}

int arbel_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct ibv_modify_srq request;

	return ibv_cmd_modify_srq(srq, attr, mask, &request, sizeof(request));
}

int arbel_destroy_srq(struct ibv_srq *srq)
{
	int error = ibv_cmd_destroy_srq(srq);

	if (!error)
		free_srq(to_context(srq->context), to_srq(srq));
	return error;
}
