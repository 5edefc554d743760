// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * What an RC responder sends. Read data goes out a burst at a time, and all else
 * waits behind it, because a requester takes any gap in the PSNs for a loss.
 */
#include "transport/internal.h"

struct tp_reply {
	u64 first_psn;
	u64 end_psn;
	u64 resume_psn; /* where the latest request for it began */
	u64 next_psn; /* end_psn once sent */
	bool pending; /* never yet sent in full */
	bool atomic;
	u32 msn;
	u32 xrc_srqn;
	u64 original;
	struct tp_sge source; /* from resume_psn on */
};

static struct tp_reply *reply_at(const struct tp_qp *qp, u64 number)
{
	return &qp->resp.replies[number % TP_MAX_READS];
}

static u64 oldest_kept(const struct tp_qp *qp)
{
	return qp->resp.replies_made - min(qp->resp.replies_made, qp->attr.max_remote_reads);
}

static void send_ack(struct tp_qp *qp)
{
	struct tp_responder *resp = &qp->resp;
	struct tp_header header = header_for(qp, TP_ACKNOWLEDGE, resp->ack_psn);
	bool access = FIELD_GET(TP_SYNDROME_VALUE, resp->ack_syndrome) == TP_NAK_ACCESS;

	header.syndrome = resp->ack_syndrome;
	header.msn = resp->msn;
	qp->ops->transmit(qp, tp_build(&header), NULL);
	resp->ack_waiting = false;

	if (!resp->failing)
		return;
	if (!resp->failure_reported)
		qp->ops->event(qp, access ? TP_EVENT_ACCESS_ERROR : TP_EVENT_INVALID_REQUEST);
	tp_fail(qp);
}

void tp_reply_ack(struct tp_qp *qp, enum tp_ack_kind kind, u8 value, u64 psn)
{
	struct tp_responder *resp = &qp->resp;

	/* A waiting NAK says all that a duplicate's ACK would, and more. */
	if (resp->ack_waiting && psn < resp->ack_psn)
		return;

	resp->ack_waiting = true;
	resp->ack_syndrome = FIELD_PREP(TP_SYNDROME_KIND, kind) | value;
	resp->ack_psn = psn;
	if (resp->replies_sent == resp->replies_made)
		send_ack(qp);
}

/* Answers with a NAK and fails the QP, with an event unless a completion has @reported why. */
void tp_reply_fatal(struct tp_qp *qp, enum tp_nak nak, u64 psn, bool reported)
{
	qp->resp.failing = true;
	qp->resp.failure_reported = reported;
	qp->resp.ack_waiting = false;
	tp_reply_ack(qp, TP_NAK, nak, psn);
}

static enum tp_operation reply_operation(const struct tp_reply *reply)
{
	bool first = reply->next_psn == reply->resume_psn;

	if (reply->atomic)
		return TP_ATOMIC_ACKNOWLEDGE;
	if (reply->next_psn + 1 == reply->end_psn)
		return first ? TP_READ_ONLY : TP_READ_LAST;
	return first ? TP_READ_FIRST : TP_READ_MIDDLE;
}

/* Sends a reply's next packet. Fails if the region has gone since the request was checked. */
static bool send_reply(struct tp_qp *qp, struct tp_reply *reply)
{
	struct tp_header header = header_for(qp, reply_operation(reply), reply->next_psn);
	u64 offset = (reply->next_psn - reply->resume_psn) * qp->attr.mtu;
	struct packet *packet;

	header.syndrome = FIELD_PREP(TP_SYNDROME_KIND, TP_ACK) | TP_NO_CREDITS;
	header.msn = reply->msn;
	header.original = reply->original;
	header.len = min(reply->source.len - offset, qp->attr.mtu);
	packet = tp_build(&header);
	qp->resp.xrc_srqn = reply->xrc_srqn;
	if (!tp_sges_copy(qp, &reply->source, NULL, offset, header.payload, header.len,
			  TP_REMOTE_READ)) {
		free(packet);
		return false;
	}

	qp->ops->transmit(qp, packet, NULL);
	if (++reply->next_psn == reply->end_psn)
		reply->pending = false;
	return true;
}

