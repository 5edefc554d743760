// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * QP contexts and their state transitions. A QP exists here from RST2INIT until
 * it is reset. Programs choose a transition's values and can lose a race with
 * an error, so a wrong state or value is refused but is no violation.
 */
#include "fabric/agent.h"
#include "models/arbel/hca.h"

/* Receives have no doorbell, so a QP in error looks for them, less often as time passes. */
#define FLUSH_FIRST_NS NSEC_PER_MSEC
#define FLUSH_LONGEST_NS (64 * NSEC_PER_MSEC)

#define ACCESS_BITS (ARBEL_QPC_READ | ARBEL_QPC_WRITE | ARBEL_QPC_ATOMIC)

static const struct transition {
	enum arbel_opcode opcode;
	enum tp_state from;
	u32 required; /* optional fields that it takes whether or not they are marked */
} transitions[] = {
	{ ARBEL_CMD_INIT2INIT_QP, TP_INIT, 0 },
	{ ARBEL_CMD_INIT2RTR_QP, TP_INIT,
	  ARBEL_QP_OPT_PATH | ARBEL_QP_OPT_RESPONDER_READS | ARBEL_QP_OPT_MIN_RNR_TIMER },
	{ ARBEL_CMD_RTR2RTS_QP, TP_RTR,
	  ARBEL_QP_OPT_ACK_TIMEOUT | ARBEL_QP_OPT_RETRY_COUNT | ARBEL_QP_OPT_RNR_RETRY |
		  ARBEL_QP_OPT_REQUESTER_READS },
	{ ARBEL_CMD_RTS2RTS_QP, TP_RTS, 0 },
	{ ARBEL_CMD_RTS2SQD_QP, TP_RTS, 0 },
	{ ARBEL_CMD_SQD2SQD_QP, TP_SQD, 0 },
	{ ARBEL_CMD_SQD2RTS_QP, TP_SQD, 0 },
	{ ARBEL_CMD_SQERR2RTS_QP, TP_SQE, 0 },
};

#define BITS(option, member, mask)                           \
	{ option, offsetof(struct arbel_qp_context, member), \
	  sizeof(((struct arbel_qp_context *)0)->member), mask }
#define WHOLE(option, member) BITS(option, member, 0)

/* The parts of a context that each bit of the optional mask stands for. */
static const struct option_field {
	u32 option;
	u16 offset;
	u16 size;
	u32 mask; /* of a __be32 */
} option_fields[] = {
	WHOLE(ARBEL_QP_OPT_PATH, path.grh_path_bits),
	WHOLE(ARBEL_QP_OPT_PATH, path.dlid),
	WHOLE(ARBEL_QP_OPT_PATH, path.gid_index),
	WHOLE(ARBEL_QP_OPT_PATH, path.rate),
	WHOLE(ARBEL_QP_OPT_PATH, path.hop_limit),
	WHOLE(ARBEL_QP_OPT_PATH, path.sl_tclass_flow),
	WHOLE(ARBEL_QP_OPT_PATH, path.dgid),
	BITS(ARBEL_QP_OPT_PORT, path.port_pkey, ARBEL_PATH_PORT),
	BITS(ARBEL_QP_OPT_PKEY_INDEX, path.port_pkey, ARBEL_PATH_PKEY_INDEX),
	WHOLE(ARBEL_QP_OPT_ACK_TIMEOUT, path.ack_timeout),
	WHOLE(ARBEL_QP_OPT_RNR_RETRY, path.rnr_retry),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.port_pkey),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.grh_path_bits),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.dlid),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.ack_timeout),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.gid_index),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.rate),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.hop_limit),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.sl_tclass_flow),
	WHOLE(ARBEL_QP_OPT_ALT_PATH, alt_path.dgid),
	WHOLE(ARBEL_QP_OPT_ALT_RNR_RETRY, alt_path.rnr_retry),
	BITS(ARBEL_QP_OPT_MIGRATION, flags, ARBEL_QPC_MIGRATION),
	WHOLE(ARBEL_QP_OPT_SCHED_QUEUE, sched_queue),
	WHOLE(ARBEL_QP_OPT_QKEY, qkey),
	BITS(ARBEL_QP_OPT_RETRY_COUNT, requester, ARBEL_QPC_RETRY_COUNT),
	BITS(ARBEL_QP_OPT_REQUESTER_READS, requester, ARBEL_QPC_LOG_READS | ACCESS_BITS),
	BITS(ARBEL_QP_OPT_RESPONDER_READS, responder, ARBEL_QPC_LOG_READS),
	BITS(ARBEL_QP_OPT_READ, responder, ARBEL_QPC_READ),
	BITS(ARBEL_QP_OPT_WRITE, responder, ARBEL_QPC_WRITE),
	BITS(ARBEL_QP_OPT_ATOMIC, responder, ARBEL_QPC_ATOMIC),
	BITS(ARBEL_QP_OPT_MIN_RNR_TIMER, rnr_recv_psn, ARBEL_QPC_MIN_RNR_TIMER),
};

