// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The ibv_wr_*() calls build an ordinary list of requests, which a commit posts. */
#include "hfi.h"
#include "verbs/batch.h"

#define SEND_FLAGS (IBV_SEND_FENCE | IBV_SEND_SIGNALED | IBV_SEND_SOLICITED)

static inline struct hfi_batch *batch_of(struct weft_qp *qp)
{
	return &container_of(qp, struct hfi_qp, core)->batch;
}

static inline struct ibv_send_wr *latest(struct weft_qp *qp)
{
	return batch_of(qp)->next_wr - 1;
}

static inline void batch_open(struct weft_qp *qp)
{
	struct hfi_batch *batch = batch_of(qp);

	weft_spin_lock(&batch->lock);
	batch->next_wr = batch->wrs;
	batch->next_sge = batch->sges;
	batch->next_inline = batch->inline_data;
}

static inline int batch_add(struct weft_qp *qp, enum ibv_wr_opcode opcode, __be32 word)
{
	struct hfi_batch *batch = batch_of(qp);
	struct ibv_send_wr *wr = batch->next_wr;

	if (unlikely(wr == batch->wrs + qp->cap.max_send_wr))
		return ENOMEM;
	wr->wr_id = qp->verbs.qp_ex.wr_id;
	wr->next = ++batch->next_wr;
	wr->sg_list = batch->next_sge;
	wr->num_sge = 0;
	wr->opcode = opcode;
	wr->send_flags = qp->verbs.qp_ex.wr_flags & SEND_FLAGS;
	wr->imm_data = word;
	return 0;
}

static inline void batch_set_remote(struct weft_qp *qp, uint32_t rkey, uint64_t address)
{
	struct ibv_send_wr *wr = latest(qp);

	wr->wr.rdma.remote_addr = address;
	wr->wr.rdma.rkey = rkey;
}

static inline void batch_set_atomic(struct weft_qp *qp, uint32_t rkey, uint64_t address,
				    uint64_t compare_add, uint64_t swap)
{
	struct ibv_send_wr *wr = latest(qp);

	wr->wr.atomic.remote_addr = address;
	wr->wr.atomic.compare_add = compare_add;
	wr->wr.atomic.swap = swap;
	wr->wr.atomic.rkey = rkey;
}

static inline void batch_set_destination(struct weft_qp *qp, struct ibv_ah *ah, uint32_t qpn,
					 uint32_t qkey)
{
	struct ibv_send_wr *wr = latest(qp);

	wr->wr.ud.ah = ah;
	wr->wr.ud.remote_qpn = qpn;
	wr->wr.ud.remote_qkey = qkey;
}

static inline int batch_set_list(struct weft_qp *qp, const struct ibv_sge *list, size_t count)
{
	if (unlikely(count > qp->cap.max_send_sge))
		return EINVAL;
	latest(qp)->num_sge = count;
	for (size_t i = 0; i < count; i++)
		*batch_of(qp)->next_sge++ = list[i];
	return 0;
}

/* The program may reuse its buffers at once, and the kernel reads the data only at the commit. */
static inline int batch_set_inline(struct weft_qp *qp, const struct ibv_data_buf *list,
				   size_t count)
{
	struct hfi_batch *batch = batch_of(qp);
	struct ibv_sge sge = { .addr = (uintptr_t)batch->next_inline };

	for (size_t i = 0; i < count; i++) {
		if (list[i].length > qp->cap.max_inline_data - sge.length)
			return EINVAL;
		if (list[i].length)
			memcpy(batch->next_inline + sge.length, list[i].addr, list[i].length);
		sge.length += list[i].length;
	}
	if (!sge.length)
		return 0;

	batch->next_inline += sge.length;
	latest(qp)->send_flags |= IBV_SEND_INLINE;
	return batch_set_list(qp, &sge, 1);
}

static inline int batch_commit(struct weft_qp *qp)
{
	struct hfi_batch *batch = batch_of(qp);
	struct ibv_send_wr *bad;
	int error;

	if (batch->next_wr == batch->wrs)
		return 0;
	latest(qp)->next = NULL;
	error = hfi_post_send(&qp->verbs.qp, batch->wrs, &bad);

	/*
	 * Only the kernel knows how full the queue is, and it keeps what it has taken. A program
	 * that hears of an error counts on nothing having been posted, and would send those again.
	 */
	if (unlikely(error) && bad != batch->wrs)
		ibv_modify_qp(&qp->verbs.qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			      IBV_QP_STATE);
	return error;
}

static inline void batch_close(struct weft_qp *qp)
{
	weft_spin_unlock(&batch_of(qp)->lock);
}

/* Needs hfi_batch_destroy() even if it fails. Only the pages that a batch reaches take memory. */
int hfi_batch_create(struct hfi_qp *qp)
{
	const struct ibv_qp_cap *cap = &qp->core.cap;
	size_t requests = MAX(cap->max_send_wr, 1);
	struct hfi_batch *batch = &qp->batch;

	batch->wrs = calloc(requests, sizeof(*batch->wrs));
	batch->sges = calloc(requests * MAX(cap->max_send_sge, 1), sizeof(*batch->sges));
	batch->inline_data = calloc(requests, MAX(cap->max_inline_data, 1));
	if (!batch->wrs || !batch->sges || !batch->inline_data)
		return ENOMEM;

	weft_spin_init(&batch->lock, weft_pd_needs_locks(to_weft_pd(qp->core.verbs.qp.pd)));
	weft_enable_batches(&qp->core);
	return 0;
}

void hfi_batch_destroy(struct hfi_qp *qp)
{
	free(qp->batch.inline_data);
	free(qp->batch.sges);
	free(qp->batch.wrs);
}
