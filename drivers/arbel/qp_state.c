// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The queue pair state machine, and the context that goes with each transition.
 */
#include "verbs.h"

/* Ask for an ACK every 2^10 packets, with at most 2^9 in flight. */
#define ARBEL_ACK_FREQUENCY	10
#define ARBEL_FLIGHT_LIMIT	9

#define ARBEL_LOG_MAX_MESSAGE	31
#define ARBEL_LOG_MAX_DATAGRAM	11

/* Separate schedule queues keep a busy process from starving kernel consumers. */
#define ARBEL_SCHED_KERNEL	1
#define ARBEL_SCHED_USER	2

static const u8 arbel_qp_states[] = {
	[IB_QPS_RESET] = ARBEL_QP_RESET,
	[IB_QPS_INIT] = ARBEL_QP_INIT,
	[IB_QPS_RTR] = ARBEL_QP_RTR,
	[IB_QPS_RTS] = ARBEL_QP_RTS,
	[IB_QPS_SQD] = ARBEL_QP_SQD,
	[IB_QPS_SQE] = ARBEL_QP_SQE,
	[IB_QPS_ERR] = ARBEL_QP_ERROR,
};

static const u8 arbel_migration_states[] = {
	[IB_MIG_MIGRATED] = ARBEL_MIGRATION_MIGRATED,
	[IB_MIG_REARM] = ARBEL_MIGRATION_REARM,
	[IB_MIG_ARMED] = ARBEL_MIGRATION_ARMED,
};

static const struct {
	int attribute;
	u32 optional;
} arbel_optional_fields[] = {
	{ IB_QP_ACCESS_FLAGS | IB_QP_MAX_DEST_RD_ATOMIC,
	  ARBEL_QP_OPT_READ | ARBEL_QP_OPT_WRITE | ARBEL_QP_OPT_ATOMIC },
	{ IB_QP_ALT_PATH, ARBEL_QP_OPT_ALT_PATH },
	{ IB_QP_AV, ARBEL_QP_OPT_PATH },
	{ IB_QP_MAX_DEST_RD_ATOMIC, ARBEL_QP_OPT_RESPONDER_READS },
	{ IB_QP_MAX_QP_RD_ATOMIC, ARBEL_QP_OPT_REQUESTER_READS },
	{ IB_QP_MIN_RNR_TIMER, ARBEL_QP_OPT_MIN_RNR_TIMER },
	{ IB_QP_PATH_MIG_STATE, ARBEL_QP_OPT_MIGRATION },
	{ IB_QP_PKEY_INDEX, ARBEL_QP_OPT_PKEY_INDEX },
	{ IB_QP_PORT, ARBEL_QP_OPT_PORT },
	{ IB_QP_QKEY, ARBEL_QP_OPT_QKEY },
	{ IB_QP_RETRY_CNT, ARBEL_QP_OPT_RETRY_COUNT },
	{ IB_QP_RNR_RETRY, ARBEL_QP_OPT_RNR_RETRY | ARBEL_QP_OPT_ALT_RNR_RETRY },
	{ IB_QP_TIMEOUT, ARBEL_QP_OPT_ACK_TIMEOUT },
};

static enum arbel_opcode arbel_transition_opcode(enum ib_qp_state from, enum ib_qp_state to)
{
	switch (to) {
	case IB_QPS_INIT:
		return from == IB_QPS_RESET ? ARBEL_CMD_RST2INIT_QP : ARBEL_CMD_INIT2INIT_QP;
	case IB_QPS_RTR:
		return ARBEL_CMD_INIT2RTR_QP;
	case IB_QPS_RTS:
		return from == IB_QPS_RTR ? ARBEL_CMD_RTR2RTS_QP :
		       from == IB_QPS_RTS ? ARBEL_CMD_RTS2RTS_QP :
		       from == IB_QPS_SQD ? ARBEL_CMD_SQD2RTS_QP : ARBEL_CMD_SQERR2RTS_QP;
	case IB_QPS_SQD:
		return from == IB_QPS_RTS ? ARBEL_CMD_RTS2SQD_QP : ARBEL_CMD_SQD2SQD_QP;
	default:
		return ARBEL_CMD_2ERR_QP;
	}
}

static u8 arbel_wq_geometry(const struct arbel_wq *wq)
{
	return FIELD_PREP(ARBEL_QPC_LOG_WQES, order_base_2(wq->size)) |
	       FIELD_PREP(ARBEL_QPC_LOG_STRIDE, wq->stride_shift - ARBEL_WQE_UNIT_SHIFT);
}