static const u8 migration_codes[] = {
	[TP_MIGRATED] = ARBEL_MIGRATION_MIGRATED,
	[TP_REARM] = ARBEL_MIGRATION_REARM,
	[TP_ARMED] = ARBEL_MIGRATION_ARMED,
};

static void merge(struct arbel_qp_context *context, const struct arbel_qp_context *given,
		  u32 options)
{
	for (size_t i = 0; i < ARRAY_SIZE(option_fields); i++) {
		const struct option_field *field = &option_fields[i];
		const void *from = (const u8 *)given + field->offset;
		void *to = (u8 *)context + field->offset;
		__be32 mask = htobe32(field->mask);

		if (!(options & field->option))
			continue;
		if (mask)
			*(__be32 *)to = (*(__be32 *)to & ~mask) | (*(const __be32 *)from & mask);
		else
			memcpy(to, from, field->size);
	}
}

/* Gives the engine the attributes in the context. */
static void apply(struct qp *qp)
{
	const struct arbel_qp_context *context = &qp->context;
	u32 responder = be32toh(context->responder);

	qp->tp.attr = (struct tp_attr){
		.qpn = qp->object.number,
		.remote_qpn = be32_get(context->remote_qpn, ARBEL_NUMBER),
		.qkey = be32toh(context->qkey),
		.mtu = 128 << FIELD_GET(ARBEL_QPC_MTU, context->mtu_max_message),
		.max_message = BIT(FIELD_GET(ARBEL_QPC_LOG_MAX_MESSAGE, context->mtu_max_message)),
		.access = (responder & ARBEL_QPC_READ ? TP_REMOTE_READ : 0) |
			  (responder & ARBEL_QPC_WRITE ? TP_REMOTE_WRITE : 0) |
			  (responder & ARBEL_QPC_ATOMIC ? TP_REMOTE_ATOMIC : 0),
		.max_reads = BIT(be32_get(context->requester, ARBEL_QPC_LOG_READS)),
		.max_remote_reads = BIT(FIELD_GET(ARBEL_QPC_LOG_READS, responder)),
		.ack_timeout = FIELD_GET(ARBEL_PATH_ACK_TIMEOUT, context->path.ack_timeout),
		.min_rnr_timer = be32_get(context->rnr_recv_psn, ARBEL_QPC_MIN_RNR_TIMER),
		.retries = be32_get(context->requester, ARBEL_QPC_RETRY_COUNT),
		.rnr_retries = FIELD_GET(ARBEL_PATH_RNR_RETRY, context->path.rnr_retry),
		.migration = qp->tp.attr.migration,
		.explicit_acks = qp->hca->explicit_acks,
	};
}

static void use_alternate_path(struct qp *qp)
{
	qp->context.path = qp->context.alt_path;
	apply(qp);
}

static void apply_migration(struct qp *qp)
{
	u32 code = be32_get(qp->context.flags, ARBEL_QPC_MIGRATION);
	enum tp_migration *state = &qp->tp.attr.migration;

	if (code == ARBEL_MIGRATION_MIGRATED && *state == TP_ARMED)
		use_alternate_path(qp);

	if (code == ARBEL_MIGRATION_ARMED)
		*state = TP_ARMED;
	else
		*state = code == ARBEL_MIGRATION_REARM ? TP_REARM : TP_MIGRATED;
}

static void resume(struct pause_sender *sender)
{
	tp_wake(&container_of(sender, struct qp, pause)->tp);
}

static void flush_timer_expired(struct timer *timer)
{
	struct qp *qp = container_of(timer, struct qp, flush_timer);
	u16 fetched = qp->rq.fetched;

	tp_kick(&qp->tp);
	if (qp->rq.fetched != fetched)
		qp->flush_interval = FLUSH_FIRST_NS;
	else
		qp->flush_interval = min(2 * qp->flush_interval, FLUSH_LONGEST_NS);
	timer_start(timer, qp->flush_interval);
}

