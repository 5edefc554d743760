// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * MODIFY_QP and QUERY_QP. Programs choose a transition's values and can lose a race with an
 * error, so a wrong state or value is refused but is no violation.
 */
#include "models/ionic/rdma.h"

/* The bits of Linux's enum ib_qp_attr_mask that mean something to the device. */
#define SET_STATE BIT(0)
#define SET_NOTIFY_DRAINED BIT(2)
#define SET_RIGHTS BIT(3)
#define SET_QKEY BIT(6)
#define SET_PATH BIT(7)
#define SET_MTU BIT(8)
#define SET_TIMEOUT BIT(9)
#define SET_RETRIES BIT(10)
#define SET_RNR_RETRIES BIT(11)
#define SET_RQ_PSN BIT(12)
#define SET_INITIATOR BIT(13)
#define SET_RNR_TIMER BIT(15)
#define SET_SQ_PSN BIT(16)
#define SET_RESPONDER BIT(17)
#define SET_PEER BIT(20)
#define SET_RATE BIT(25)

#define CONNECTION (SET_PATH | SET_MTU | SET_PEER | SET_RQ_PSN)

#define MIN_MTU_SHIFT 8
#define MAX_MTU_SHIFT 12
#define MAX_READS_SHIFT 7
#define MAX_RETRIES 7
#define MAX_TIMER 31

static_assert(BIT(MAX_READS_SHIFT) <= TP_MAX_READS);

static const u8 state_codes[] = {
	[TP_RESET] = IONIC_QP_RESET, [TP_INIT] = IONIC_QP_INIT,	   [TP_RTR] = IONIC_QP_RTR,
	[TP_RTS] = IONIC_QP_RTS,     [TP_DRAINING] = IONIC_QP_SQD, [TP_SQD] = IONIC_QP_SQD,
	[TP_SQE] = IONIC_QP_SQE,     [TP_ERROR] = IONIC_QP_ERROR,
};

/* The states from which each can be reached. */
static const u32 origins[FIELD_MAX(IONIC_MODIFY_TO_STATE) + 1] = {
	[IONIC_QP_RESET] = UINT32_MAX,
	[IONIC_QP_INIT] = BIT(TP_RESET) | BIT(TP_INIT),
	[IONIC_QP_RTR] = BIT(TP_INIT),
	[IONIC_QP_RTS] = BIT(TP_RTR) | BIT(TP_RTS) | BIT(TP_SQD) | BIT(TP_SQE),
	[IONIC_QP_SQD] = BIT(TP_RTS) | BIT(TP_SQD),
	[IONIC_QP_ERROR] = UINT32_MAX & ~BIT(TP_RESET),
};

static u32 merge_bits(u32 old, u32 given, u32 bits)
{
	return (old & ~bits) | (given & bits);
}

static void merge(struct ionic_admin_modify_qp *settings, const struct ionic_admin_modify_qp *given,
		  u32 mask)
{
	if (mask & (SET_QKEY | SET_PEER))
		settings->qkey_or_peer = given->qkey_or_peer;
	if (mask & SET_MTU)
		settings->mtu_shift = given->mtu_shift;
	if (mask & SET_TIMEOUT)
		settings->timeout = given->timeout;
	if (mask & SET_RNR_TIMER)
		settings->rnr_timer = given->rnr_timer;
	if (mask & SET_INITIATOR)
		settings->initiator_shift = given->initiator_shift;
	if (mask & SET_RESPONDER)
		settings->responder_shift = given->responder_shift;
	if (mask & SET_RATE)
		settings->rate_kbps = given->rate_kbps;
	settings->retries = merge_bits(settings->retries, given->retries,
				       (mask & SET_RETRIES ? IONIC_RETRIES_TIMEOUT : 0) |
					       (mask & SET_RNR_RETRIES ? IONIC_RETRIES_RNR : 0));
}

static bool are_valid(const struct ionic_admin_modify_qp *settings)
{
	return settings->mtu_shift >= MIN_MTU_SHIFT && settings->mtu_shift <= MAX_MTU_SHIFT &&
	       settings->timeout <= MAX_TIMER && settings->rnr_timer <= MAX_TIMER &&
	       settings->initiator_shift <= MAX_READS_SHIFT &&
	       settings->responder_shift <= MAX_READS_SHIFT &&
	       FIELD_GET(IONIC_RETRIES_TIMEOUT, settings->retries) <= MAX_RETRIES &&
	       FIELD_GET(IONIC_RETRIES_RNR, settings->retries) <= MAX_RETRIES;
}

