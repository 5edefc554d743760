// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * A queue pair's transitions and attributes.
 */
#include <net/inet_ecn.h>

#include "verbs.h"

#define IONIC_24_BITS		GENMASK(23, 0)

static_assert((int)IONIC_QP_RESET == IB_QPS_RESET && (int)IONIC_QP_ERROR == IB_QPS_ERR);

static bool ionic_is_kernel_qp(const struct ionic_qp *qp)
{
	return qp->sq.core.cq;
}

static bool ionic_transition_ok(const struct ionic_qp *qp, enum ib_qp_state from,
				enum ib_qp_state to, int mask)
{
	/* Kernels differ in what they know of this attribute, so it is checked here. */
	if ((mask & IB_QP_RATE_LIMIT) &&
	    (qp->ibqp.qp_type != IB_QPT_RC || (to != IB_QPS_RTR && to != IB_QPS_RTS)))
		return false;
	return ib_modify_qp_is_ok(from, to, qp->ibqp.qp_type, mask & ~IB_QP_RATE_LIMIT);
}

static u16 ionic_qp_rights(int access)
{
	return (access & IB_ACCESS_REMOTE_WRITE ? IONIC_QP_REMOTE_WRITE : 0) |
	       (access & IB_ACCESS_REMOTE_READ ? IONIC_QP_REMOTE_READ : 0) |
	       (access & IB_ACCESS_REMOTE_ATOMIC ? IONIC_QP_REMOTE_ATOMIC : 0);
}

static int ionic_qp_access(u16 flags)
{
	return (flags & IONIC_QP_REMOTE_WRITE ? IB_ACCESS_REMOTE_WRITE : 0) |
	       (flags & IONIC_QP_REMOTE_READ ? IB_ACCESS_REMOTE_READ : 0) |
	       (flags & IONIC_QP_REMOTE_ATOMIC ? IB_ACCESS_REMOTE_ATOMIC : 0);
}

/* A responder must take at least as many as agreed, and an initiator send at most as many. */
static void ionic_encode_reads(struct ionic_admin_modify_qp *body, u8 responder, u8 initiator)
{
	if (responder) {
		body->responder_shift = fls(responder);
		body->responder_table = cpu_to_le32(IONIC_NO_TABLE);
	}
	if (initiator) {
		body->initiator_shift = ilog2(initiator + 1);
		body->initiator_table = cpu_to_le32(IONIC_NO_TABLE);
	}
}

static int ionic_encode_path(struct ionic_qp *qp, struct ionic_admin_modify_qp *body,
			     struct ionic_template *template, const struct rdma_ah_attr *path,
			     u32 peer)
{
	u16 source_port = rdma_get_udp_sport(path->grh.flow_label, qp->ibqp.qp_num, peer);
	int err = ionic_template_build(template, path, source_port, INET_ECN_ECT_0);

	if (err)
		return err;
	body->template_kind = template->kind;
	body->ah = le32_encode_bits(qp->ah, IONIC_MODIFY_AH) |
		   le32_encode_bits(template->length, IONIC_MODIFY_TEMPLATE_LENGTH);
	body->priority = ionic_priority(path);
	body->dscp = FIELD_GET(~INET_ECN_MASK & U8_MAX, path->grh.traffic_class);
	return 0;
}