/* What never changes in a QP's life, but goes with every transition. */
static void arbel_encode_fixed(struct arbel_dev *dev, struct arbel_qp *qp,
			       struct arbel_qp_context *context)
{
	const struct arbel_icm_table *rdb = &dev->icm[ARBEL_ICM_RDB];
	struct ib_qp *ibqp = &qp->ibqp;

	context->qpn = cpu_to_be32(qp->object.number);
	context->uar = cpu_to_be32(qp->uar->number);
	context->pd = cpu_to_be32(to_arbel_pd(ibqp->pd)->number);
	context->wqe_lkey = cpu_to_be32(arbel_queue_lkey(&qp->memory));
	context->rdb = cpu_to_be32(rdb->base + qp->object.number * rdb->entry_size);

	context->sq_geometry = arbel_wq_geometry(&qp->sq);
	context->sq_base = cpu_to_be32(qp->sq.offset);
	context->sq_dbrec = cpu_to_be32(qp->sq.db.index);
	context->send_cqn = cpu_to_be32(to_arbel_cq(ibqp->send_cq)->object.number);

	context->rq_geometry = arbel_wq_geometry(&qp->rq);
	context->rq_dbrec = cpu_to_be32(qp->rq.db.index);
	context->recv_cqn = cpu_to_be32(to_arbel_cq(ibqp->recv_cq)->object.number);
	if (ibqp->srq)
		context->srqn = cpu_to_be32(ARBEL_QPC_USE_SRQ |
					    to_arbel_srq(ibqp->srq)->object.number);
}

static __be32 arbel_encode_requester(struct arbel_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	u8 reads = IF_SET(IB_QP_MAX_QP_RD_ATOMIC, attr->max_rd_atomic);
	u8 retries = IF_SET(IB_QP_RETRY_CNT, attr->retry_cnt);

	/* The reads are rounded down, since the peer may hold no more than it agreed to. */
	return cpu_to_be32(FIELD_PREP(ARBEL_QPC_ACK_FREQUENCY, ARBEL_ACK_FREQUENCY) |
			   FIELD_PREP(ARBEL_QPC_FLIGHT_LIMIT, ARBEL_FLIGHT_LIMIT) |
			   FIELD_PREP(ARBEL_QPC_LOG_READS, ilog2(reads ?: 1)) |
			   FIELD_PREP(ARBEL_QPC_RETRY_COUNT, retries) |
			   ARBEL_QPC_WRITE | (reads ? ARBEL_QPC_READ | ARBEL_QPC_ATOMIC : 0) |
			   (qp->signal_all ? ARBEL_QPC_SIGNAL_ALL : 0));
}

static __be32 arbel_encode_responder(struct arbel_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	u8 reads = mask & IB_QP_MAX_DEST_RD_ATOMIC ? attr->max_dest_rd_atomic : qp->responder_reads;
	u32 access = mask & IB_QP_ACCESS_FLAGS ? attr->qp_access_flags : qp->access;
	u32 word = ARBEL_QPC_SIGNAL_ALL;

	/* End-to-end credits describe one QP's receive queue, which an SRQ is not. */
	if (qp->ibqp.srq)
		word |= ARBEL_QPC_NO_CREDITS;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		word |= FIELD_PREP(ARBEL_QPC_LOG_READS, order_base_2(reads));
	else if (!(mask & IB_QP_ACCESS_FLAGS))
		return cpu_to_be32(word);

	if (access & IB_ACCESS_REMOTE_WRITE)
		word |= ARBEL_QPC_WRITE;
	/* A logarithm cannot say "no reads", so the rights say it, and follow either change. */
	if (reads && (access & IB_ACCESS_REMOTE_READ))
		word |= ARBEL_QPC_READ;
	if (reads && (access & IB_ACCESS_REMOTE_ATOMIC))
		word |= ARBEL_QPC_ATOMIC;
	return cpu_to_be32(word);
}

static void arbel_encode_path_use(struct arbel_path *path, u32 port, u16 pkey_index, u8 timeout,
				  u8 rnr_retry)
{
	path->port_pkey = cpu_to_be32(FIELD_PREP(ARBEL_PATH_PORT, port) |
				      FIELD_PREP(ARBEL_PATH_PKEY_INDEX, pkey_index));
	path->ack_timeout = FIELD_PREP(ARBEL_PATH_ACK_TIMEOUT, timeout);
	path->rnr_retry = FIELD_PREP(ARBEL_PATH_RNR_RETRY, rnr_retry);
}