/* Gives the engine the settings. */
static void apply(struct rdma_qp *qp)
{
	const struct ionic_admin_modify_qp *settings = &qp->settings;

	qp->tp.attr = (struct tp_attr){
		.qpn = qp->object.number,
		.remote_qpn = le32toh(settings->qkey_or_peer),
		.qkey = le32toh(settings->qkey_or_peer),
		.mtu = BIT(settings->mtu_shift),
		.max_message = IONIC_MAX_MESSAGE,
		.access = (qp->flags & IONIC_QP_REMOTE_READ ? TP_REMOTE_READ : 0) |
			  (qp->flags & IONIC_QP_REMOTE_WRITE ? TP_REMOTE_WRITE : 0) |
			  (qp->flags & IONIC_QP_REMOTE_ATOMIC ? TP_REMOTE_ATOMIC : 0),
		.max_reads = BIT(settings->initiator_shift) - 1,
		.max_remote_reads = BIT(settings->responder_shift) - 1,
		.ack_timeout = settings->timeout,
		.min_rnr_timer = settings->rnr_timer,
		.retries = FIELD_GET(IONIC_RETRIES_TIMEOUT, settings->retries),
		.rnr_retries = FIELD_GET(IONIC_RETRIES_RNR, settings->retries),
	};
}

/* The template goes in the table of address handles, under a number that the QP then holds. */
static bool set_path(struct rdma_qp *qp, const struct ionic_admin_modify_qp *given)
{
	u32 number = FIELD_GET(IONIC_MODIFY_AH, le32toh(given->ah));
	struct ionic_rdma *rdma = qp->object.rdma;
	struct roce_path path;

	if (!rdma_path_load(rdma, &path, le64toh(given->template),
			    FIELD_GET(IONIC_MODIFY_TEMPLATE_LENGTH, le32toh(given->ah)),
			    given->template_kind))
		return false;

	if (!qp->ah || qp->ah->object.number != number) {
		struct rdma_ah *ah = rdma_create(rdma, RDMA_AH, number, sizeof(*ah));

		if (!ah)
			return false;
		if (qp->ah)
			rdma_free(&qp->ah->object);
		qp->ah = ah;
		ah->object.permanent = true;
	}
	qp->ah->path = path;
	return true;
}

static void change_state(struct rdma_qp *qp, enum ionic_qp_state to,
			 const struct ionic_admin_modify_qp *given)
{
	enum tp_state from = qp->tp.state;

	if (to == IONIC_QP_RTR)
		tp_ready_to_receive(&qp->tp, qp->service == TP_RC ? le32toh(given->rq_psn) : 0);
	else if (to == IONIC_QP_RTS && from == TP_RTR)
		tp_ready_to_send(&qp->tp, le32toh(given->sq_psn));
	else if (to == IONIC_QP_RTS)
		tp_resume(&qp->tp);
	else if (to == IONIC_QP_SQD && from == TP_RTS)
		tp_drain(&qp->tp);
}

/* The driver has the verbs' own table of what each transition takes, and must have used it. */
static bool mask_fits(const struct rdma_qp *qp, enum ionic_qp_state to, u32 mask)
{
	if (to == IONIC_QP_RTS && qp->tp.state == TP_RTR && !(mask & SET_SQ_PSN))
		return false;
	if (qp->service == TP_UD)
		return !(mask & CONNECTION);
	if (to == IONIC_QP_RTR)
		return (mask & (CONNECTION | SET_QKEY)) == CONNECTION;
	return !(mask & (SET_MTU | SET_PEER | SET_QKEY));
}