void qp_event(struct tp_qp *tp, enum tp_event event)
{
	struct qp *qp = to_qp(tp);
	struct hca *hca = qp->hca;
	u32 qpn = qp->object.number;

	switch (event) {
	case TP_EVENT_ESTABLISHED:
		event_for_queue(hca, ARBEL_EVENT_ESTABLISHED, qpn);
		break;
	case TP_EVENT_DRAINED:
		if (qp->drained_event)
			event_for_queue(hca, ARBEL_EVENT_SQ_DRAINED, qpn);
		break;
	case TP_EVENT_MIGRATED:
		use_alternate_path(qp);
		event_for_queue(hca, ARBEL_EVENT_PATH_MIGRATED, qpn);
		break;
	case TP_EVENT_INVALID_REQUEST:
		event_for_queue(hca, ARBEL_EVENT_QP_INVALID_REQUEST, qpn);
		break;
	case TP_EVENT_ACCESS_ERROR:
		event_for_queue(hca, ARBEL_EVENT_QP_ACCESS, qpn);
		break;
	case TP_EVENT_QKEY_MISMATCH:
		trap_bad_key(path_port(hca, qp->context.path.port_pkey), TRAP_BAD_QKEY,
			     hca->receiving);
		break;
	case TP_EVENT_FATAL:
		event_for_queue(hca, ARBEL_EVENT_QP_FATAL, qpn);
		break;
	case TP_EVENT_FLUSHED:
		qp->flush_interval = FLUSH_FIRST_NS;
		if (qp->srq)
			event_for_queue(hca, ARBEL_EVENT_LAST_WQE, qpn);
		else
			timer_start(&qp->flush_timer, qp->flush_interval);
		break;
	}
}

void qp_fatal(struct qp *qp, const char *why)
{
	tp_abort(&qp->tp, qp->hca->device.name, why);
}

static void count_user(void *object, int change)
{
	if (object)
		((struct object *)object)->users += change;
}

static void count_uses(struct qp *qp, int change)
{
	count_user(qp->sq.cq, change);
	count_user(qp->rq.cq, change);
	count_user(qp->srq, change);
}

void qp_destroy(struct qp *qp)
{
	tp_reset(&qp->tp);
	pause_forget(&qp->pause);
	timer_stop(&qp->flush_timer);
	count_uses(qp, -1);
	free(qp->doorbells);
	object_destroy(qp->hca, &qp->object);
}

static bool queue_init(struct qp *qp, struct work_queue *queue, enum arbel_dbrec_type type,
		       u8 geometry, __be32 base, __be32 dbrec)
{
	queue->base = be32toh(base) & ARBEL_NEXT_ADDRESS;
	queue->size = BIT(FIELD_GET(ARBEL_QPC_LOG_WQES, geometry));
	queue->stride = ARBEL_WQE_UNIT << FIELD_GET(ARBEL_QPC_LOG_STRIDE, geometry);
	return queue->size <= BIT(LOG_MAX_WQES) && queue->stride >= ARBEL_WQE_MIN_STRIDE &&
	       dbrec_hold(qp->hca, &qp->object, &queue->dbrec, type,
			  be32_get(qp->context.uar, ARBEL_NUMBER), be32toh(dbrec));
}

static bool qp_attach(struct qp *qp, const struct command *cmd)
{
	const struct arbel_qp_context *context = &qp->context;
	bool shared = be32toh(context->srqn) & ARBEL_QPC_USE_SRQ;
	struct hca *hca = qp->hca;
	u64 index = qp->object.number & (hca->tables[OBJECT_QP].size - 1);

	qp->sq.cq = object_lookup(hca, OBJECT_CQ, be32_get(context->send_cqn, ARBEL_NUMBER), cmd);
	qp->rq.cq = object_lookup(hca, OBJECT_CQ, be32_get(context->recv_cqn, ARBEL_NUMBER), cmd);
	if (shared)
		qp->srq =
			object_lookup(hca, OBJECT_SRQ, be32_get(context->srqn, ARBEL_NUMBER), cmd);
	count_uses(qp, 1);
	if (!qp->sq.cq || !qp->rq.cq || (shared && !qp->srq))
		return false;

	return icm_hold(hca, &qp->object.holds, be64toh(hca->setup.eqpc_base) + index * EQPC_SIZE,
			EQPC_SIZE, "extended QP") &&
	       queue_init(qp, &qp->sq, ARBEL_DBREC_SQ, context->sq_geometry, context->sq_base,
			  context->sq_dbrec) &&
	       (shared || queue_init(qp, &qp->rq, ARBEL_DBREC_RQ, context->rq_geometry,
				     context->rq_base, context->rq_dbrec));
}

static bool path_is_valid(struct hca *hca, const struct arbel_path *path)
{
	const struct ib_port *port = path_port(hca, path->port_pkey);

	return port && be32_get(path->port_pkey, ARBEL_PATH_PKEY_INDEX) < port->limits.num_pkeys;
}

