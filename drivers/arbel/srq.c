// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Shared receive queues.
 */
#include <rdma/mthca-abi.h>

#include "verbs.h"

static void arbel_srq_append(struct arbel_srq *srq, u32 index)
{
	srq->slots[srq->last_free].next = index;
	WRITE_ONCE(arbel_srq_wqe(srq, srq->last_free)->next,
		   cpu_to_be32(index << srq->stride_shift | ARBEL_NEXT_SRQ_VALID));
	srq->last_free = index;
}

/**
 * arbel_srq_retire() - return a completed WQE to the free list
 * @srq: a kernel SRQ
 * @wqe: the WQE's address, as the device reports it
 * @wr_id: receives the request's wr_id
 *
 * Context: Interrupts are off, for the caller holds a CQ's lock.
 * Return: false if no request is posted there.
 */
bool arbel_srq_retire(struct arbel_srq *srq, u32 wqe, u64 *wr_id)
{
	u32 index = wqe >> srq->stride_shift;
	bool posted;

	spin_lock(&srq->lock);
	posted = index < srq->size && srq->slots[index].posted;
	if (likely(posted)) {
		*wr_id = srq->slots[index].wr_id;
		srq->slots[index].posted = false;
		arbel_srq_append(srq, index);
	}
	spin_unlock(&srq->lock);
	return posted;
}

static int arbel_srq_setup_user(struct arbel_dev *dev, struct arbel_srq *srq, u32 pdn,
				struct ib_udata *udata)
{
	struct mthca_create_srq_resp response = { .srqn = srq->object.number };
	struct arbel_context *context = arbel_udata_context(udata);
	struct mthca_create_srq request;
	int err;

	err = ib_copy_validate_udata_in(udata, request, db_page);
	if (err)
		return err;
	err = ib_respond_udata(udata, response);
	if (err)
		return err;
	err = arbel_queue_memory_get_mr(context, &srq->memory, request.lkey, pdn, 0,
					srq->size << srq->stride_shift);
	if (err)
		return err;

	srq->uar = &context->uar;
	err = arbel_db_claim(dev, srq->uar, &srq->db, request.db_index, request.db_page);
	if (err)
		arbel_queue_memory_release(dev, &srq->memory);
	return err;
}

static int arbel_srq_setup_kernel(struct arbel_dev *dev, struct arbel_srq *srq, u32 pdn)
{
	u32 i;
	int err;

	srq->uar = &dev->uar;
	srq->slots = kvzalloc_objs(*srq->slots, srq->size);
	if (!srq->slots)
		return -ENOMEM;
	err = arbel_queue_buf_alloc(dev, &srq->memory.kernel, pdn, 0,
				    srq->size << srq->stride_shift);
	if (err)
		goto err_free_slots;
	err = arbel_db_alloc(dev, &srq->db, ARBEL_DBREC_SRQ, srq->object.number);
	if (err)
		goto err_release_memory;

	for (i = 1; i < srq->size; i++)
		arbel_srq_append(srq, i);
	return 0;

err_release_memory:
	arbel_queue_memory_release(dev, &srq->memory);
err_free_slots:
	kvfree(srq->slots);
	return err;
}

static void arbel_srq_teardown(struct arbel_dev *dev, struct arbel_srq *srq)
{
	arbel_db_release(dev, srq->uar, &srq->db);
	arbel_queue_memory_release(dev, &srq->memory);
	kvfree(srq->slots);
}

static int arbel_sw2hw_srq(struct arbel_dev *dev, struct arbel_srq *srq, u32 pdn)
{
	const struct arbel_srq_context context = {
		.size_srqn = cpu_to_be32(FIELD_PREP(ARBEL_SRQC_LOG_SIZE, ilog2(srq->size)) |
					 FIELD_PREP(ARBEL_SRQC_SRQN, srq->object.number)),
		.lkey = cpu_to_be32(arbel_queue_lkey(&srq->memory)),
		.dbrec = cpu_to_be32(srq->db.index),
		.stride_uar = cpu_to_be32(FIELD_PREP(ARBEL_SRQC_LOG_STRIDE,
						     srq->stride_shift - ARBEL_WQE_UNIT_SHIFT) |
					  FIELD_PREP(ARBEL_SRQC_UAR, srq->uar->number)),
		.pd = cpu_to_be32(FIELD_PREP(ARBEL_SRQC_EQN, dev->eqs[ARBEL_EQ_ASYNC].number) |
				  FIELD_PREP(ARBEL_NUMBER, pdn)),
	};

	return arbel_cmd(dev, ARBEL_CMD(SW2HW_SRQ, .in_modifier = srq->object.number,
					ARBEL_IN(&context)));
}

