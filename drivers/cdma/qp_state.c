// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A queue pair's transitions and attributes.
 *
 * The device has no sequence numbers of ours. Of all the attributes it is given the destination,
 * the SL, the access flags and the retry limits; the rest are only remembered.
 */
#include "verbs.h"

#define CDMA_TIMER_UNIT_NS	4096ULL

static void cdma_merge_attributes(struct ib_qp_attr *to, const struct ib_qp_attr *from, int mask)
{
	if (mask & IB_QP_STATE)
		to->qp_state = from->qp_state;
	if (mask & IB_QP_ACCESS_FLAGS)
		to->qp_access_flags = from->qp_access_flags;
	if (mask & IB_QP_PORT)
		to->port_num = from->port_num;
	if (mask & IB_QP_AV)
		weft_save_ah_attr(&to->ah_attr, &from->ah_attr);
	if (mask & IB_QP_PATH_MTU)
		to->path_mtu = from->path_mtu;
	if (mask & IB_QP_DEST_QPN)
		to->dest_qp_num = from->dest_qp_num;
	if (mask & IB_QP_RQ_PSN)
		to->rq_psn = from->rq_psn;
	if (mask & IB_QP_SQ_PSN)
		to->sq_psn = from->sq_psn;
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		to->max_rd_atomic = from->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		to->max_dest_rd_atomic = from->max_dest_rd_atomic;
	if (mask & IB_QP_MIN_RNR_TIMER)
		to->min_rnr_timer = from->min_rnr_timer;
	if (mask & IB_QP_TIMEOUT)
		to->timeout = from->timeout;
	if (mask & IB_QP_RETRY_CNT)
		to->retry_cnt = from->retry_cnt;
	if (mask & IB_QP_RNR_RETRY)
		to->rnr_retry = from->rnr_retry;
}

/* The device has one deadline for all tries: the shortest of its four that is no less. */
static u8 cdma_timeout_code(const struct ib_qp_attr *attr)
{
	u64 ns = (CDMA_TIMER_UNIT_NS << attr->timeout) * (attr->retry_cnt + 1);
	u8 code;

	for (code = 0; code < CDMA_LONGEST_TIMEOUT; code++)
		if (attr->timeout && ns <= (u64)CDMA_TIMEOUT_MS(code) * NSEC_PER_MSEC)
			break;
	return code;
}

static struct cdma_jfs_config cdma_qp_config(struct cdma_qp *qp, const struct ib_qp_attr *attr)
{
	return (struct cdma_jfs_config){
		.jfc = &to_cdma_cq(qp->ibqp.send_cq)->jfc,
		.ctp = &qp->ctp,
		.state = attr->qp_state == IB_QPS_ERR ? CDMA_JFS_ERROR : CDMA_JFS_READY,
		.type = CDMA_JFS_ROI,
		.user_data = qp->user_data,
		.domain = to_cdma_pd(qp->ibqp.pd)->domain,
		.peer = attr->dest_qp_num,
		.rights = cdma_remote_rights(attr->qp_access_flags),
		.priority = rdma_ah_get_sl(&attr->ah_attr),
		.timeout = cdma_timeout_code(attr),
		.rnr_retries = attr->rnr_retry,
		.verbs = true,
	};
}

/* The JFS is the target of the peer's requests too, so it must exist from RTR on. */
static int cdma_qp_connect(struct cdma_dev *dev, struct cdma_qp *qp,
			   const struct rdma_ah_attr *path, const struct cdma_jfs_config *config)
{
	int err;

	qp->ctp.source = cdma_port_eid(dev);
	qp->ctp.destination = cdma_destination(dev, path);
	err = cdma_ctp_create(dev, &qp->ctp);
	if (!err)
		err = cdma_jfs_start(dev, &qp->jfs, config);
	if (err)
		cdma_ctp_destroy(dev, &qp->ctp);
	return err;
}

