// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "cq.h"

static struct weft_cq *from_ex(struct ibv_cq_ex *cq)
{
	return container_of(cq, struct weft_cq, verbs.cq_ex);
}

static int next_poll(struct ibv_cq_ex *ibcq)
{
	struct weft_cq *cq = from_ex(ibcq);
	int done = cq->poll_locked(cq, 1, &cq->current);

	if (done <= 0)
		return done ? -done : ENOENT;
	ibcq->wr_id = cq->current.wr_id;
	ibcq->status = cq->current.status;
	return 0;
}

static void end_poll(struct ibv_cq_ex *cq)
{
	weft_spin_unlock(&from_ex(cq)->lock);
}

static int start_poll(struct ibv_cq_ex *cq, struct ibv_poll_cq_attr *attr)
{
	int error;

	if (attr && attr->comp_mask)
		return EINVAL;

	weft_spin_lock(&from_ex(cq)->lock);
	error = next_poll(cq);
	if (error)
		end_poll(cq);
	return error;
}

static uint32_t read_byte_len(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.byte_len;
}

static uint8_t read_dlid_path_bits(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.dlid_path_bits;
}

static __be32 read_imm_data(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.imm_data;
}

static enum ibv_wc_opcode read_opcode(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.opcode;
}

static uint32_t read_qp_num(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.qp_num;
}

static uint8_t read_sl(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.sl;
}

static uint32_t read_slid(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.slid;
}

static uint32_t read_src_qp(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.src_qp;
}

static uint32_t read_vendor_err(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.vendor_err;
}

static unsigned int read_wc_flags(struct ibv_cq_ex *cq)
{
	return from_ex(cq)->current.wc_flags;
}

static void set_poll_ops(struct ibv_cq_ex *cq)
{
	cq->start_poll = start_poll;
	cq->next_poll = next_poll;
	cq->end_poll = end_poll;
	cq->read_byte_len = read_byte_len;
	cq->read_dlid_path_bits = read_dlid_path_bits;
	cq->read_imm_data = read_imm_data;
	cq->read_opcode = read_opcode;
	cq->read_qp_num = read_qp_num;
	cq->read_sl = read_sl;
	cq->read_slid = read_slid;
	cq->read_src_qp = read_src_qp;
	cq->read_vendor_err = read_vendor_err;
	cq->read_wc_flags = read_wc_flags;
}

/* Checks all of @attr but the size. @cq starts zeroed, and needs weft_cq_cleanup() in any case. */
int weft_cq_init(struct weft_cq *cq, struct ibv_context *context,
		 const struct ibv_cq_init_attr_ex *attr, weft_poll_fn *poll_locked)
{
	uint32_t flags = attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_FLAGS ? attr->flags : 0;

	if (!check_comp_mask(attr->comp_mask,
			     IBV_CQ_INIT_ATTR_MASK_FLAGS | IBV_CQ_INIT_ATTR_MASK_PD) ||
	    !check_comp_mask(flags, IBV_CREATE_CQ_ATTR_SINGLE_THREADED) ||
	    !check_comp_mask(attr->wc_flags, IBV_WC_STANDARD_FLAGS))
		return EOPNOTSUPP;

	if (attr->comp_mask & IBV_CQ_INIT_ATTR_MASK_PD) {
		if (!attr->parent_domain || attr->parent_domain->context != context)
			return EINVAL;
		cq->pd = to_weft_pd(attr->parent_domain);
		cq->pd->users++;
	}

	weft_spin_init(&cq->lock, !(flags & IBV_CREATE_CQ_ATTR_SINGLE_THREADED) &&
					  weft_pd_needs_locks(cq->pd));
	cq->poll_locked = poll_locked;
	set_poll_ops(&cq->verbs.cq_ex);
	return 0;
}

void weft_cq_cleanup(struct weft_cq *cq)
{
	if (cq->pd)
		cq->pd->users--;
}
