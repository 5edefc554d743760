// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* The life of a shared receive queue. */
#include "hfi.h"

static int start(struct hfi_srq *srq, struct ibv_pd *pd, struct ibv_srq_init_attr *init)
{
	HFI_RING_RESPONSE(ib_uverbs_create_srq_resp) response = {};
	struct ibv_create_srq request;
	int error;

	error = ibv_cmd_create_srq(pd, &srq->verbs, init, &request, sizeof(request), &response.core,
				   sizeof(response));
	if (error)
		return error;
	error = hfi_rq_map(&srq->rq, pd, response.offset, init->attr.max_wr, init->attr.max_sge);
	if (error)
		ibv_cmd_destroy_srq(&srq->verbs);
	return error;
}

static_assert(offsetof(struct hfi_srq, verbs) == 0);

struct ibv_srq *hfi_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *attr)
{
	struct hfi_srq *srq = calloc(1, sizeof(*srq));

	if (!srq)
		return NULL;
	return weft_outcome(srq, start(srq, pd, attr));
}

int hfi_modify_srq(struct ibv_srq *srq, struct ibv_srq_attr *attr, int mask)
{
	struct hfi_rq *rq = &to_srq(srq)->rq;
	uint64_t offset = 0;
	/* This command has no response, so it says where to store the offset of a new ring. */
	struct {
		struct ibv_modify_srq core;
		__aligned_u64 offset_address;
	} request = { .offset_address = (uintptr_t)&offset };
	int error;

	if (!(mask & IBV_SRQ_MAX_WR))
		return ibv_cmd_modify_srq(srq, attr, mask, &request.core, sizeof(request));

	/* A receive would be lost if it went to the old ring after the kernel had copied that. */
	weft_spin_lock(&rq->lock);
	error = ibv_cmd_modify_srq(srq, attr, mask, &request.core, sizeof(request));
	if (!error)
		error = hfi_ring_remap(&rq->ring, srq->context, offset, attr->max_wr);
	weft_spin_unlock(&rq->lock);
	return error;
}

int hfi_destroy_srq(struct ibv_srq *ibsrq)
{
	struct hfi_srq *srq = to_srq(ibsrq);
	int error = ibv_cmd_destroy_srq(ibsrq);

	if (!error)
		hfi_ring_unmap(&srq->rq.ring);
	return weft_release(srq, error);
}