/* The transition is a legal one, and @next has all the attributes that follow from it. */
static int cdma_qp_transition(struct cdma_dev *dev, struct cdma_qp *qp, struct ib_qp_attr *next)
{
	const struct cdma_jfs_config config = cdma_qp_config(qp, next);
	int err;

	switch (next->qp_state) {
	case IB_QPS_RESET:
		cdma_jfs_stop(dev, &qp->jfs);
		cdma_ctp_destroy(dev, &qp->ctp);
		*next = (struct ib_qp_attr){};
		return 0;
	case IB_QPS_RTR:
		return cdma_qp_connect(dev, qp, &next->ah_attr, &config);
	case IB_QPS_RTS:
		return cdma_jfs_update(dev, &qp->jfs, &config);
	case IB_QPS_ERR:
		/* Even a QP that never sent must flush what is posted from now on. */
		err = qp->jfs.started ? cdma_jfs_flush(dev, &qp->jfs) :
					cdma_jfs_start(dev, &qp->jfs, &config);
		/* Programs tear down by way of this state, so it must work on a dead device. */
		return cdma_failed(dev) ? 0 : err;
	default:
		return 0;
	}
}

/* A failed request, the QP's own or its peer's, takes it to ERR behind our back. */
static int cdma_qp_update_state(struct cdma_dev *dev, struct cdma_qp *qp)
{
	struct cdma_jfs_status status;
	int err;

	if (qp->attr.qp_state != IB_QPS_RTR && qp->attr.qp_state != IB_QPS_RTS)
		return 0;
	err = cdma_jfs_query(dev, &qp->jfs, &status);
	if (err && !cdma_failed(dev))
		return err;
	if (err || status.state != CDMA_JFS_READY)
		qp->attr.qp_state = IB_QPS_ERR;
	return 0;
}

static int cdma_qp_modify(struct cdma_dev *dev, struct cdma_qp *qp, const struct ib_qp_attr *attr,
			  int mask)
{
	struct ib_qp_attr next;
	int err;

	/*
	 * RESET and ERR follow from any state, so the way down need not ask which it is. Nor need
	 * the step from RTR: the JFS stays in error, as if the failure had come a moment later.
	 */
	if (qp->attr.qp_state == IB_QPS_RTS &&
	    (mask != IB_QP_STATE ||
	     (attr->qp_state != IB_QPS_RESET && attr->qp_state != IB_QPS_ERR))) {
		err = cdma_qp_update_state(dev, qp);
		if (err)
			return err;
	}

	next = qp->attr;
	cdma_merge_attributes(&next, attr, mask);
	if (IF_SET(IB_QP_CUR_STATE, attr->cur_qp_state != qp->attr.qp_state)) {
		ibdev_dbg(&dev->ibdev, "QP %#x is in state %d, not %d\n", qp->ibqp.qp_num,
			  qp->attr.qp_state, attr->cur_qp_state);
		return -EINVAL;
	}
	if (!ib_modify_qp_is_ok(qp->attr.qp_state, next.qp_state, IB_QPT_RC, mask)) {
		ibdev_dbg(&dev->ibdev, "QP %#x: no transition from state %d to %d with mask %#x\n",
			  qp->ibqp.qp_num, qp->attr.qp_state, next.qp_state, mask);
		return -EINVAL;
	}

	err = cdma_qp_transition(dev, qp, &next);
	if (!err)
		qp->attr = next;
	return err;
}

int cdma_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct cdma_qp *qp = to_cdma_qp(ibqp);
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;
	err = weft_check_modify_qp(ibqp->device, attr, mask, IB_MTU_4096);
	if (err)
		return err;
	if (IF_SET(IB_QP_STATE, attr->qp_state == IB_QPS_SQD)) {
		ibdev_dbg(ibqp->device, "the device has no SQD state\n");
		return -EOPNOTSUPP;
	}

	mutex_lock(&qp->state_lock);
	err = cdma_qp_modify(to_cdma_dev(ibqp->device), qp, attr, mask);
	mutex_unlock(&qp->state_lock);
	return err;
}

int cdma_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		  struct ib_qp_init_attr *init)
{
	struct cdma_qp *qp = to_cdma_qp(ibqp);
	int err;

	mutex_lock(&qp->state_lock);
	err = cdma_qp_update_state(to_cdma_dev(ibqp->device), qp);
	*attr = qp->attr;
	mutex_unlock(&qp->state_lock);

	attr->cur_qp_state = attr->qp_state;
	attr->cap = qp->cap;
	weft_qp_get_init_attr(ibqp, &qp->cap, qp->signal_all, init);
	return err;
}
