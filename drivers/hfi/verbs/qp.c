// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The life of a queue pair. rdmavt keeps its state and attributes, and calls the
 * hooks here as they change.
 *
 * A QP that leaves rdmavt's table waits for an RCU grace period, ten times what
 * the rest of its life costs. So only the management QPs enter that table. The
 * others are found in ours, under a port's visit_lock.
 */
#include <weft/verbs.h>

#include "transport.h"

/* Enters the error state. A receive that the QP has taken completes with @receive_status. */
void hfi_qp_fail(struct hfi_qp *qp, enum ib_wc_status receive_status)
{
	if (rvt_error_qp(&qp->rvt, receive_status))
		weft_qp_event(&qp->rvt.ibqp, IB_EVENT_QP_LAST_WQE_REACHED);
}

void hfi_qp_complete(struct hfi_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited)
{
	wc->qp = &qp->rvt.ibqp;
	if (rvt_cq_enter(ibcq_to_rvtcq(cq), wc, solicited) || qp->rvt.state == IB_QPS_ERR)
		return;
	hfi_qp_fail(qp, IB_WC_WR_FLUSH_ERR);
	weft_qp_event(&qp->rvt.ibqp, IB_EVENT_QP_FATAL);
}

/*
 * A program neither posts a receive nor polls for it by a system call, so one that is posted in
 * the error state has to be looked for. The longer none comes, the less often that is done.
 */
static void hfi_qp_sweep(struct work_struct *work)
{
	struct hfi_qp *qp = container_of(to_delayed_work(work), struct hfi_qp, sweep);
	unsigned long flags = hfi_qp_lock(qp);

	if (qp->rvt.state == IB_QPS_ERR) {
		qp->sweep_delay = hfi_rq_empty(qp, true) ? 1 : min(2 * qp->sweep_delay, HZ);
		queue_delayed_work(hfi_qp_ibdev(qp)->wq, &qp->sweep, qp->sweep_delay);
	}
	hfi_qp_unlock(qp, flags);
}

static void hfi_qp_failed(struct rvt_qp *rvt)
{
	struct hfi_qp *qp = to_hfi_qp(rvt);

	hfi_responder_close(qp);
	hfi_sq_settle(qp);
	if (!rvt->ibqp.srq) {
		qp->sweep_delay = 1;
		queue_delayed_work(hfi_qp_ibdev(qp)->wq, &qp->sweep, qp->sweep_delay);
	}
}

/* A reset calls these three in turn, the first and the last with the QP's locks held. */

static void hfi_reset_begin(struct rvt_qp *rvt)
{
	hfi_responder_close(to_hfi_qp(rvt));
	hfi_qp_unschedule(to_hfi_qp(rvt));
}

static void hfi_reset_stop(struct rvt_qp *rvt)
{
	cancel_delayed_work_sync(&to_hfi_qp(rvt)->sweep);
	wait_event(rvt->wait, !READ_ONCE(to_hfi_qp(rvt)->in_flight));
}

static void hfi_reset_end(struct rvt_qp *rvt)
{
	struct hfi_qp *qp = to_hfi_qp(rvt);
	struct hfi_sq *sq = &qp->sq;

	*sq = (struct hfi_sq){
		.ring = sq->ring,
		.stride = sq->stride,
		.mask = sq->mask,
		.depth = sq->depth,
		.max_sge = sq->max_sge,
	};
	qp->message.kind = 0;
	hfi_rq_empty(qp, false);
}

/* Numbers go round, so that a late packet finds no new QP, and stay below those that PSM uses. */
static int hfi_alloc_qpn(struct rvt_dev_info *rdi, struct rvt_qpn_table *table,
			 enum ib_qp_type type, u32 port_num)
{
	struct hfi_ibdev *ib = to_hfi_ibdev(&rdi->ibdev);
	u32 qpn;
	int err;

	if (type == IB_QPT_SMI || type == IB_QPT_GSI)
		return type == IB_QPT_GSI;
	err = xa_alloc_cyclic(&ib->qpns, &qpn, NULL, XA_LIMIT(2, HFI_PSM_QP - 1), &ib->next_qpn,
			      GFP_KERNEL);
	return err < 0 ? err : qpn;
}

static void *hfi_qp_init(struct rvt_dev_info *rdi, struct rvt_qp *rvt)
{
	struct hfi_qp *qp = to_hfi_qp(rvt);
	struct hfi_sq *sq = &qp->sq;

	INIT_LIST_HEAD(&qp->waiter);
	mutex_init(&qp->modify_lock);
	INIT_DELAYED_WORK(&qp->sweep, hfi_qp_sweep);

	sq->mask = roundup_pow_of_two(sq->depth ?: 1) - 1;
	sq->stride = sizeof(struct hfi_request) + sq->max_sge * sizeof(struct hfi_segment);
	sq->ring = kvcalloc(sq->mask + 1, sq->stride, GFP_KERNEL_ACCOUNT);
	return sq->ring ?: ERR_PTR(-ENOMEM);
}