/* The command's own idea of the present state is whatever a program passed. */
enum ionic_admin_status rdma_cmd_modify_qp(struct ionic_rdma *rdma,
					   const union rdma_command *command)
{
	const struct ionic_admin_modify_qp *given = &command->modify_qp;
	struct rdma_qp *qp = rdma_lookup(rdma, RDMA_QP, le32toh(given->qpn));
	struct ionic_admin_modify_qp settings;
	u32 mask = be32toh(given->mask);
	enum ionic_qp_state to;

	if (!qp)
		return IONIC_ADMIN_BAD_INDEX;
	to = mask & SET_STATE ? FIELD_GET(IONIC_MODIFY_TO_STATE, given->states) :
				state_codes[qp->tp.state];
	if (!(origins[to] & BIT(qp->tp.state)))
		return IONIC_ADMIN_BAD_STATE;

	if (to == IONIC_QP_RESET || to == IONIC_QP_ERROR) {
		if (to == IONIC_QP_RESET)
			rdma_qp_reset(qp);
		else
			tp_fail(&qp->tp);
		return IONIC_ADMIN_OK;
	}

	if (!mask_fits(qp, to, mask))
		return refuse(rdma->ionic, IONIC_ADMIN_BAD_ATTRIBUTE, "parameter",
			      "QP %#x goes to state %u with mask %#x", qp->object.number, to, mask);
	settings = qp->settings;
	merge(&settings, given, mask);
	if (!are_valid(&settings) || (mask & SET_PATH && !set_path(qp, given)))
		return IONIC_ADMIN_BAD_ATTRIBUTE;

	if (qp->tp.state == TP_RESET)
		tp_init(&qp->tp, qp->service, &rdma_transport_ops);
	qp->settings = settings;
	qp->flags = merge_bits(qp->flags & ~IONIC_QP_NOTIFY_DRAINED, be16toh(given->flags),
			       (mask & SET_RIGHTS ? IONIC_QP_RIGHTS : 0) |
				       (mask & SET_NOTIFY_DRAINED ? IONIC_QP_NOTIFY_DRAINED : 0));
	apply(qp);
	change_state(qp, to, given);
	return IONIC_ADMIN_OK;
}

static bool answer(struct ionic_rdma *rdma, __le64 address, const void *data, size_t len)
{
	return pci_dma_write(&rdma->ionic->pci, le64toh(address), data, len, "a QP's attributes");
}

/* Each half of the hardware answers with the flags that it acts on. */
enum ionic_admin_status rdma_cmd_query_qp(struct ionic_rdma *rdma,
					  const union rdma_command *command)
{
	const struct ionic_admin_query_qp *given = &command->query_qp;
	struct rdma_qp *qp = rdma_lookup(rdma, RDMA_QP, le32toh(given->qpn));
	struct ionic_sq_answer sq;
	struct ionic_rq_answer rq;

	if (!qp)
		return IONIC_ADMIN_BAD_INDEX;

	sq = (struct ionic_sq_answer){
		.rnr_timer = qp->settings.rnr_timer,
		.timeout = qp->settings.timeout,
		.flags = htobe16((qp->flags & ~IONIC_QP_RIGHTS) |
				 (qp->tp.state == TP_DRAINING ? IONIC_QP_DRAINING : 0)),
		.qkey_or_peer = htobe32(le32toh(qp->settings.qkey_or_peer)),
		.rate_kbps = htobe32(le32toh(qp->settings.rate_kbps)),
		.rq_psn = htobe32(qp->tp.resp.expected_psn & TP_PSN_MASK),
	};
	rq = (struct ionic_rq_answer){
		.state_mtu = FIELD_PREP(IONIC_ANSWER_STATE, state_codes[qp->tp.state]) |
			     qp->settings.mtu_shift,
		.retries = qp->settings.retries,
		.initiator_shift = qp->settings.initiator_shift,
		.responder_shift = qp->settings.responder_shift,
		.sq_psn = htobe32(qp->tp.req.fresh_psn & TP_PSN_MASK),
		.flags = htobe16(qp->flags & IONIC_QP_RIGHTS),
	};

	if (!answer(rdma, given->sq_answer, &sq, sizeof(sq)) ||
	    !answer(rdma, given->rq_answer, &rq, sizeof(rq)) ||
	    (given->template && qp->ah &&
	     !answer(rdma, given->template, qp->ah->path.headers, qp->ah->path.layout.bth)))
		return IONIC_ADMIN_BAD_ATTRIBUTE;
	return IONIC_ADMIN_OK;
}