static void arbel_encode_paths(struct arbel_dev *dev, struct arbel_qp *qp,
			       struct arbel_qp_context *context, const struct ib_qp_attr *attr,
			       int mask)
{
	u8 rnr_retry = IF_SET(IB_QP_RNR_RETRY, attr->rnr_retry);

	arbel_encode_path_use(&context->path, qp->mlx.port ?: IF_SET(IB_QP_PORT, attr->port_num),
			      IF_SET(IB_QP_PKEY_INDEX, attr->pkey_index),
			      IF_SET(IB_QP_TIMEOUT, attr->timeout), rnr_retry);
	arbel_encode_path_use(&context->alt_path, IF_SET(IB_QP_ALT_PATH, attr->alt_port_num),
			      IF_SET(IB_QP_ALT_PATH, attr->alt_pkey_index),
			      IF_SET(IB_QP_ALT_PATH, attr->alt_timeout), rnr_retry);

	if (mask & IB_QP_AV)
		arbel_path_encode(dev, &context->path, &attr->ah_attr);
	if (mask & IB_QP_ALT_PATH)
		arbel_path_encode(dev, &context->alt_path, &attr->alt_ah_attr);
}

static u8 arbel_encode_mtu(struct arbel_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (qp->service == ARBEL_SERVICE_UD || qp->service == ARBEL_SERVICE_MLX)
		return FIELD_PREP(ARBEL_QPC_MTU, IB_MTU_2048) | ARBEL_LOG_MAX_DATAGRAM;
	return IF_SET(IB_QP_PATH_MTU,
		      FIELD_PREP(ARBEL_QPC_MTU, attr->path_mtu) | ARBEL_LOG_MAX_MESSAGE);
}

int arbel_transition(struct arbel_dev *dev, struct arbel_qp *qp, enum ib_qp_state from,
		     enum ib_qp_state to, const struct ib_qp_attr *attr, int mask)
{
	u8 migration = arbel_migration_states[IF_SET(IB_QP_PATH_MIG_STATE, attr->path_mig_state)];
	struct arbel_qp_mailbox mailbox = {};
	struct arbel_qp_context *context = &mailbox.context;
	struct arbel_cmd cmd = {
		.op = arbel_transition_opcode(from, to),
		.in_modifier = qp->object.number,
		ARBEL_IN(&mailbox),
	};
	size_t i;

	for (i = 0; i < ARRAY_SIZE(arbel_optional_fields); i++)
		if (mask & arbel_optional_fields[i].attribute)
			mailbox.optional |= cpu_to_be32(arbel_optional_fields[i].optional);

	arbel_encode_fixed(dev, qp, context);
	context->flags = cpu_to_be32(FIELD_PREP(ARBEL_QPC_STATE, arbel_qp_states[to]) |
				     FIELD_PREP(ARBEL_QPC_SERVICE, qp->service) |
				     FIELD_PREP(ARBEL_QPC_MIGRATION, migration) |
				     ARBEL_QPC_WQE_EVENTS);
	context->mtu_max_message = arbel_encode_mtu(qp, attr, mask);
	context->requester = arbel_encode_requester(qp, attr, mask);
	context->responder = arbel_encode_responder(qp, attr, mask);
	context->remote_qpn = cpu_to_be32(IF_SET(IB_QP_DEST_QPN, attr->dest_qp_num));
	context->qkey = cpu_to_be32(IF_SET(IB_QP_QKEY, attr->qkey));
	context->send_psn = cpu_to_be32(IF_SET(IB_QP_SQ_PSN, attr->sq_psn & ARBEL_QPC_PSN));
	context->rnr_recv_psn =
		cpu_to_be32(IF_SET(IB_QP_RQ_PSN, attr->rq_psn & ARBEL_QPC_PSN) |
			    FIELD_PREP(ARBEL_QPC_MIN_RNR_TIMER,
				       IF_SET(IB_QP_MIN_RNR_TIMER, attr->min_rnr_timer)));

	if (cmd.op == ARBEL_CMD_INIT2RTR_QP && qp->service == ARBEL_SERVICE_RC) {
		context->sched_queue = qp->memory.user ? ARBEL_SCHED_USER : ARBEL_SCHED_KERNEL;
		mailbox.optional |= cpu_to_be32(ARBEL_QP_OPT_SCHED_QUEUE);
	}
	if (IF_SET(IB_QP_EN_SQD_ASYNC_NOTIFY, attr->en_sqd_async_notify))
		cmd.in_modifier |= ARBEL_INMOD_SQD_EVENT;

	arbel_encode_paths(dev, qp, context, attr, mask);
	return arbel_cmd(dev, &cmd);
}