static int ionic_transition(struct ionic_qp *qp, enum ib_qp_state to, const struct ib_qp_attr *attr,
			    int mask)
{
	u32 peer = mask & IB_QP_DEST_QPN ? attr->dest_qp_num : qp->peer;
	u16 rights = ionic_qp_rights(IF_SET(IB_QP_ACCESS_FLAGS, attr->qp_access_flags));
	bool notify = IF_SET(IB_QP_EN_SQD_ASYNC_NOTIFY, attr->en_sqd_async_notify);
	u8 retries = IF_SET(IB_QP_RETRY_CNT, attr->retry_cnt);
	struct ionic_admin_modify_qp body = {
		.mask = cpu_to_be32(mask),
		.flags = cpu_to_be16(qp->flags | rights | (notify ? IONIC_QP_NOTIFY_DRAINED : 0)),
		.rq_psn = cpu_to_le32(IF_SET(IB_QP_RQ_PSN, attr->rq_psn & IONIC_24_BITS)),
		.sq_psn = cpu_to_le32(IF_SET(IB_QP_SQ_PSN, attr->sq_psn & IONIC_24_BITS)),
		.qkey_or_peer = cpu_to_le32(IF_SET(IB_QP_QKEY, attr->qkey) |
					    IF_SET(IB_QP_DEST_QPN, peer)),
		.rate_kbps = cpu_to_le32(IF_SET(IB_QP_RATE_LIMIT, attr->rate_limit)),
		.mtu_shift = IF_SET(IB_QP_PATH_MTU, ilog2(ib_mtu_enum_to_int(attr->path_mtu))),
		.retries = FIELD_PREP(IONIC_RETRIES_TIMEOUT, retries) |
			   FIELD_PREP(IONIC_RETRIES_RNR, IF_SET(IB_QP_RNR_RETRY, attr->rnr_retry)),
		.rnr_timer = IF_SET(IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer),
		.timeout = IF_SET(IB_QP_TIMEOUT, attr->timeout),
		.states = FIELD_PREP(IONIC_MODIFY_TO_STATE, to) |
			  FIELD_PREP(IONIC_MODIFY_FROM_STATE,
				     IF_SET(IB_QP_CUR_STATE, attr->cur_qp_state)),
		.qpn = cpu_to_le32(qp->ibqp.qp_num),
	};
	struct ionic_command *command = IONIC_COMMAND(MODIFY_QP, body);
	struct ionic_template template;
	int err;

	ionic_encode_reads(&body, IF_SET(IB_QP_MAX_DEST_RD_ATOMIC, attr->max_dest_rd_atomic),
			   IF_SET(IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic));
	if (mask & IB_QP_AV) {
		err = ionic_encode_path(qp, &body, &template, &attr->ah_attr, peer);
		if (err)
			return err;
		command->template = &template;
		command->template_field = offsetof(typeof(body), template);
	}

	err = ionic_admin_cmd(to_ionic_rdma(qp->ibqp.device), command);
	if (!err)
		qp->peer = peer;
	return err;
}

static void ionic_qp_remember(struct ionic_qp *qp, enum ib_qp_state to,
			      const struct ib_qp_attr *attr, int mask)
{
	if (to == IB_QPS_RESET) {
		qp->path = (struct rdma_ah_attr){};
		qp->initiator_reads = 0;
		qp->responder_reads = 0;
	}
	if (mask & IB_QP_AV)
		ionic_path_remember(&qp->path, &attr->ah_attr);
	if (mask & IB_QP_MAX_QP_RD_ATOMIC)
		qp->initiator_reads = attr->max_rd_atomic;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->responder_reads = attr->max_dest_rd_atomic;
	WRITE_ONCE(qp->state, to);
}

/* A process's queues are its provider's to look after. */
static void ionic_kernel_qp_follow(struct ionic_qp *qp, enum ib_qp_state from, enum ib_qp_state to)
{
	if (to == IB_QPS_RESET) {
		ionic_wq_reset(&qp->sq);
		ionic_wq_reset(&qp->rq);
	} else if (to == IB_QPS_ERR) {
		weft_wq_stop(&qp->sq.core);
		weft_wq_stop(&qp->rq.core);
	} else if (from == IB_QPS_SQE) {
		ionic_wq_resume(&qp->sq);
	}
}

static int ionic_qp_advance(struct ionic_qp *qp, enum ib_qp_state from, enum ib_qp_state to,
			    const struct ib_qp_attr *attr, int mask)
{
	int err;

	/* Until the failure has been polled, we cannot tell which requests the device skipped. */
	if (ionic_is_kernel_qp(qp) && from == IB_QPS_SQE && to == IB_QPS_RTS &&
	    !READ_ONCE(qp->sq.core.stopped))
		return -EBUSY;

	err = ionic_transition(qp, to, attr, mask);
	/* Consumers tear down by way of these two states, so they must work on a dead device. */
	if (err == -EIO && (to == IB_QPS_ERR || to == IB_QPS_RESET))
		err = 0;
	if (err)
		return err;

	ionic_qp_remember(qp, to, attr, mask);
	if (ionic_is_kernel_qp(qp))
		ionic_kernel_qp_follow(qp, from, to);
	return 0;
}

int ionic_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct ionic_qp *qp = to_ionic_qp(ibqp);
	enum ib_qp_state from, to;
	int err;

	err = ib_no_udata_io(udata);
	if (err)
		return err;
	err = weft_check_modify_qp(ibqp->device, attr, mask & ~IB_QP_RATE_LIMIT, IB_MTU_4096);
	if (err)
		return err;
	if (mask & IB_QP_AV) {
		err = ionic_path_resolve(&attr->ah_attr);
		if (err)
			return err;
	}

	mutex_lock(&qp->state_lock);
	/* A failed send leads to SQE behind our back, so the caller may know better. */
	from = qp->state;
	if (IF_SET(IB_QP_CUR_STATE, attr->cur_qp_state == IB_QPS_SQE) &&
	    (from == IB_QPS_RTS || from == IB_QPS_SQD))
		from = IB_QPS_SQE;
	to = mask & IB_QP_STATE ? attr->qp_state : from;

	if (IF_SET(IB_QP_CUR_STATE, attr->cur_qp_state != from) ||
	    !ionic_transition_ok(qp, from, to, mask))
		err = -EINVAL;
	else
		err = ionic_qp_advance(qp, from, to, attr, mask);
	mutex_unlock(&qp->state_lock);
	return err;
}