static void reply_run(struct work *work)
{
	struct tp_qp *qp = container_of(work, struct tp_qp, resp.work);
	struct tp_responder *resp = &qp->resp;
	int budget = TP_BURST;

	while (resp->replies_sent < resp->replies_made) {
		struct tp_reply *reply = reply_at(qp, resp->replies_sent);

		if (reply->next_psn == reply->end_psn) {
			resp->replies_sent++;
		} else if (congested(qp)) {
			return;
		} else if (!budget--) {
			work_queue(work);
			return;
		} else if (!send_reply(qp, reply)) {
			if (page_fault(qp, NULL))
				return;
			resp->replies_sent = resp->replies_made;
			tp_reply_fatal(qp, TP_NAK_ACCESS, reply->next_psn, false);
			return;
		}
	}
	if (resp->ack_waiting)
		send_ack(qp);
}

bool tp_reply_has_room(const struct tp_qp *qp)
{
	return qp->resp.replies_made < qp->attr.max_remote_reads ||
	       (qp->attr.max_remote_reads && !reply_at(qp, oldest_kept(qp))->pending);
}

static struct tp_reply *reply_add(struct tp_qp *qp, u64 psn, u64 packets)
{
	struct tp_responder *resp = &qp->resp;
	struct tp_reply *reply;

	if (!resp->replies)
		resp->replies = xzalloc(TP_MAX_READS * sizeof(*resp->replies));

	reply = reply_at(qp, resp->replies_made++);
	*reply = (struct tp_reply){
		.first_psn = psn,
		.end_psn = psn + packets,
		.resume_psn = psn,
		.next_psn = psn,
		.pending = true,
		.msn = resp->msn + 1,
		.xrc_srqn = resp->xrc_srqn,
	};

	/* The new request proves that older ones have arrived, and its reply acknowledges all. */
	resp->replies_sent = max(resp->replies_sent, oldest_kept(qp));
	resp->ack_waiting = false;
	work_queue(&resp->work);
	return reply;
}

static struct tp_sge read_source(const struct tp_header *request)
{
	return (struct tp_sge){
		.address = request->address,
		.len = request->dma_len,
		.key = request->rkey,
	};
}

void tp_reply_read(struct tp_qp *qp, const struct tp_header *request, u64 psn)
{
	reply_add(qp, psn, packets_for(qp, request->dma_len))->source = read_source(request);
}

void tp_reply_atomic(struct tp_qp *qp, u64 original, u64 psn)
{
	struct tp_reply *reply = reply_add(qp, psn, 1);

	reply->atomic = true;
	reply->original = original;
}

/* Answers a duplicate: a read is done again from where it asks, an atomic only remembered. */
void tp_reply_again(struct tp_qp *qp, const struct tp_header *request, u64 psn)
{
	struct tp_responder *resp = &qp->resp;

	for (u64 number = oldest_kept(qp); number < resp->replies_made; number++) {
		struct tp_reply *reply = reply_at(qp, number);

		if (psn < reply->first_psn || psn >= reply->end_psn)
			continue;
		if (reply->atomic != !!(request->traits & TP_IS_ATOMIC) ||
		    psn + packets_for(qp, request->dma_len) != reply->end_psn)
			return;

		reply->source = read_source(request);
		reply->resume_psn = psn;
		reply->next_psn = psn;
		resp->replies_sent = min(resp->replies_sent, number);
		work_queue(&resp->work);
		return;
	}
}

void tp_reply_init(struct tp_qp *qp)
{
	qp->resp.work.run = reply_run;
}

void tp_reply_stop(struct tp_qp *qp)
{
	work_cancel(&qp->resp.work);
	free(qp->resp.replies);
	qp->resp.replies = NULL;
}