/* Puts the QP in reset, after which the device touches nothing of it. Cannot fail. */
void arbel_qp_to_reset(struct arbel_qp *qp)
{
	struct arbel_dev *dev = to_arbel_dev(qp->ibqp.device);

	if (qp->state == IB_QPS_RESET)
		return;
	WRITE_ONCE(qp->state, IB_QPS_RESET);
	arbel_cmd_release(dev, ARBEL_CMD(2RST_QP, .in_modifier = qp->object.number,
					 .op_modifier = ARBEL_OPMOD_2RST_NO_OUTPUT));
	if (qp->ibqp.qp_type == IB_QPT_SMI)
		arbel_port_close(dev, qp->mlx.port);
}

static void arbel_qp_reset(struct arbel_qp *qp)
{
	arbel_qp_to_reset(qp);
	qp->access = 0;
	qp->responder_reads = 0;

	/* A process's queues are its provider's to clean. */
	if (!qp->memory.user) {
		arbel_cq_clean(&qp->sq);
		arbel_cq_clean(&qp->rq);
	}
}

static void arbel_qp_save_attr(struct arbel_qp *qp, const struct ib_qp_attr *attr, int mask)
{
	if (mask & IB_QP_ACCESS_FLAGS)
		qp->access = attr->qp_access_flags;
	if (mask & IB_QP_MAX_DEST_RD_ATOMIC)
		qp->responder_reads = attr->max_dest_rd_atomic;
	if (mask & IB_QP_PKEY_INDEX)
		qp->mlx.pkey_index = attr->pkey_index;
	if (mask & IB_QP_QKEY)
		qp->mlx.qkey = attr->qkey;
	if (mask & IB_QP_SQ_PSN)
		qp->mlx.psn = attr->sq_psn;
}

static int arbel_qp_modify(struct arbel_dev *dev, struct arbel_qp *qp, enum ib_qp_state from,
			   enum ib_qp_state to, const struct ib_qp_attr *attr, int mask)
{
	int err = arbel_transition(dev, qp, from, to, attr, mask);

	/* Consumers tear down by way of the error state, so it must work on a dead device. */
	if (err && to == IB_QPS_ERR && weft_device_failed(&dev->wdev)) {
		if (qp->rq.srq && from != IB_QPS_ERR)
			weft_qp_event(&qp->ibqp, IB_EVENT_QP_LAST_WQE_REACHED);
		err = 0;
	}
	if (err)
		return err;

	arbel_qp_save_attr(qp, attr, mask);
	WRITE_ONCE(qp->state, to);

	/* A port without QP0 could not answer the subnet manager, so its link follows QP0. */
	if (qp->ibqp.qp_type == IB_QPT_SMI && to == IB_QPS_RTR)
		return arbel_port_open(dev, qp->mlx.port);
	if (qp->ibqp.qp_type == IB_QPT_SMI && to == IB_QPS_ERR)
		arbel_port_close(dev, qp->mlx.port);
	return 0;
}

int arbel_modify_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask, struct ib_udata *udata)
{
	struct arbel_dev *dev = to_arbel_dev(ibqp->device);
	struct arbel_qp *qp = to_arbel_qp(ibqp);
	enum ib_qp_state from, to;
	int err;

	err = weft_check_modify_qp(&dev->ibdev, attr, mask, dev->limits.mtu);
	if (err)
		return err;

	mutex_lock(&qp->state_lock);
	/* A failed send leads to SQE behind our back. Firmware refuses a state that is untrue. */
	from = (mask & IB_QP_CUR_STATE) && qp->state >= IB_QPS_RTS ? attr->cur_qp_state : qp->state;
	to = mask & IB_QP_STATE ? attr->qp_state : from;

	if (IF_SET(IB_QP_CUR_STATE, attr->cur_qp_state != from) ||
	    !ib_modify_qp_is_ok(from, to, ibqp->qp_type, mask)) {
		ibdev_dbg(&dev->ibdev, "QP %#x: no transition from state %d to %d with mask %#x\n",
			  ibqp->qp_num, from, to, mask);
		err = -EINVAL;
	} else if (to == IB_QPS_RESET) {
		arbel_qp_reset(qp);
	} else {
		err = arbel_qp_modify(dev, qp, from, to, attr, mask);
	}
	mutex_unlock(&qp->state_lock);
	return err;
}

/* Returns the index of @value in @table, or @fallback. */
static int arbel_index_of(const u8 *table, size_t size, u8 value, int fallback)
{
	const u8 *found = memchr(table, value, size);

	return found ? found - table : fallback;
}

