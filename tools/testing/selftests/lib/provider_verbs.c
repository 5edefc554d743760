// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
#include "check.h"
#include "provider_verbs.h"

static void batch_add_data(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	const struct ibv_sge *list = wr->sg_list;
	struct ibv_data_buf buffers[wr->num_sge + 1];

	for (int i = 0; i < wr->num_sge; i++)
		buffers[i] =
			(struct ibv_data_buf){ (void *)(uintptr_t)list[i].addr, list[i].length };

	if (wr->send_flags & IBV_SEND_INLINE && wr->num_sge == 1)
		ibv_wr_set_inline_data(qp, buffers->addr, buffers->length);
	else if (wr->send_flags & IBV_SEND_INLINE)
		ibv_wr_set_inline_data_list(qp, wr->num_sge, buffers);
	else if (wr->num_sge == 1)
		ibv_wr_set_sge(qp, list->lkey, list->addr, list->length);
	else
		ibv_wr_set_sge_list(qp, wr->num_sge, list);
}

void batch_add(struct ibv_qp_ex *qp, const struct ibv_send_wr *wr)
{
	qp->wr_id = wr->wr_id;
	qp->wr_flags = wr->send_flags & ~IBV_SEND_INLINE;

	switch (wr->opcode) {
	case IBV_WR_SEND:
		ibv_wr_send(qp);
		break;
	case IBV_WR_SEND_WITH_IMM:
		ibv_wr_send_imm(qp, wr->imm_data);
		break;
	case IBV_WR_RDMA_WRITE:
		ibv_wr_rdma_write(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_RDMA_WRITE_WITH_IMM:
		ibv_wr_rdma_write_imm(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr, wr->imm_data);
		break;
	case IBV_WR_RDMA_READ:
		ibv_wr_rdma_read(qp, wr->wr.rdma.rkey, wr->wr.rdma.remote_addr);
		break;
	case IBV_WR_ATOMIC_CMP_AND_SWP:
		ibv_wr_atomic_cmp_swp(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
				      wr->wr.atomic.compare_add, wr->wr.atomic.swap);
		break;
	case IBV_WR_ATOMIC_FETCH_AND_ADD:
		ibv_wr_atomic_fetch_add(qp, wr->wr.atomic.rkey, wr->wr.atomic.remote_addr,
					wr->wr.atomic.compare_add);
		break;
	case IBV_WR_SEND_WITH_INV:
		ibv_wr_send_inv(qp, wr->invalidate_rkey);
		break;
	case IBV_WR_LOCAL_INV:
		ibv_wr_local_inv(qp, wr->invalidate_rkey);
		return;
	case IBV_WR_BIND_MW:
		ibv_wr_bind_mw(qp, wr->bind_mw.mw, wr->bind_mw.rkey, &wr->bind_mw.bind_info);
		return;
	default:
		fail("no builder for opcode %d", wr->opcode);
	}

	if (qp->qp_base.qp_type == IBV_QPT_UD)
		ibv_wr_set_ud_addr(qp, wr->wr.ud.ah, wr->wr.ud.remote_qpn, wr->wr.ud.remote_qkey);
	batch_add_data(qp, wr);
}

int post_as_batch(struct ibv_qp *base, struct ibv_send_wr *wr, struct ibv_send_wr **bad)
{
	struct ibv_qp_ex *qp = check_ptr(ibv_qp_to_qp_ex(base));

	*bad = wr;
	ibv_wr_start(qp);
	for (; wr; wr = wr->next)
		batch_add(qp, wr);
	return ibv_wr_complete(qp);
}

static struct ibv_wc current_completion(struct ibv_cq_ex *cq)
{
	return (struct ibv_wc){
		.wr_id = cq->wr_id,
		.status = cq->status,
		.opcode = ibv_wc_read_opcode(cq),
		.vendor_err = ibv_wc_read_vendor_err(cq),
		.byte_len = ibv_wc_read_byte_len(cq),
		.imm_data = ibv_wc_read_imm_data(cq),
		.qp_num = ibv_wc_read_qp_num(cq),
		.src_qp = ibv_wc_read_src_qp(cq),
		.wc_flags = ibv_wc_read_wc_flags(cq),
		.slid = ibv_wc_read_slid(cq),
		.sl = ibv_wc_read_sl(cq),
		.dlid_path_bits = ibv_wc_read_dlid_path_bits(cq),
	};
}

int poll_by_steps(struct ibv_cq *base, int count, struct ibv_wc *wc)
{
	struct ibv_cq_ex *cq = (struct ibv_cq_ex *)base;
	int error = ibv_start_poll(cq, &(struct ibv_poll_cq_attr){});
	int done = 0;

	while (!error) {
		wc[done++] = current_completion(cq);
		error = done < count ? ibv_next_poll(cq) : ENOENT;
	}
	if (done)
		ibv_end_poll(cq);
	check_err(error, ENOENT);
	return done;
}