static int ionic_decode_answers(const struct ionic_qp *qp, const struct ionic_sq_answer *sq,
				const struct ionic_rq_answer *rq, struct ib_qp_attr *attr)
{
	u32 mtu = BIT(FIELD_GET(IONIC_ANSWER_MTU_SHIFT, rq->state_mtu));
	u16 flags = be16_to_cpu(sq->flags | rq->flags);

	attr->qp_state = FIELD_GET(IONIC_ANSWER_STATE, rq->state_mtu);
	attr->qp_access_flags = ionic_qp_access(flags);
	attr->en_sqd_async_notify = !!(flags & IONIC_QP_NOTIFY_DRAINED);
	attr->sq_draining = !!(flags & IONIC_QP_DRAINING);
	attr->sq_psn = be32_get_bits(rq->sq_psn, IONIC_24_BITS);
	attr->rq_psn = be32_get_bits(sq->rq_psn, IONIC_24_BITS);
	attr->path_mtu = ib_mtu_int_to_enum(mtu);

	if (qp->ibqp.qp_type == IB_QPT_RC) {
		attr->dest_qp_num = be32_get_bits(sq->qkey_or_peer, IONIC_24_BITS);
		attr->min_rnr_timer = sq->rnr_timer;
		attr->timeout = sq->timeout;
		attr->retry_cnt = FIELD_GET(IONIC_RETRIES_TIMEOUT, rq->retries);
		attr->rnr_retry = FIELD_GET(IONIC_RETRIES_RNR, rq->retries);
		attr->rate_limit = be32_to_cpu(sq->rate_kbps);
	} else {
		attr->qkey = be32_to_cpu(sq->qkey_or_peer);
	}
	return attr->qp_state > IB_QPS_ERR ? -EIO : 0;
}

static int ionic_qp_ask(struct ionic_qp *qp, struct weft_cmd_slot *slot, struct ib_qp_attr *attr)
{
	const struct ionic_admin_query_qp body = {
		.sq_answer = cpu_to_le64(slot->in.dma),
		.rq_answer = cpu_to_le64(slot->out.dma),
		.ah = cpu_to_le32(qp->ah),
		.qpn = cpu_to_le32(qp->ibqp.qp_num),
	};
	struct ionic_sq_answer *sq = slot->in.cpu;
	struct ionic_rq_answer *rq = slot->out.cpu;
	int err;

	/* What the device leaves out must not be another process's last answer. */
	memset(sq, 0, sizeof(*sq));
	memset(rq, 0, sizeof(*rq));
	err = ionic_admin_run(to_ionic_rdma(qp->ibqp.device), slot, IONIC_COMMAND(QUERY_QP, body));
	if (err)
		return err;
	return ionic_decode_answers(qp, sq, rq, attr);
}

static int ionic_qp_refresh(struct ionic_qp *qp, struct ib_qp_attr *attr)
{
	struct weft_cmdq *cmdq = &to_ionic_rdma(qp->ibqp.device)->admin.cmdq;
	struct weft_cmd_slot *slot = weft_cmd_get(cmdq);
	int err;

	if (!slot)
		return -EIO;
	err = ionic_qp_ask(qp, slot, attr);
	weft_cmd_put(cmdq, slot);

	/* These are the only two that the device enters by itself. */
	if (!err && (attr->qp_state == IB_QPS_SQE || attr->qp_state == IB_QPS_ERR))
		WRITE_ONCE(qp->state, attr->qp_state);
	return err;
}

int ionic_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init)
{
	struct ionic_qp *qp = to_ionic_qp(ibqp);
	int err;

	mutex_lock(&qp->state_lock);
	*attr = (struct ib_qp_attr){
		.port_num = IONIC_PORT,
		.ah_attr = qp->path,
		.max_rd_atomic = qp->initiator_reads,
		.max_dest_rd_atomic = qp->responder_reads,
	};
	err = ionic_qp_refresh(qp, attr);
	mutex_unlock(&qp->state_lock);

	attr->cur_qp_state = attr->qp_state;
	ionic_qp_caps(qp, &attr->cap);
	weft_qp_get_init_attr(ibqp, &attr->cap, qp->forced_flags, init);
	return err;
}