static void hfi_qp_free(struct rvt_dev_info *rdi, struct rvt_qp *rvt)
{
	struct hfi_qp *qp = to_hfi_qp(rvt);
	struct hfi_ibdev *ib = hfi_qp_ibdev(qp);

	xa_erase(&ib->qpns, rvt->ibqp.qp_num);
	/* Whoever has found it already finds it in the reset state, and leaves. */
	for (u32 i = 0; i < rdi->dparms.nports; i++) {
		write_lock_bh(&ib->ports[i].visit_lock);
		write_unlock_bh(&ib->ports[i].visit_lock);
	}
	mutex_destroy(&qp->modify_lock);
	kvfree(qp->sq.ring);
}

int hfi_create_qp(struct ib_qp *ibqp, struct ib_qp_init_attr *init, struct ib_udata *udata)
{
	struct hfi_sq *sq = &to_hfi_qp(ibqp_to_rvtqp(ibqp))->sq;
	const struct ib_device_ops *rvt_ops = to_hfi_ibdev(ibqp->device)->rvt_ops;
	struct ib_qp_init_attr without_sq = *init;
	size_t room = 0;
	int err;

	err = weft_check_create_qp(ibqp->device, init, WEFT_QPT_ALL_IB, udata);
	if (err)
		return err;
	if (udata && udata->outlen < sizeof(u64))
		return -EINVAL;
	sq->depth = init->cap.max_send_wr;
	sq->max_sge = init->cap.max_send_sge;
	init->cap.max_inline_data = 0;
	hfi_cq_filter_errors(init->send_cq);
	hfi_cq_filter_errors(init->recv_cq);

	/* rdmavt's send queue goes unused, and is the smallest that it agrees to make. */
	without_sq.cap.max_send_wr = 0;
	without_sq.cap.max_send_sge = 1;
	if (!udata)
		return rvt_ops->create_qp(ibqp, &without_sq, NULL);

	/* With no room for a reply, rdmavt leaves the ring for us to offer once the QP is whole. */
	swap(udata->outlen, room);
	err = rvt_ops->create_qp(ibqp, &without_sq, udata);
	udata->outlen = room;
	if (err)
		return err;
	ibqp_to_rvtqp(ibqp)->pid = current->pid;
	err = hfi_offer_receives(ibqp_to_rvtqp(ibqp), udata);
	if (err)
		rvt_ops->destroy_qp(ibqp, udata);
	return err;
}

static int hfi_qp_path_mtu(struct rvt_dev_info *rdi, struct rvt_qp *rvt, struct ib_qp_attr *attr)
{
	struct hfi_port *port = hfi_qp_ibport(to_hfi_qp(rvt))->port;

	if (attr->path_mtu > READ_ONCE(port->config.mtu))
		return -EINVAL;
	return attr->path_mtu;
}

static u32 hfi_mtu_bytes(struct rvt_dev_info *rdi, struct rvt_qp *rvt, u32 mtu)
{
	return ib_mtu_enum_to_int(mtu);
}

static int hfi_mtu_enum(u32 bytes)
{
	return ib_mtu_int_to_enum(bytes);
}

static int hfi_qp_check_change(struct rvt_qp *rvt, struct ib_qp_attr *attr, int mask,
			       struct ib_udata *udata)
{
	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != rvt->state)
		return -EINVAL;
	return mask & IB_QP_DEST_QPN && hfi_qpn_is_psm(attr->dest_qp_num) ? -EINVAL : 0;
}

static void hfi_qp_changed(struct rvt_qp *rvt, struct ib_qp_attr *attr, int mask,
			   struct ib_udata *udata)
{
	struct hfi_sq *sq = &to_hfi_qp(rvt)->sq;

	if (mask & IB_QP_SQ_PSN) {
		sq->unacked = rvt->s_next_psn;
		sq->psn = rvt->s_next_psn;
		sq->fresh = rvt->s_next_psn;
		sq->window = HFI_WINDOW;
	}
	if (mask & IB_QP_ALT_PATH) {
		rvt->alt_timeout = attr->alt_timeout;
		to_hfi_qp(rvt)->migration_refused = false;
	}
	if (rvt->state != IB_QPS_SQD || mask & IB_QP_EN_SQD_ASYNC_NOTIFY)
		sq->tell_drained = rvt->state == IB_QPS_SQD && attr->en_sqd_async_notify;
}

/* The migration state is left to path.c, whichever end asks for the change. */
static bool hfi_migration_is_legal(struct hfi_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	enum ib_qp_state state = READ_ONCE(qp->rvt.state);

	if (!ib_modify_qp_is_ok(state, mask & IB_QP_STATE ? attr->qp_state : state,
				qp->rvt.ibqp.qp_type, mask))
		return false;
	if (attr->path_mig_state == IB_MIG_REARM)
		return mask & IB_QP_ALT_PATH || rdma_ah_get_port_num(&qp->rvt.alt_ah_attr);
	return attr->path_mig_state == IB_MIG_MIGRATED;
}

