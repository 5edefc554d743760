// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/* A QP's states, and what its requester and responder have in common. */
#include "log.h"
#include "transport/internal.h"

u64 tp_sges_len(const struct tp_sge *sges, u32 count)
{
	u64 len = 0;

	for (u32 i = 0; i < count; i++)
		len += sges[i].len;
	return len;
}

/* Copies between @buf and a list, which the caller knows to be long enough. */
bool tp_sges_copy(struct tp_qp *qp, const struct tp_sge *sges, const u8 *inline_data, u64 offset,
		  u8 *buf, u32 len, enum tp_access access)
{
	for (const struct tp_sge *sge = sges; len; sge++) {
		u32 part;

		if (offset >= sge->len) {
			offset -= sge->len;
			continue;
		}

		part = min(len, sge->len - offset);
		if (sge->is_inline)
			memcpy(buf, inline_data + sge->address + offset, part);
		else if (!qp->ops->copy(qp, sge->key, sge->address + offset, buf, part, access))
			return false;
		buf += part;
		len -= part;
		offset = 0;
	}
	return true;
}

static void abort_run(struct work *work)
{
	struct tp_qp *qp = container_of(work, struct tp_qp, abort);

	if (qp->state == TP_ERROR)
		return;
	qp->ops->event(qp, TP_EVENT_FATAL);
	tp_fail(qp);
}

void tp_abort(struct tp_qp *qp, const char *device, const char *why)
{
	if (qp->state == TP_ERROR || qp->abort.queued)
		return;
	log_line("%s: QP %#x failed: %s", device, qp->attr.qpn, why);
	work_queue(&qp->abort);
}

void tp_init(struct tp_qp *qp, enum tp_service service, const struct tp_ops *ops)
{
	*qp = (struct tp_qp){ .ops = ops, .service = service, .state = TP_INIT };
	qp->abort.run = abort_run;
	tp_requester_init(qp);
	tp_reply_init(qp);
}

void tp_reset(struct tp_qp *qp)
{
	struct tp_send *wr;

	qp->state = TP_RESET;
	work_cancel(&qp->abort);
	tp_requester_stop(qp);
	tp_reply_stop(qp);
	while ((wr = STAILQ_FIRST(&qp->req.queue))) {
		STAILQ_REMOVE_HEAD(&qp->req.queue, entry);
		free(wr);
	}
}

void tp_ready_to_receive(struct tp_qp *qp, u32 psn)
{
	qp->resp.expected_psn = psn_initial(psn);
	qp->state = TP_RTR;
}

void tp_ready_to_send(struct tp_qp *qp, u32 psn)
{
	qp->req.unacked_psn = psn_initial(psn);
	qp->req.send_psn = qp->req.unacked_psn;
	qp->req.fresh_psn = qp->req.unacked_psn;
	tp_resume(qp);
}

void tp_drain(struct tp_qp *qp)
{
	qp->state = TP_DRAINING;
	tp_kick(qp);
}

void tp_resume(struct tp_qp *qp)
{
	qp->state = TP_RTS;
	tp_kick(qp);
}

void tp_fail(struct tp_qp *qp)
{
	bool entering = qp->state != TP_ERROR;

	qp->state = TP_ERROR;
	tp_reply_stop(qp);
	tp_requester_flush(qp);
	tp_responder_flush(qp);
	if (entering)
		qp->ops->event(qp, TP_EVENT_FLUSHED);
}

void tp_kick(struct tp_qp *qp)
{
	if (qp->state == TP_ERROR)
		tp_fail(qp);
	else if (qp->state == TP_SQE)
		tp_requester_flush(qp);
	else if (qp->state == TP_RTS || qp->state == TP_DRAINING)
		work_queue(&qp->req.work);
}

void tp_wake(struct tp_qp *qp)
{
	if (qp->state == TP_RTS || qp->state == TP_DRAINING)
		work_queue(&qp->req.work);
	if (qp->resp.replies)
		work_queue(&qp->resp.work);
}

void tp_migrate(struct tp_qp *qp)
{
	qp->attr.migration = TP_MIGRATED;
	qp->ops->event(qp, TP_EVENT_MIGRATED);
}

/* The two ends of a connection arm and migrate by watching each other's MigReq bit. */
static void follow_peer(struct tp_qp *qp, bool peer_migrated)
{
	if (qp->attr.migration == TP_REARM && !peer_migrated)
		qp->attr.migration = TP_ARMED;
	else if (qp->attr.migration == TP_ARMED && peer_migrated)
		tp_migrate(qp);
}

void tp_receive(struct tp_qp *qp, const struct tp_arrival *arrival)
{
	const struct tp_header *header = &arrival->header;

	if (qp->state < TP_RTR || qp->state == TP_ERROR || header->service != qp->service)
		return;

	if (qp->service != TP_UD)
		follow_peer(qp, header->migrated);
	if (header->traits & TP_IS_RESPONSE)
		tp_requester_receive(qp, header);
	else
		tp_responder_receive(qp, arrival);
}