/*
 * Firmware keeps the first read buffers for itself. QUERY_DEV_LIM gives their number as a
 * logarithm, by which iPXE sizes the table, and ours is 0. ib_mthca maps them only along with
 * its first QP's.
 */
static bool has_reserved_rdbs(struct hca *hca)
{
	struct icm_holds holds = {};
	bool mapped = icm_hold(hca, &holds, be64toh(hca->setup.rdb_base), ARBEL_RDB_SIZE,
			       "firmware's own read buffers");

	icm_release(hca, &holds);
	return mapped;
}

enum arbel_status cmd_rst2init_qp(struct hca *hca, struct command *cmd)
{
	const struct arbel_qp_context *context = &cmd->in.qp.context;
	enum arbel_service service = be32_get(context->flags, ARBEL_QPC_SERVICE);
	bool datagram = service == ARBEL_SERVICE_UD || service == ARBEL_SERVICE_MLX;
	u32 qpn = cmd->in_modifier & ARBEL_NUMBER;
	struct qp *qp;

	if (!datagram && service != ARBEL_SERVICE_RC && service != ARBEL_SERVICE_UC)
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "RST2INIT_QP of %#x with service %u", qpn, service);
	if (object_find(hca, OBJECT_QP, qpn))
		return ARBEL_STATUS_BAD_QP_STATE;
	if (!path_is_valid(hca, &context->path) || !has_reserved_rdbs(hca))
		return ARBEL_STATUS_BAD_PARAMETER;

	qp = object_create(hca, OBJECT_QP, qpn, sizeof(*qp), context);
	if (!qp)
		return ARBEL_STATUS_BAD_RESOURCE_STATE;

	qp->hca = hca;
	qp->context = *context;
	qp->service = service;
	qp->pd = be32_get(context->pd, ARBEL_NUMBER);
	qp->flush_timer.expire = flush_timer_expired;
	qp->pause.resume = resume;
	tp_init(&qp->tp,
		datagram		    ? TP_UD :
		service == ARBEL_SERVICE_RC ? TP_RC :
					      TP_UC,
		&qp_transport_ops);
	if (!qp_attach(qp, cmd)) {
		qp_destroy(qp);
		return ARBEL_STATUS_BAD_PARAMETER;
	}

	qp->doorbells = xzalloc(qp->sq.size * sizeof(*qp->doorbells));
	apply(qp);
	apply_migration(qp);
	return ARBEL_STATUS_OK;
}

/* Takes what only the transition to RTR carries. */
static bool prepare_responder(struct qp *qp, struct arbel_qp_context *context,
			      const struct arbel_qp_context *given)
{
	u64 rdb = (be64toh(qp->hca->setup.rdb_base) & GENMASK_ULL(63, 32)) | be32toh(given->rdb);
	u32 log_reads = be32_get(context->responder, ARBEL_QPC_LOG_READS);
	u8 mtu = FIELD_GET(ARBEL_QPC_MTU, given->mtu_max_message);

	context->mtu_max_message = given->mtu_max_message;
	context->remote_qpn = given->remote_qpn;
	context->rdb = given->rdb;
	return mtu >= IB_MTU_256 && mtu <= port_limits.mtu &&
	       (qp->service != ARBEL_SERVICE_RC ||
		icm_hold(qp->hca, &qp->object.holds, rdb, ARBEL_RDB_SIZE << log_reads,
			 "a responder's read buffers"));
}

static void change_state(struct qp *qp, const struct command *cmd)
{
	const struct arbel_qp_context *given = &cmd->in.qp.context;

	switch (cmd->opcode) {
	case ARBEL_CMD_INIT2RTR_QP:
		tp_ready_to_receive(&qp->tp, be32_get(given->rnr_recv_psn, ARBEL_QPC_PSN));
		break;
	case ARBEL_CMD_RTR2RTS_QP:
		tp_ready_to_send(&qp->tp, be32_get(given->send_psn, ARBEL_QPC_PSN));
		break;
	case ARBEL_CMD_RTS2SQD_QP:
		qp->drained_event = cmd->in_modifier & ARBEL_INMOD_SQD_EVENT;
		tp_drain(&qp->tp);
		break;
	case ARBEL_CMD_SQD2RTS_QP:
	case ARBEL_CMD_SQERR2RTS_QP:
		tp_resume(&qp->tp);
		break;
	default:
		break;
	}
}

