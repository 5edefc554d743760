// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * Creating, querying and destroying a queue pair.
 */
#include "qp.h"

static bool hfi_qp_is_special(const struct ib_qp *ibqp)
{
	return ibqp->qp_type == IB_QPT_SMI || ibqp->qp_type == IB_QPT_GSI;
}

static u8 hfi_transport(enum ib_qp_type type)
{
	if (type == IB_QPT_RC)
		return IB_OPCODE_RC;
	return type == IB_QPT_UC ? IB_OPCODE_UC : IB_OPCODE_UD;
}

static struct hfi_qp *hfi_qp_alloc(struct ib_qp *ibqp, const struct ib_qp_init_attr *init,
				   bool user)
{
	struct hfi_qp *qp = kzalloc(sizeof(*qp), GFP_KERNEL_ACCOUNT);
	u32 port_num = hfi_qp_is_special(ibqp) ? init->port_num : 1;

	if (!qp)
		return NULL;
	spin_lock_init(&qp->lock);
	spin_lock_init(&qp->rq.post_lock);
	mutex_init(&qp->modify_lock);
	init_waitqueue_head(&qp->tx_idle);
	INIT_LIST_HEAD(&qp->waiter);
	INIT_DELAYED_WORK(&qp->flush_work, hfi_qp_flush_work);
	INIT_WORK(&qp->event_work, hfi_qp_event_work);
	hfi_requester_init(qp);
	qp->ibqp = ibqp;
	qp->ibport = &to_hfi_ibdev(ibqp->device)->ports[port_num - 1];
	qp->transport = hfi_transport(init->qp_type);
	qp->user = user;
	qp->signal_all = init->sq_sig_type == IB_SIGNAL_ALL_WR;
	qp->cap = init->cap;
	if (init->srq) {
		qp->cap.max_recv_wr = 0;
		qp->cap.max_recv_sge = 0;
	}

	qp->wqe_mask = roundup_pow_of_two(max(qp->cap.max_send_wr, 1U)) - 1;
	qp->wqe_size = sizeof(struct hfi_swqe) +
		       max_t(u32, qp->cap.max_send_sge * sizeof(struct hfi_sge),
			     ALIGN(qp->cap.max_inline_data, sizeof(u64)));
	qp->wqes = kvcalloc(qp->wqe_mask + 1, qp->wqe_size, GFP_KERNEL_ACCOUNT);
	if (!qp->wqes) {
		kfree(qp);
		return NULL;
	}
	return qp;
}

static void hfi_qp_free(struct hfi_qp *qp)
{
	hfi_ring_destroy(qp->rq.ring);
	kvfree(qp->wqes);
	kfree_rcu(qp, rcu);
}

/* Numbers go round, so that a late packet finds no new QP, and stay below those that PSM uses. */
static int hfi_qp_publish(struct hfi_qp *qp)
{
	struct hfi_ibdev *ib = hfi_qp_ibdev(qp);
	struct ib_qp *ibqp = qp->ibqp;
	int err;

	if (hfi_qp_is_special(ibqp)) {
		ibqp->qp_num = ibqp->qp_type == IB_QPT_GSI;
		return cmpxchg(&qp->ibport->special_qps[ibqp->qp_num], NULL, RCU_INITIALIZER(qp)) ?
		       -EBUSY : 0;
	}

	err = hfi_count_object(&ib->ibdev, HFI_QP);
	if (err)
		return err;
	if (xa_alloc_cyclic(&ib->qps, &ibqp->qp_num, qp, XA_LIMIT(2, HFI_PSM_QP - 1), &ib->next_qpn,
			    GFP_KERNEL) < 0) {
		hfi_uncount_object(&ib->ibdev, HFI_QP);
		return -ENOMEM;
	}
	return 0;
}

static int hfi_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct hfi_qp *qp;
	int err;

	err = weft_check_create_qp(ibqp->device, init, WEFT_QPT_ALL_IB, udata);
	if (err)
		return err;
	if (init->cap.max_inline_data > HFI_MAX_INLINE) {
		ibdev_dbg(ibqp->device, "max_inline_data is above %d\n", HFI_MAX_INLINE);
		return -EINVAL;
	}

	qp = hfi_qp_alloc(ibqp, init, udata);
	if (!qp)
		return -ENOMEM;
	if (init->srq)
		err = hfi_ring_respond(NULL, udata);
	else
		err = hfi_rq_create(&qp->rq, qp->cap.max_recv_wr, qp->cap.max_recv_sge, udata);
	if (err)
		goto err_free;
	err = hfi_qp_publish(qp);
	if (err)
		goto err_free;
	container_of(ibqp, struct hfi_ibqp, ibqp)->qp = qp;
	init->cap = qp->cap;
	return 0;

err_free:
	hfi_qp_free(qp);
	return err;
}

static int hfi_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
			struct ib_qp_init_attr *init)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp);
	const struct hfi_qp_attr *set = &qp->attr;
	unsigned long flags;

	spin_lock_irqsave(&qp->lock, flags);
	*attr = (struct ib_qp_attr){
		.qp_state = qp->state,
		.cur_qp_state = qp->state,
		.cap = qp->cap,
		.en_sqd_async_notify = qp->sq.notify_drained,
		.sq_draining = qp->state == IB_QPS_SQD && qp->sq.completed != qp->sq.started,
		.sq_psn = qp->sq.next_psn & HFI_PSN_MASK,
		.rq_psn = qp->resp.psn,
		.port_num = qp->ibport->port->num,
		.ah_attr = set->path.ah,
		.pkey_index = set->path.pkey_index,
		.timeout = set->path.timeout,
		.alt_port_num = set->alt_path.port_num,
		.alt_ah_attr = set->alt_path.ah,
		.alt_pkey_index = set->alt_path.pkey_index,
		.alt_timeout = set->alt_path.timeout,
		.path_mig_state = set->mig_state,
		.path_mtu = ib_mtu_int_to_enum(set->mtu),
		.dest_qp_num = set->dest_qpn,
		.qkey = set->qkey,
		.qp_access_flags = set->access,
		.retry_cnt = set->retry_cnt,
		.rnr_retry = set->rnr_retry,
		.min_rnr_timer = set->min_rnr_timer,
		.max_rd_atomic = set->max_rd_atomic,
		.max_dest_rd_atomic = set->max_dest_rd_atomic,
	};
	spin_unlock_irqrestore(&qp->lock, flags);
	weft_qp_get_init_attr(ibqp, &qp->cap, qp->signal_all, init);
	return 0;
}

static int hfi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(ibqp->device);
	struct hfi_qp *qp = to_hfi_qp(ibqp);

	weft_qp_flush_mad_work(ibqp);
	hfi_qp_reset(qp);
	flush_work(&qp->event_work);
	if (hfi_qp_is_special(ibqp)) {
		RCU_INIT_POINTER(qp->ibport->special_qps[ibqp->qp_num], NULL);
	} else {
		xa_erase(&ib->qps, ibqp->qp_num);
		hfi_uncount_object(&ib->ibdev, HFI_QP);
	}
	hfi_qp_free(qp);
	return 0;
}

const struct ib_device_ops hfi_qp_ops = {
	INIT_RDMA_OBJ_SIZE(ib_qp, hfi_ibqp, ibqp),
	.create_qp = hfi_create_qp,
	.modify_qp = hfi_modify_qp,
	.query_qp = hfi_query_qp,
	.post_send = hfi_post_send,
	.post_recv = hfi_post_recv,
	.destroy_qp = hfi_destroy_qp,
};