/* rdmavt lists a QP that it takes from reset to init, but not one that it finds in init. */
static int hfi_qp_open(struct hfi_qp *qp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct hfi_ibdev *ib = hfi_qp_ibdev(qp);
	struct ib_qp *ibqp = &qp->rvt.ibqp;
	int err;

	if (!ib_modify_qp_is_ok(IB_QPS_RESET, IB_QPS_INIT, ibqp->qp_type, mask))
		return -EINVAL;
	WRITE_ONCE(qp->rvt.state, IB_QPS_INIT);
	err = ib->rvt_ops->modify_qp(ibqp, attr, mask, udata);
	/* Visitors and rdmavt's reset need a port, which it has only now. Its slot is reserved. */
	if (!err)
		xa_store(&ib->qpns, ibqp->qp_num, &qp->rvt, GFP_KERNEL);
	else
		cmpxchg(&qp->rvt.state, IB_QPS_INIT, IB_QPS_RESET);
	return err;
}

int hfi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	const struct ib_device_ops *rvt_ops = to_hfi_ibdev(ibqp->device)->rvt_ops;
	struct hfi_qp *qp = to_hfi_qp(ibqp_to_rvtqp(ibqp));
	bool migration = mask & IB_QP_PATH_MIG_STATE;
	int err;

	err = weft_check_modify_qp(ibqp->device, attr, mask, IB_MTU_4096);
	if (err)
		return err;

	mutex_lock(&qp->modify_lock);
	if (ibqp->qp_num > 1 && READ_ONCE(qp->rvt.state) == IB_QPS_RESET && mask & IB_QP_STATE &&
	    attr->qp_state == IB_QPS_INIT)
		err = hfi_qp_open(qp, attr, mask, udata);
	else if (!migration || hfi_migration_is_legal(qp, attr, mask))
		err = rvt_ops->modify_qp(ibqp, attr, mask & ~IB_QP_PATH_MIG_STATE, udata);
	else
		err = -EINVAL;
	if (!err) {
		unsigned long flags = hfi_qp_lock(qp);

		if (migration && attr->path_mig_state == IB_MIG_MIGRATED &&
		    qp->rvt.s_mig_state == IB_MIG_ARMED)
			hfi_path_migrate(qp);
		else if (migration)
			qp->rvt.s_mig_state = attr->path_mig_state;
		hfi_qp_progress(qp);
		hfi_qp_unlock(qp, flags);
	}
	mutex_unlock(&qp->modify_lock);
	return err;
}

int hfi_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		 struct ib_qp_init_attr *init)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp_to_rvtqp(ibqp));
	unsigned long flags = hfi_qp_lock(qp);
	int err = to_hfi_ibdev(ibqp->device)->rvt_ops->query_qp(ibqp, attr, mask, init);

	attr->sq_psn = qp->sq.fresh & HFI_PSN_MASK;
	attr->sq_draining = qp->rvt.state == IB_QPS_SQD && qp->sq.completed != qp->sq.started;
	attr->cap.max_send_wr = qp->sq.depth;
	attr->cap.max_send_sge = qp->sq.max_sge;
	init->cap = attr->cap;
	hfi_qp_unlock(qp, flags);
	return err;
}

int hfi_destroy_qp(struct ib_qp *ibqp, struct ib_udata *udata)
{
	weft_qp_flush_mad_work(ibqp);
	return to_hfi_ibdev(ibqp->device)->rvt_ops->destroy_qp(ibqp, udata);
}

/* rdmavt insists on having this hook. The RDMA core has destroyed every QP by then. */
static unsigned int hfi_qps_left(struct rvt_dev_info *rdi)
{
	return rdi->n_qps_allocated;
}

void hfi_qp_hooks_init(struct rvt_driver_provided *hooks)
{
	hooks->alloc_qpn = hfi_alloc_qpn;
	hooks->qp_priv_alloc = hfi_qp_init;
	hooks->qp_priv_free = hfi_qp_free;
	hooks->free_all_qps = hfi_qps_left;

	hooks->get_pmtu_from_attr = hfi_qp_path_mtu;
	hooks->mtu_from_qp = hfi_mtu_bytes;
	hooks->mtu_to_path_mtu = hfi_mtu_enum;
	hooks->check_modify_qp = hfi_qp_check_change;
	hooks->modify_qp = hfi_qp_changed;
	hooks->notify_error_qp = hfi_qp_failed;

	hooks->flush_qp_waiters = hfi_reset_begin;
	hooks->stop_send_queue = hfi_reset_stop;
	hooks->quiesce_qp = hfi_reset_stop;
	hooks->notify_qp_reset = hfi_reset_end;

	hooks->schedule_send = hfi_qp_schedule;
	hooks->notify_restart_rc = hfi_requester_timeout;
}