static void arbel_decode_context(struct arbel_dev *dev, struct arbel_qp *qp,
				 const struct arbel_qp_context *context, struct ib_qp_attr *attr)
{
	u8 state = be32_get_bits(context->flags, ARBEL_QPC_STATE);
	u32 requester = be32_to_cpu(context->requester);

	attr->sq_draining = state == ARBEL_QP_DRAINING;
	attr->qp_state = arbel_index_of(arbel_qp_states, sizeof(arbel_qp_states),
					attr->sq_draining ? ARBEL_QP_SQD : state, IB_QPS_ERR);
	attr->path_mig_state = arbel_index_of(arbel_migration_states,
					      sizeof(arbel_migration_states),
					      be32_get_bits(context->flags, ARBEL_QPC_MIGRATION),
					      IB_MIG_MIGRATED);
	attr->path_mtu = FIELD_GET(ARBEL_QPC_MTU, context->mtu_max_message);
	attr->qkey = be32_to_cpu(context->qkey);
	attr->dest_qp_num = be32_get_bits(context->remote_qpn, ARBEL_NUMBER);
	attr->sq_psn = be32_get_bits(context->send_psn, ARBEL_QPC_PSN);
	attr->rq_psn = be32_get_bits(context->rnr_recv_psn, ARBEL_QPC_PSN);
	attr->min_rnr_timer = be32_get_bits(context->rnr_recv_psn, ARBEL_QPC_MIN_RNR_TIMER);
	attr->retry_cnt = FIELD_GET(ARBEL_QPC_RETRY_COUNT, requester);
	if (requester & ARBEL_QPC_READ)
		attr->max_rd_atomic = BIT(FIELD_GET(ARBEL_QPC_LOG_READS, requester));
	attr->max_dest_rd_atomic = qp->responder_reads;
	attr->qp_access_flags = qp->access;

	attr->port_num = be32_get_bits(context->path.port_pkey, ARBEL_PATH_PORT);
	attr->pkey_index = be32_get_bits(context->path.port_pkey, ARBEL_PATH_PKEY_INDEX);
	attr->timeout = FIELD_GET(ARBEL_PATH_ACK_TIMEOUT, context->path.ack_timeout);
	attr->rnr_retry = FIELD_GET(ARBEL_PATH_RNR_RETRY, context->path.rnr_retry);
	if (qp->service != ARBEL_SERVICE_RC && qp->service != ARBEL_SERVICE_UC)
		return;

	arbel_path_decode(dev, &context->path, &attr->ah_attr);
	arbel_path_decode(dev, &context->alt_path, &attr->alt_ah_attr);
	attr->alt_port_num = rdma_ah_get_port_num(&attr->alt_ah_attr);
	attr->alt_pkey_index = be32_get_bits(context->alt_path.port_pkey, ARBEL_PATH_PKEY_INDEX);
	attr->alt_timeout = FIELD_GET(ARBEL_PATH_ACK_TIMEOUT, context->alt_path.ack_timeout);
}

static int arbel_qp_query(struct arbel_dev *dev, struct arbel_qp *qp, struct ib_qp_attr *attr)
{
	struct arbel_qp_mailbox mailbox;
	int err;

	err = arbel_cmd(dev, ARBEL_CMD(QUERY_QP, .in_modifier = qp->object.number,
				       ARBEL_OUT(&mailbox)));
	if (err)
		return err;
	arbel_decode_context(dev, qp, &mailbox.context, attr);

	/* Believing in a reset that we never asked for would skip the one before freeing. */
	if (attr->qp_state == IB_QPS_RESET) {
		ibdev_dbg(&dev->ibdev, "QP %#x: firmware reports a reset that nobody asked for\n",
			  qp->ibqp.qp_num);
		return -EIO;
	}
	WRITE_ONCE(qp->state, attr->qp_state);
	return 0;
}

int arbel_query_qp(struct ib_qp *ibqp, struct ib_qp_attr *attr, int mask,
		   struct ib_qp_init_attr *init)
{
	struct arbel_qp *qp = to_arbel_qp(ibqp);
	int err = 0;

	memset(attr, 0, sizeof(*attr));
	mutex_lock(&qp->state_lock);
	if (qp->state != IB_QPS_RESET)
		err = arbel_qp_query(to_arbel_dev(ibqp->device), qp, attr);
	mutex_unlock(&qp->state_lock);

	attr->cur_qp_state = attr->qp_state;
	arbel_qp_caps(qp, &attr->cap);
	weft_qp_get_init_attr(ibqp, &attr->cap, qp->signal_all, init);
	return err;
}
