// SPDX-License-Identifier: GPL-2.0 OR Linux-OpenIB
/*
 * The RC responder. Receiving only notes what is owed, so one ACK stands for
 * all the packets that arrived together. Responses must keep the order of the
 * requests, so no ACK or NAK is sent while a read or atomic is unanswered.
 */
#include "transport.h"

static_assert(BITS_PER_TYPE(u16) == HFI_MAX_FETCHES);

/* How each end hears of a request that breaks the connection. */
static const struct hfi_failure {
	enum hfi_nak_code nak;
	enum ib_wc_status receive_status;
	/* Raised unless the receive's status tells the story */
	enum ib_event_type event;
} hfi_failures[] = {
	[HFI_MALFORMED] = { HFI_NAK_INVALID, IB_WC_WR_FLUSH_ERR, IB_EVENT_QP_REQ_ERR },
	[HFI_DENIED] = { HFI_NAK_ACCESS, IB_WC_WR_FLUSH_ERR, IB_EVENT_QP_ACCESS_ERR },
	[HFI_RECEIVE_TOO_SHORT] = { HFI_NAK_INVALID, IB_WC_LOC_LEN_ERR },
	[HFI_RECEIVE_FAULTY] = { HFI_NAK_OPERATION, IB_WC_LOC_PROT_ERR },
};

static void hfi_refuse(struct hfi_responder *responder, enum hfi_aeth_kind kind, u32 code)
{
	responder->refusal = FIELD_PREP(HFI_AETH_KIND, kind) | FIELD_PREP(HFI_AETH_CODE, code);
	responder->refused = true;
}

static void hfi_give_up(struct hfi_responder *responder, enum hfi_verdict verdict)
{
	responder->failure = verdict;
	hfi_refuse(responder, HFI_AETH_NAK, hfi_failures[verdict].nak);
}

static struct hfi_span hfi_answer_span(struct hfi_qp *qp, struct hfi_answer *answer)
{
	bool read = answer->traits & HFI_READ;

	return (struct hfi_span){
		.pd = qp->rvt.ibqp.pd,
		.access = read ? IB_ACCESS_REMOTE_READ : IB_ACCESS_REMOTE_ATOMIC,
		.segment = &answer->source,
		.offset = answer->sent * qp->rvt.pmtu,
	};
}

/* Lets @answer begin at the request in @h, and returns whether the requester may have that. */
static bool hfi_answer_aim(struct hfi_qp *qp, struct hfi_answer *answer,
			   const struct hfi_headers *h)
{
	struct hfi_span span;

	answer->psn = h->psn;
	answer->source = h->remote.memory;
	answer->sent = 0;
	span = hfi_answer_span(qp, answer);
	return qp->rvt.qp_access_flags & span.access && hfi_span_check(span);
}

static bool hfi_run_atomic(struct hfi_qp *qp, struct hfi_answer *answer,
			   const struct hfi_headers *h)
{
	u64 *word = hfi_span_word(hfi_answer_span(qp, answer));

	if (!word)
		return false;
	if (h->opcode == IB_OPCODE_RC_FETCH_ADD)
		answer->original = atomic64_fetch_add(h->remote.swap_add, (atomic64_t *)word);
	else
		answer->original = cmpxchg64(word, h->remote.compare, h->remote.swap_add);
	return true;
}

static enum hfi_verdict hfi_accept_fetch(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_responder *responder = &qp->responder;
	struct hfi_answer *slot = &responder->answers[responder->oldest];
	struct hfi_answer answer = {
		.traits = h->traits & HFI_FETCH,
		.first = h->psn,
		.msn = qp->rvt.r_msn + 1,
	};

	if (qp->message.kind || h->remote.memory.length > HFI_MAX_MESSAGE ||
	    (h->traits & HFI_ATOMIC && !IS_ALIGNED(h->remote.memory.addr, sizeof(u64))))
		return HFI_MALFORMED;
	/* An answer that is owed only for a second time has arrived, if the requester goes on. */
	if (!qp->rvt.r_max_rd_atomic ||
	    (responder->owed & BIT(responder->oldest) && !slot->answered))
		return HFI_MALFORMED;
	if (!hfi_answer_aim(qp, &answer, h) ||
	    (h->traits & HFI_ATOMIC && !hfi_run_atomic(qp, &answer, h)))
		return HFI_DENIED;

	answer.packets = hfi_qp_packets(qp, h->remote.memory.length);
	*slot = answer;
	responder->owed |= BIT(responder->oldest);
	responder->oldest = (responder->oldest + 1) % HFI_MAX_FETCHES;
	qp->rvt.r_psn = (h->psn + answer.packets) & HFI_PSN_MASK;
	qp->rvt.r_msn++;
	return HFI_ACCEPTED;
}