enum arbel_status cmd_modify_qp(struct hca *hca, struct command *cmd)
{
	struct qp *qp = object_find(hca, OBJECT_QP, cmd->in_modifier & ARBEL_NUMBER);
	const struct arbel_qp_context *given = &cmd->in.qp.context;
	const struct transition *transition = transitions;
	struct arbel_qp_context context;
	u32 options;

	while (transition->opcode != cmd->opcode)
		transition++;
	if (!qp || qp->tp.state != transition->from)
		return ARBEL_STATUS_BAD_QP_STATE;

	options = be32toh(cmd->in.qp.optional) | transition->required;
	context = qp->context;
	merge(&context, given, options);
	if (!path_is_valid(hca, &context.path) ||
	    (options & ARBEL_QP_OPT_ALT_PATH && !path_is_valid(hca, &context.alt_path)))
		return ARBEL_STATUS_BAD_PARAMETER;
	if (cmd->opcode == ARBEL_CMD_INIT2RTR_QP && !prepare_responder(qp, &context, given))
		return ARBEL_STATUS_BAD_PARAMETER;

	qp->context = context;
	apply(qp);
	if (options & ARBEL_QP_OPT_MIGRATION)
		apply_migration(qp);
	change_state(qp, cmd);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_2err_qp(struct hca *hca, struct command *cmd)
{
	struct qp *qp = object_find(hca, OBJECT_QP, cmd->in_modifier & ARBEL_NUMBER);

	if (!qp)
		return ARBEL_STATUS_BAD_QP_STATE;
	tp_fail(&qp->tp);
	return ARBEL_STATUS_OK;
}

/* A QP that the device does not hold is in RESET, whose context is all zeros. */
enum arbel_status cmd_query_qp(struct hca *hca, struct command *cmd)
{
	static const u8 state_codes[] = {
		[TP_INIT] = ARBEL_QP_INIT,	   [TP_RTR] = ARBEL_QP_RTR, [TP_RTS] = ARBEL_QP_RTS,
		[TP_DRAINING] = ARBEL_QP_DRAINING, [TP_SQD] = ARBEL_QP_SQD, [TP_SQE] = ARBEL_QP_SQE,
		[TP_ERROR] = ARBEL_QP_ERROR,
	};
	struct qp *qp = object_find(hca, OBJECT_QP, cmd->in_modifier & ARBEL_NUMBER);
	struct arbel_qp_context *context = &cmd->out.qp.context;

	cmd->out_len = sizeof(cmd->out.qp);
	if (!qp)
		return ARBEL_STATUS_OK;

	*context = qp->context;
	be32_set(&context->flags, ARBEL_QPC_STATE, state_codes[qp->tp.state]);
	be32_set(&context->flags, ARBEL_QPC_MIGRATION, migration_codes[qp->tp.attr.migration]);
	be32_set(&context->rnr_recv_psn, ARBEL_QPC_PSN, qp->tp.resp.expected_psn);
	context->qpn = htobe32(qp->object.number);
	context->send_psn = be32_field(ARBEL_QPC_PSN, qp->tp.req.fresh_psn);
	context->acked_psn = be32_field(ARBEL_QPC_PSN, qp->tp.req.unacked_psn - 1);
	context->msn = be32_field(ARBEL_QPC_PSN, qp->tp.resp.msn);
	context->rq_counter = htobe16(qp->rq.fetched);
	context->sq_counter = htobe16(qp->sq.fetched);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_2rst_qp(struct hca *hca, struct command *cmd)
{
	struct qp *qp = object_find(hca, OBJECT_QP, cmd->in_modifier & ARBEL_NUMBER);

	if (cmd->op_modifier == ARBEL_OPMOD_2RST_OUTPUT)
		cmd_query_qp(hca, cmd);
	else if (cmd->op_modifier != ARBEL_OPMOD_2RST_NO_OUTPUT)
		return refuse(hca, ARBEL_STATUS_BAD_OPCODE, "parameter", "2RST_QP with modifier %u",
			      cmd->op_modifier);
	if (qp)
		qp_destroy(qp);
	return ARBEL_STATUS_OK;
}

enum arbel_status cmd_conf_special_qp(struct hca *hca, struct command *cmd)
{
	if (cmd->op_modifier >= ARRAY_SIZE(hca->special_qps) || cmd->in_modifier % ARBEL_MAX_PORTS)
		return refuse(hca, ARBEL_STATUS_BAD_PARAMETER, "parameter",
			      "CONF_SPECIAL_QP of type %u at %#x", cmd->op_modifier,
			      cmd->in_modifier);
	hca->special_qps[cmd->op_modifier] = cmd->in_modifier;
	return ARBEL_STATUS_OK;
}
