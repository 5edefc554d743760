// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A queue pair's changes of state, whether its consumer asks for them or an error forces them.
 */
#include "qp.h"

/*
 * A program neither posts a receive nor polls for it by a system call, so one that is posted in
 * the error state has to be looked for. The longer none comes, the less often that is done.
 */
void hfi_qp_flush_work(struct work_struct *work)
{
	struct hfi_qp *qp = container_of(to_delayed_work(work), struct hfi_qp, flush_work);

	spin_lock_irq(&qp->lock);
	if (qp->state == IB_QPS_ERR) {
		bool found = hfi_rq_flush(qp, IB_WC_WR_FLUSH_ERR);

		qp->flush_delay = found ? 1 : min(2 * qp->flush_delay, HZ);
		queue_delayed_work(hfi_qp_ibdev(qp)->wq, &qp->flush_work, qp->flush_delay);
	}
	spin_unlock_irq(&qp->lock);
}

static void hfi_qp_enter_error(struct hfi_qp *qp, enum ib_wc_status recv_status)
{
	WRITE_ONCE(qp->state, IB_QPS_ERR);
	hfi_rq_set_open(&qp->rq, false);
	hfi_responder_close(qp);
	hfi_sq_complete(qp);
	hfi_rq_flush(qp, recv_status);

	if (qp->ibqp->srq) {
		hfi_qp_event(qp, IB_EVENT_QP_LAST_WQE_REACHED);
	} else if (qp->user) {
		qp->flush_delay = 1;
		queue_delayed_work(hfi_qp_ibdev(qp)->wq, &qp->flush_work, qp->flush_delay);
	}
}

/* A receive that the QP has taken completes with @recv_status. */
void hfi_qp_error(struct hfi_qp *qp, enum ib_wc_status recv_status)
{
	if (qp->state != IB_QPS_RESET && qp->state != IB_QPS_ERR)
		hfi_qp_enter_error(qp, recv_status);
}

void hfi_qp_complete(struct hfi_qp *qp, struct ib_cq *cq, struct ib_wc *wc, bool solicited)
{
	wc->qp = qp->ibqp;
	if (likely(hfi_cq_add(cq, wc, solicited)))
		return;
	hfi_qp_event(qp, IB_EVENT_CQ_ERR);
	if (qp->state == IB_QPS_ERR)
		return;
	hfi_qp_error(qp, IB_WC_WR_FLUSH_ERR);
	hfi_qp_event(qp, IB_EVENT_QP_FATAL);
}

/* Programs post their last datagrams and hang up, so those that post_send let wait go first. */
static void hfi_send_waiting_datagrams(struct hfi_qp *qp)
{
	if (qp->transport == IB_OPCODE_UD)
		hfi_qp_progress(qp);
}

/* Sleeps until the chip has done with the QP's packets. Needs the modify_lock, or the last use. */
void hfi_qp_reset(struct hfi_qp *qp)
{
	struct hfi_ring *ring = qp->rq.ring;

	if (READ_ONCE(qp->state) == IB_QPS_RESET)
		return;
	spin_lock_irq(&qp->lock);
	hfi_send_waiting_datagrams(qp);
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	hfi_rq_set_open(&qp->rq, false);
	hfi_responder_close(qp);
	hfi_qp_unschedule(qp);
	spin_unlock_irq(&qp->lock);

	timer_delete_sync(&qp->ack_timer);
	hrtimer_cancel(&qp->rnr_timer);
	cancel_delayed_work_sync(&qp->flush_work);
	wait_event(qp->tx_idle, !READ_ONCE(qp->in_flight));

	spin_lock_irq(&qp->lock);
	memset(&qp->attr, 0, sizeof(qp->attr));
	memset(&qp->sq, 0, sizeof(qp->sq));
	memset(&qp->resp, 0, sizeof(qp->resp));
	if (ring) {
		WRITE_ONCE(ring->shared->head.val, 0);
		WRITE_ONCE(ring->shared->tail.val, 0);
	}
	spin_unlock_irq(&qp->lock);
}

static bool hfi_is_unicast_path(struct ib_device *ibdev, const struct rdma_ah_attr *attr)
{
	return !hfi_check_ah_attr(ibdev, attr) &&
	       rdma_ah_get_dlid(attr) < be16_to_cpu(IB_MULTICAST_LID_BASE);
}

/* Returns what is wrong with a change whose values are each in range, or NULL. */
static const char *hfi_check_change(struct hfi_qp *qp, const struct ib_qp_attr *attr, int mask,
				    enum ib_qp_state next)
{
	struct ib_device *ibdev = qp->ibqp->device;

	if (mask & IB_QP_CUR_STATE && attr->cur_qp_state != qp->state)
		return "it is not in the state that is assumed";
	if (!ib_modify_qp_is_ok(qp->state, next, qp->ibqp->qp_type, mask))
		return "the attributes do not suit the transition";
	if ((mask & IB_QP_AV && !hfi_is_unicast_path(ibdev, &attr->ah_attr)) ||
	    (mask & IB_QP_ALT_PATH && !hfi_is_unicast_path(ibdev, &attr->alt_ah_attr)))
		return "a path does not lead to one port";
	if (mask & IB_QP_DEST_QPN && hfi_qpn_is_psm(attr->dest_qp_num))
		return "the destination is PSM's";
	if (mask & IB_QP_PATH_MTU && attr->path_mtu > READ_ONCE(qp->ibport->port->config.mtu))
		return "the path MTU is above the port's";
	if (!(mask & IB_QP_PATH_MIG_STATE) || attr->path_mig_state == IB_MIG_MIGRATED)
		return NULL;
	if (attr->path_mig_state == IB_MIG_ARMED)
		return "only the peer's packets can arm it";
	return mask & IB_QP_ALT_PATH || qp->attr.alt_path.port_num ? NULL : "it has no other path";
}