/*
 * An atomic gets the same result again. A read is made afresh, from the packet that it names.
 * The fabric can repeat a request long after it was answered, so one that fails is no error.
 */
static void hfi_repeat_fetch(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_responder *responder = &qp->responder;

	for (u32 age = 1; age <= HFI_MAX_FETCHES; age++) {
		u32 index = (responder->oldest - age) % HFI_MAX_FETCHES;
		struct hfi_answer answer = responder->answers[index];
		u32 skipped = (h->psn - answer.first) & HFI_PSN_MASK;

		if (skipped >= answer.packets)
			continue;
		if (!(answer.traits & h->traits) || h->remote.memory.length > HFI_MAX_MESSAGE ||
		    hfi_qp_packets(qp, h->remote.memory.length) > answer.packets - skipped)
			return;
		if (hfi_answer_aim(qp, &answer, h) || h->traits & HFI_ATOMIC) {
			responder->answers[index] = answer;
			responder->owed |= BIT(index);
		}
		return;
	}
}

static void hfi_receive_expected(struct hfi_qp *qp, const struct hfi_headers *h)
{
	struct hfi_responder *responder = &qp->responder;
	enum hfi_verdict verdict;

	/* A NAK that has not gone yet is out of date, but the ACK that it stood for is not. */
	responder->refusal = 0;
	responder->refused = false;
	verdict = h->traits & HFI_FETCH ? hfi_accept_fetch(qp, h) : hfi_message_receive(qp, h);

	if (verdict == HFI_NO_RECEIVE)
		hfi_refuse(responder, HFI_AETH_NOT_READY, qp->rvt.r_min_rnr_timer);
	else if (verdict)
		hfi_give_up(responder, verdict);
	else if (h->traits & HFI_FETCH)
		responder->ack_due = false;
	else
		responder->ack_due |= h->ack_wanted;
}

void hfi_responder_receive(struct hfi_qp *qp, const struct hfi_headers *h)
{
	s32 offset = hfi_psn_offset(h->psn, qp->rvt.r_psn);
	struct hfi_responder *responder = &qp->responder;

	if (responder->failure)
		return;
	if (!offset)
		hfi_receive_expected(qp, h);
	else if (offset < 0 && h->traits & HFI_FETCH)
		hfi_repeat_fetch(qp, h);
	else if (offset < 0)
		responder->ack_due |= h->ack_wanted;
	else if (!responder->refused)
		hfi_refuse(responder, HFI_AETH_NAK, HFI_NAK_SEQUENCE);
}

static void hfi_response_landed(void *owner, void *cookie, int status)
{
	struct hfi_segment source = { .held = cookie };
	struct hfi_qp *qp = owner;
	unsigned long flags;

	hfi_segments_release(&source, 1);
	flags = hfi_qp_lock(qp);
	hfi_qp_landed(qp);
	hfi_qp_unlock(qp, flags);
}

/* The credits are counted from the latest message, so with an older @msn they err low. */
static u32 hfi_positive_aeth(struct hfi_qp *qp, u32 msn)
{
	return u32_replace_bits(be32_to_cpu(rvt_compute_aeth(&qp->rvt)), msn & HFI_AETH_MSN,
				HFI_AETH_MSN);
}

static u8 hfi_read_response_opcode(bool first, bool last)
{
	if (first)
		return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_ONLY :
			      IB_OPCODE_RC_RDMA_READ_RESPONSE_FIRST;
	return last ? IB_OPCODE_RC_RDMA_READ_RESPONSE_LAST : IB_OPCODE_RC_RDMA_READ_RESPONSE_MIDDLE;
}

/* The region has gone since the read was accepted. The NAK names the packet that cannot be had. */
static void hfi_abandon_answer(struct hfi_qp *qp, u32 index, u32 psn)
{
	struct hfi_responder *responder = &qp->responder;

	responder->owed &= ~BIT(index);
	if (responder->answers[index].answered)
		return;
	responder->owed = 0;
	qp->rvt.r_psn = psn & HFI_PSN_MASK;
	hfi_give_up(responder, HFI_DENIED);
}

