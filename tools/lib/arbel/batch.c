// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The ibv_wr_*() calls write straight into the slots past the send queue's head. The device cannot
 * get there until the first of them is linked to, which only a commit does.
 */
#include "verbs/batch.h"
#include "wqe.h"

static inline struct arbel_qp *from_core(struct weft_qp *qp)
{
	return container_of(qp, struct arbel_qp, core);
}

static inline void batch_open(struct weft_qp *core)
{
	struct arbel_qp *qp = from_core(core);

	weft_spin_lock(&qp->sq.lock);
	qp->batch.head = arbel_wq_head(&qp->sq);
	qp->batch.wqe = NULL;
}

/* The size of a request is known only when the next begins, or the batch ends. */
static inline void finish_latest(struct arbel_qp *qp)
{
	struct arbel_batch *batch = &qp->batch;
	struct arbel_link link =
		arbel_describe(batch->wqe, batch->end, batch->opcode, batch->flags);

	if (batch->head - 1 == arbel_wq_head(&qp->sq))
		batch->first = link;
	else
		arbel_set_link(arbel_wqe(&qp->sq, batch->head - 2), link);
}

static inline int batch_add(struct weft_qp *core, enum ibv_wr_opcode opcode, __be32 word)
{
	struct arbel_qp *qp = from_core(core);
	struct arbel_batch *batch = &qp->batch;
	struct arbel_wq *sq = &qp->sq;

	if (unlikely(batch->head == arbel_wq_limit(sq)))
		return ENOMEM;
	if (batch->wqe)
		finish_latest(qp);

	sq->wr_ids[batch->head & sq->mask] = core->verbs.qp_ex.wr_id;
	batch->wqe = arbel_wqe(sq, batch->head++);
	batch->opcode = opcode;
	batch->flags = core->verbs.qp_ex.wr_flags;
	batch->end = arbel_put_header(batch->wqe, batch->flags, word);
	/* The program may give the data before the destination. */
	if (core->verbs.qp.qp_type == IBV_QPT_UD)
		batch->end += sizeof(struct arbel_ud_segment);
	return 0;
}

static inline void batch_set_remote(struct weft_qp *core, uint32_t rkey, uint64_t address)
{
	struct arbel_batch *batch = &from_core(core)->batch;

	batch->end = arbel_put_remote(batch->end, address, rkey);
}

static inline void batch_set_atomic(struct weft_qp *core, uint32_t rkey, uint64_t address,
				    uint64_t compare_add, uint64_t swap)
{
	struct arbel_batch *batch = &from_core(core)->batch;

	batch_set_remote(core, rkey, address);
	batch->end = arbel_put_atomic(batch->end, batch->opcode, compare_add, swap);
}

static inline void batch_set_destination(struct weft_qp *core, struct ibv_ah *ah, uint32_t qpn,
					 uint32_t qkey)
{
	arbel_put_datagram((void *)(from_core(core)->batch.wqe + 1), ah, qpn, qkey);
}

static inline int batch_set_list(struct weft_qp *core, const struct ibv_sge *list, size_t count)
{
	struct arbel_batch *batch = &from_core(core)->batch;

	if (arbel_is_one_sge(list, count))
		batch->end = arbel_put_sge(batch->end, list, list->length);
	else
		batch->end = arbel_put_sges(batch->end, list, count, core->cap.max_send_sge);
	return batch->end ? 0 : EINVAL;
}

static inline int batch_set_inline(struct weft_qp *core, const struct ibv_data_buf *list,
				   size_t count)
{
	struct arbel_qp *qp = from_core(core);
	uint32_t total = 0;

	for (size_t i = 0; i < count; i++)
		if (!arbel_add_inline(qp, qp->batch.end, &total, list[i].addr, list[i].length))
			return EINVAL;
	qp->batch.end = arbel_put_inline_length(qp->batch.end, total);
	return 0;
}

static inline int batch_commit(struct weft_qp *core)
{
	struct arbel_qp *qp = from_core(core);
	uint32_t first = arbel_wq_head(&qp->sq), count;

	if (!qp->batch.wqe)
		return 0;
	finish_latest(qp);
	arbel_set_link(arbel_wqe(&qp->sq, first - 1), qp->batch.first);

	for (; first != qp->batch.head; first += count) {
		count = MIN(qp->batch.head - first, ARBEL_SEND_DB_MAX_COUNT);
		arbel_ring_sq(qp, first, first + count);
	}
	return 0;
}

static inline void batch_close(struct weft_qp *core)
{
	weft_spin_unlock(&from_core(core)->sq.lock);
}

void arbel_enable_batches(struct arbel_qp *qp)
{
	weft_enable_batches(&qp->core);
}