int arbel_create_srq(struct ib_srq *ibsrq, struct ib_srq_init_attr *init, struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibsrq->device);
	struct arbel_srq *srq = to_arbel_srq(ibsrq);
	struct ib_srq_attr *attr = &init->attr;
	u32 pdn;
	int err;

	err = weft_check_create_srq(&dev->ibdev, init);
	if (err)
		return err;

	/* The ABI does not pass the geometry: the provider works out the same. */
	srq->size = roundup_pow_of_two(attr->max_wr + 1);
	srq->stride_shift = arbel_stride_shift(arbel_recv_wqe_size(attr->max_sge));
	srq->max_sge = attr->max_sge;
	spin_lock_init(&srq->lock);
	pdn = to_arbel_pd(ibsrq->pd)->number;

	err = arbel_number_get(dev, &dev->srqs, ARBEL_ICM_SRQC, &srq->object.number);
	if (err)
		return err;
	err = udata ? arbel_srq_setup_user(dev, srq, pdn, udata) :
		      arbel_srq_setup_kernel(dev, srq, pdn);
	if (err)
		goto err_put_number;
	err = arbel_sw2hw_srq(dev, srq, pdn);
	if (err)
		goto err_teardown;

	srq->object.srq = ibsrq;
	weft_table_publish(&dev->srqs, &srq->object);
	attr->max_wr = srq->size - 1;
	return 0;

err_teardown:
	arbel_srq_teardown(dev, srq);
err_put_number:
	arbel_number_put(dev, &dev->srqs, ARBEL_ICM_SRQC, srq->object.number);
	return err;
}

int arbel_modify_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr, enum ib_srq_attr_mask mask,
		     struct ib_udata *udata)
{
	struct arbel_srq *srq = to_arbel_srq(ibsrq);
	int err;

	err = weft_check_modify_srq(ibsrq->device, mask);
	if (err || !mask)
		return err;
	if (attr->srq_limit >= srq->size) {
		ibdev_dbg(ibsrq->device, "SRQ limit %u is over %u\n", attr->srq_limit,
			  srq->size - 1);
		return -EINVAL;
	}
	return arbel_cmd(to_arbel_dev(ibsrq->device),
			 ARBEL_CMD(ARM_SRQ, .in_modifier = srq->object.number,
				   .in_param = attr->srq_limit));
}

int arbel_query_srq(struct ib_srq *ibsrq, struct ib_srq_attr *attr)
{
	struct arbel_srq *srq = to_arbel_srq(ibsrq);
	struct arbel_srq_context context;
	int err;

	err = arbel_cmd(to_arbel_dev(ibsrq->device),
			ARBEL_CMD(QUERY_SRQ, .in_modifier = srq->object.number,
				  ARBEL_OUT(&context)));
	if (err)
		return err;

	attr->max_wr = srq->size - 1;
	attr->max_sge = srq->max_sge;
	attr->srq_limit = be16_to_cpu(context.limit);
	return 0;
}

int arbel_destroy_srq(struct ib_srq *ibsrq, struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibsrq->device);
	struct arbel_srq *srq = to_arbel_srq(ibsrq);

	arbel_cmd_release(dev, ARBEL_CMD(HW2SW_SRQ, .in_modifier = srq->object.number,
					 .out_size = sizeof(struct arbel_srq_context)));
	weft_table_unpublish(&dev->srqs, &srq->object);
	arbel_srq_teardown(dev, srq);
	arbel_number_put(dev, &dev->srqs, ARBEL_ICM_SRQC, srq->object.number);
	return 0;
}