static enum hfi_step hfi_send_answer(struct hfi_qp *qp, u32 index)
{
	struct hfi_answer *answer = &qp->responder.answers[index];
	bool last = answer->sent + 1 == hfi_qp_packets(qp, answer->source.length);
	struct hfi_span span = hfi_answer_span(qp, answer);
	struct kvec pieces[2];
	struct hfi_outbound out = {
		.headers.opcode = IB_OPCODE_RC_ATOMIC_ACKNOWLEDGE,
		.headers.psn = answer->psn + answer->sent,
		.headers.aeth = hfi_positive_aeth(qp, last ? answer->msn : answer->msn - 1),
		.headers.original = answer->original,
		/* A reference does not keep the pages of a region that is invalidated. */
		.volatile_payload = !rvt_is_user_qp(&qp->rvt),
		.done = hfi_response_landed,
		.pieces = pieces,
	};
	enum hfi_step step;

	if (answer->traits & HFI_READ) {
		out.headers.opcode = hfi_read_response_opcode(!answer->sent, last);
		out.headers.length = min_t(u32, qp->rvt.pmtu, answer->source.length - span.offset);
	}
	if (!hfi_span_gather(span, &out)) {
		hfi_segments_release(&answer->source, 1);
		hfi_abandon_answer(qp, index, out.headers.psn);
		return HFI_MOVED;
	}

	out.cookie = answer->source.held;
	step = hfi_transmit(qp, &out);
	if (out.queued)
		answer->source.held = NULL;
	hfi_segments_release(&answer->source, 1);
	if (step == HFI_BLOCKED)
		return HFI_BLOCKED;

	answer->sent++;
	if (last) {
		answer->answered = true;
		qp->responder.owed &= ~BIT(index);
	}
	return HFI_MOVED;
}

/* A NAK names the expected packet, and acknowledges those before it as well as an ACK would. */
static enum hfi_step hfi_send_acknowledge(struct hfi_qp *qp)
{
	struct hfi_responder *responder = &qp->responder;
	struct hfi_outbound out = {
		.headers.opcode = IB_OPCODE_RC_ACKNOWLEDGE,
		.done = hfi_response_landed,
	};

	if (responder->refusal) {
		out.headers.psn = qp->rvt.r_psn;
		out.headers.aeth = responder->refusal | (qp->rvt.r_msn & HFI_AETH_MSN);
	} else if (responder->ack_due) {
		out.headers.psn = qp->rvt.r_psn - 1;
		out.headers.aeth = hfi_positive_aeth(qp, qp->rvt.r_msn);
	} else {
		return HFI_IDLE;
	}
	if (hfi_transmit(qp, &out) == HFI_BLOCKED)
		return HFI_BLOCKED;
	responder->refusal = 0;
	responder->ack_due = false;
	return HFI_MOVED;
}

/* Sends one response. */
enum hfi_step hfi_responder_step(struct hfi_qp *qp)
{
	struct hfi_responder *responder = &qp->responder;
	const struct hfi_failure *failure = &hfi_failures[responder->failure];
	enum hfi_step step;

	if (!hfi_qp_is_reliable(qp) || !hfi_qp_may(qp, RVT_PROCESS_RECV_OK))
		return HFI_IDLE;
	if (responder->owed) {
		u32 age = __ffs(ror16(responder->owed, responder->oldest));

		return hfi_send_answer(qp, (responder->oldest + age) % HFI_MAX_FETCHES);
	}

	step = hfi_send_acknowledge(qp);
	if (responder->failure && step != HFI_BLOCKED) {
		hfi_qp_fail(qp, failure->receive_status);
		if (failure->receive_status == IB_WC_WR_FLUSH_ERR)
			weft_qp_event(&qp->rvt.ibqp, failure->event);
	}
	return step;
}

/*
 * The QP is stopping. Its consumer may have seen the last receive complete and hung up, all
 * before the run of packets has ended, and the sender must not be left without its ACK.
 */
void hfi_responder_close(struct hfi_qp *qp)
{
	struct hfi_responder *responder = &qp->responder;

	if (!responder->owed)
		hfi_send_acknowledge(qp);
	hfi_transmit_kick(qp);
	*responder = (struct hfi_responder){};
}