static void hfi_set_paths(struct hfi_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct hfi_path *path = &qp->attr.path, *alt = &qp->attr.alt_path;

	if (mask & IB_QP_PORT) {
		path->port_num = attr->port_num;
		qp->ibport = &hfi_qp_ibdev(qp)->ports[attr->port_num - 1];
	}
	if (mask & IB_QP_AV)
		weft_save_ah_attr(&path->ah, &attr->ah_attr);
	if (mask & IB_QP_PKEY_INDEX)
		path->pkey_index = attr->pkey_index;
	if (mask & IB_QP_TIMEOUT)
		path->timeout = attr->timeout;
	if (mask & IB_QP_ALT_PATH) {
		weft_save_ah_attr(&alt->ah, &attr->alt_ah_attr);
		alt->port_num = attr->alt_port_num;
		alt->pkey_index = attr->alt_pkey_index;
		alt->timeout = attr->alt_timeout;
		qp->migration_refused = false;
	}

	if (!(mask & IB_QP_PATH_MIG_STATE))
		return;
	if (attr->path_mig_state == IB_MIG_MIGRATED && qp->attr.mig_state == IB_MIG_ARMED)
		hfi_path_migrate(qp);
	qp->attr.mig_state = attr->path_mig_state;
}

static void hfi_set_transport(struct hfi_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	struct hfi_qp_attr *set = &qp->attr;
	struct hfi_sq *sq = &qp->sq;

	if (mask & IB_QP_ACCESS_FLAGS)
		set->access = attr->qp_access_flags;
	if (mask & IB_QP_QKEY)
		set->qkey = attr->qkey;
	if (mask & IB_QP_PATH_MTU)
		set->mtu = ib_mtu_enum_to_int(attr->path_mtu);
	if (mask & IB_QP_DEST_QPN)
		set->dest_qpn = attr->dest_qp_num;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		set->max_rd_atomic = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		set->max_dest_rd_atomic = attr->max_dest_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		set->min_rnr_timer = attr->min_rnr_timer;
	if (mask & IB_QP_RETRY_CNT) {
		set->retry_cnt = attr->retry_cnt;
		sq->retries = attr->retry_cnt;
	}
	if (mask & IB_QP_RNR_RETRY) {
		set->rnr_retry = attr->rnr_retry;
		sq->rnr_retries = attr->rnr_retry;
	}
	if (mask & IB_QP_RQ_PSN)
		qp->resp.psn = attr->rq_psn & HFI_PSN_MASK;
	if (mask & IB_QP_SQ_PSN) {
		sq->unacked = attr->sq_psn;
		sq->psn = attr->sq_psn;
		sq->next_psn = attr->sq_psn;
		sq->window = HFI_FIRST_WINDOW;
		sq->threshold = HFI_MAX_WINDOW;
	}
}

static void hfi_qp_change(struct hfi_qp *qp, const struct ib_qp_attr *attr, int mask,
			  enum ib_qp_state next)
{
	hfi_set_paths(qp, attr, mask);
	hfi_set_transport(qp, attr, mask);
	if (next != IB_QPS_SQD || mask & IB_QP_EN_SQD_ASYNC_NOTIFY)
		qp->sq.notify_drained = next == IB_QPS_SQD && attr->en_sqd_async_notify;

	if (next == IB_QPS_INIT)
		hfi_rq_set_open(&qp->rq, true);
	if (next != IB_QPS_ERR)
		WRITE_ONCE(qp->state, next);
	else if (qp->state != IB_QPS_ERR)
		hfi_qp_enter_error(qp, IB_WC_WR_FLUSH_ERR);
	hfi_qp_progress(qp);
}

int hfi_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct hfi_qp *qp = to_hfi_qp(ibqp);
	enum ib_qp_state next;
	const char *refusal;
	int err;

	err = weft_check_modify_qp(ibqp->device, attr, mask, IB_MTU_4096);
	if (err)
		return err;

	mutex_lock(&qp->modify_lock);
	spin_lock_irq(&qp->lock);
	hfi_send_waiting_datagrams(qp);
	next = mask & IB_QP_STATE ? attr->qp_state : qp->state;
	refusal = hfi_check_change(qp, attr, mask, next);
	if (!refusal && next != IB_QPS_RESET)
		hfi_qp_change(qp, attr, mask, next);
	spin_unlock_irq(&qp->lock);
	if (!refusal && next == IB_QPS_RESET)
		hfi_qp_reset(qp);
	mutex_unlock(&qp->modify_lock);

	if (refusal)
		ibdev_dbg(ibqp->device, "QP %u is not changed: %s\n", ibqp->qp_num, refusal);
	return refusal ? -EINVAL : 0;
}
